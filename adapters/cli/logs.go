package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/client"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/task"
)

// errFinished ends the following of a task that will not run again.
var errFinished = errors.New("the task has finished")

type logsCommand struct {
	Target  string `arg:"" name:"task" help:"A task's name or id, or a run's id."`
	Follow  bool   `short:"f" help:"Keep printing: a run until it ends, a task through all its runs to come."`
	Runs    int    `short:"n" default:"1" help:"How many of a task's latest runs to print."`
	Attempt int    `placeholder:"N" help:"Which attempt of a run. The latest by default."`
	remote
}

func (*logsCommand) Help() string {
	return help("The jobs' output goes to standard output, and the lines about their runs to standard error.",
		"belfry logs -f report", "belfry logs report -n 5 > last-five.log")
}

func (c *logsCommand) Run(ctx context.Context, server *client.Client) error {
	if c.JSON {
		return usage("output is printed as the job wrote it; for JSON see 'belfry run list --json'")
	}
	if _, isID := task.ParseID(c.Target); isID {
		run, err := server.Run(ctx, c.Target)
		if err == nil {
			return c.oneRun(ctx, server, run)
		} else if !errors.Is(err, problem.NotFound) {
			return err
		}
	}
	t, err := server.Task(ctx, c.Target)
	if err != nil {
		return err
	}
	if c.Attempt != 0 {
		return usage("--attempt needs a run's id, which 'belfry run list' shows")
	}
	latest, err := latestStarted(ctx, server, t.ID, c.Runs)
	if err != nil {
		return err
	}
	if len(latest) == 0 && c.Runs > 0 {
		note("%s has not run yet. %s", titleOf(t), outlook(t))
	}
	f := follower{server: server, task: t, shown: map[string]int{}, since: t.UpdatedAt}
	for _, run := range slices.Backward(latest) {
		f.shown[run.ID] = run.Attempt
		if run.StartedAt.After(f.since) || len(f.shown) == 1 {
			f.since = run.StartedAt
		}
		if err := f.past(ctx, run, c); err != nil {
			return err
		}
	}
	if !c.Follow {
		return nil
	}
	if c.Runs <= 0 {
		f.since = time.Now()
	}
	return f.follow(ctx, c.connect)
}

func (c *logsCommand) oneRun(ctx context.Context, server *client.Client, run api.Run) error {
	switch {
	case c.Follow && c.Attempt == 0:
		_, err := watch(ctx, server, run, max(run.Attempt, 1), jobOutput(os.Stdout))
		return err
	case run.Attempt == 0:
		note("The run has no output: it is %s.", outcome(run))
		return nil
	}
	return printAttempt(ctx, server, run, cmp.Or(c.Attempt, run.Attempt), c.Follow)
}

// latestStarted lists up to n runs that had an attempt, newest first.
func latestStarted(ctx context.Context, server *client.Client, id string, n int) (runs []api.Run, err error) {
	for run, err := range server.Runs(ctx, client.RunFilter{Task: id}) {
		if err != nil || n <= 0 {
			return nil, err
		}
		if run.Attempt > 0 {
			runs = append(runs, run)
			if len(runs) == n {
				break
			}
		}
	}
	return runs, nil
}

func outlook(t api.Task) string {
	if t.NextRunAt.IsZero() {
		return "It is " + string(t.Status) + "."
	}
	return "It is next due at " + whenAndHowFar(t.NextRunAt) + "."
}

// follower prints a task's attempts in the order in which the log says that they started.
type follower struct {
	server *client.Client
	task   api.Task
	since  time.Time
	// after is the last event that was dealt with, and shown the attempts that were printed before the first.
	after uint64
	shown map[string]int
}

// past prints a run that started before the command did. When following, it outlasts a restart of the server.
func (f *follower) past(ctx context.Context, run api.Run, c *logsCommand) error {
	for {
		err := printAttempt(ctx, f.server, run, run.Attempt, c.Follow)
		if err == nil || !c.Follow {
			return err
		}
		if f.server, err = awaitServer(ctx, err, c.connect); err != nil {
			return err
		}
	}
}

// follow outlasts a restart of the server.
func (f *follower) follow(ctx context.Context, connect func() (*client.Client, error)) error {
	filter := client.EventFilter{Task: f.task.ID, Runs: true, Since: f.since.UTC().Format(time.RFC3339Nano)}
	for {
		err := f.finished(ctx, "")
		if err == nil {
			err = f.server.FollowEvents(ctx, filter, f.after, func(e api.Event) error { return f.event(ctx, e) })
		}
		if errors.Is(err, errFinished) {
			return nil
		}
		if f.server, err = awaitServer(ctx, err, connect); err != nil {
			return err
		}
	}
}

func (f *follower) event(ctx context.Context, e api.Event) (err error) {
	switch run := e.Data.Run; ledger.Type(e.Type) {
	case ledger.RunStarted:
		if run.Attempt > f.shown[run.ID] {
			err = printAttempt(ctx, f.server, *run, run.Attempt, true)
		}
	case ledger.RunFinished:
		if run.Attempt == 0 {
			note("--- due %s: %s", dueOf(*run), outcome(*run))
		}
		err = f.finished(ctx, run.ID)
	case ledger.TaskPaused, ledger.TaskStopped, ledger.TaskResumed, ledger.TaskDeleted:
		note("--- %s by %s", strings.TrimPrefix(e.Type, "task."), e.Actor)
		if ledger.Type(e.Type) == ledger.TaskDeleted {
			err = errFinished
		}
	}
	if err == nil {
		f.after = e.Seq
	}
	return err
}

// finished returns errFinished if the task is over and its last run has been
// printed: the one with that id, or one from before the first event.
func (f *follower) finished(ctx context.Context, id string) error {
	t, err := f.server.Task(ctx, f.task.ID)
	if errors.Is(err, problem.NotFound) {
		return nil // its deletion is among the events to come
	}
	if err != nil || t.Status == task.Active || t.Status == task.Paused || t.Running > 0 {
		return err
	}
	if last := t.LastRun; last != nil && last.ID != id && f.shown[last.ID] < last.Attempt && last.FinishedAt.After(f.since) {
		return nil
	}
	note("--- %s is %s, and will not run again", titleOf(t), t.Status)
	return errFinished
}

// printAttempt prints an attempt's output between a line that names it and one that says how it ended.
func printAttempt(ctx context.Context, server *client.Client, run api.Run, n int, follow bool) error {
	heading := "--- due " + dueOf(run) + ", run " + run.ID
	if n > 1 {
		heading += ", attempt " + strconv.Itoa(n)
	}
	note("%s", heading)
	out := jobOutput(os.Stdout)
	err := server.Output(ctx, run.ID, client.OutputOptions{Attempt: n, Follow: follow}, out)
	out.endLine()
	if err == nil {
		run, err = server.Run(ctx, run.ID)
	}
	if err == nil && n <= len(run.Attempts) {
		note("--- %s", attemptOutcome(run.Attempts[n-1]))
	}
	return err
}

// pause waits, and reports whether the command is to go on.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
