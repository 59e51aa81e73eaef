package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/client"
	"github.com/belfry/belfry/domain/task"
)

type runCommands struct {
	List   runList   `cmd:"" aliases:"ls" help:"List runs, newest first."`
	Show   runShow   `cmd:"" aliases:"get" help:"Show a run and its attempts."`
	Cancel runCancel `cmd:"" help:"Cancel a run that waits or runs."`
	Retry  runRetry  `cmd:"" help:"Try a run that did not succeed again."`
}

func (*runCommands) Help() string {
	return help("To start a run, see 'belfry task run'.", "belfry run list --status failed")
}

const exampleRun = "01a2b3c4-d5e6-8f70-8192-a3b4c5d6e7f8"

type runList struct {
	Task   string `arg:"" optional:"" help:"A task's name or id. All tasks by default."`
	Status string `placeholder:"STATUS" help:"One or more, with commas: queued, running, retrying, succeeded, failed, timed_out, cancelled, lost, skipped, missed."`
	Limit  int    `short:"n" default:"20" help:"The most to list; 0 for all."`
	remote
}

func (*runList) Help() string {
	return help("", "belfry run list report", "belfry run list --status failed,timed_out,lost")
}

func (c *runList) Run(ctx context.Context, server *client.Client) error {
	return listing[api.Run]{
		columns: "RUN,TASK,DUE,TOOK,STATUS", empty: "No runs.", limit: c.Limit,
		row: func(r api.Run) []string {
			return []string{r.ID, cmp.Or(r.TaskName, r.TaskID), when(r.ScheduledAt), took(r.StartedAt, r.FinishedAt), shorten(outcome(r), 80)}
		},
	}.print(c.printer, server.Runs(ctx, client.RunFilter{Task: c.Task, Status: c.Status}))
}

type runShow struct {
	ID string `arg:"" help:"The run's id."`
	remote
}

func (*runShow) Help() string { return help("", "belfry run show "+exampleRun) }

func (c *runShow) Run(ctx context.Context, server *client.Client) error {
	r, err := server.Run(ctx, c.ID)
	if err != nil {
		return err
	}
	return c.show(r, func() {
		details("Run", r.ID, "Task", cmp.Or(r.TaskName, r.TaskID), "Task version", unlessZero(int(r.TaskVersion)), "Status", outcome(r),
			"Trigger", string(r.Trigger), "Due", dueOf(r), "Started", when(r.StartedAt), "Finished",
			when(r.FinishedAt), "Jar", r.JarDigest, "Folder", r.Dir)
		if len(r.Attempts) > 0 {
			fmt.Println()
			listing[task.AttemptView]{columns: "ATTEMPT,STARTED,EXECUTOR,OUTPUT,RESULT", row: func(a task.AttemptView) []string {
				return []string{strconv.Itoa(a.Attempt), when(a.StartedAt), a.Executor, inBytes(a.OutputSize), attemptOutcome(a)}
			}}.table(r.Attempts)
		}
	})
}

type runCancel struct {
	ID string `arg:"" help:"The run's id."`
	remote
}

func (*runCancel) Help() string {
	return help("", "belfry run cancel "+exampleRun+" --reason 'wrong month'")
}

func (c *runCancel) Run(ctx context.Context, server *client.Client) error {
	r, err := server.CancelRun(ctx, c.ID)
	if err != nil {
		return err
	}
	return c.show(r, func() {
		if r.Status.Unfinished() {
			say("Told run %s to stop.", r.ID)
		} else {
			say("Run %s is %s.", r.ID, r.Status)
		}
	})
}

type runRetry struct {
	ID string `arg:"" help:"The run's id."`
	waiting
}

func (*runRetry) Help() string {
	return help("It keeps its id and its due time.", "belfry run retry "+exampleRun+" --wait")
}

func (c *runRetry) Run(ctx context.Context, server *client.Client) error {
	r, err := server.RetryRun(ctx, c.ID)
	if err != nil {
		return err
	}
	return c.started(ctx, server, r)
}

func dueOf(r api.Run) string {
	if r.Count > 1 {
		return when(r.ScheduledAt) + " to " + when(r.Until)
	}
	return when(r.ScheduledAt)
}

// outcome says where a run stands, and why.
func outcome(r api.Run) string {
	text := strings.ReplaceAll(string(r.Status), "_", " ")
	switch {
	case r.Count > 1:
		text += " (" + counted(r.Count, "time") + ")"
	case r.Status == task.Retrying:
		text += " at " + when(r.NextAttemptAt)
	case r.Attempt > 1:
		text += " on attempt " + strconv.Itoa(r.Attempt)
	}
	return because(text, r.LocalReason(when))
}

func attemptOutcome(a task.AttemptView) string {
	text := strings.ReplaceAll(string(a.Status), "_", " ")
	if d := took(a.StartedAt, a.FinishedAt); d != "" {
		text += " after " + d
	}
	return because(text, a.LocalReason(when))
}

func because(text, reason string) string {
	if reason == "" {
		return text
	} else if strings.HasPrefix(reason, text) {
		return reason
	}
	return text + ": " + reason
}
