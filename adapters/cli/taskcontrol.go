package cli

import (
	"context"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/client"
)

type taskRun struct {
	Task string `arg:"" help:"The task's name or id."`
	waiting
}

func (*taskRun) Help() string {
	return help("The run waits its turn behind the task's other runs, and also starts while the task is paused. "+
		"With --wait a timeout exits with 124, and a failure that has no code with 1.",
		"belfry task run report", "belfry task run report --wait")
}

func (c *taskRun) Run(ctx context.Context, server *client.Client) error {
	run, err := server.RunTask(ctx, c.Task)
	if err != nil {
		return err
	}
	return c.started(ctx, server, run)
}

type taskBackfill struct {
	Task  string `arg:"" help:"The task's name or id."`
	From  string `required:"" placeholder:"WHEN" help:"The first time, in the task's zone."`
	To    string `required:"" placeholder:"WHEN" help:"The last time. A date includes that day."`
	Again bool   `help:"Also run the times that have succeeded, or are on their way to run."`
	remote
}

func (*taskBackfill) Help() string {
	return help("The runs go oldest first, and each gets its own due time.", "belfry task backfill report --from 2026-03-01 --to 2026-03-31")
}

func (c *taskBackfill) Run(ctx context.Context, server *client.Client) error {
	t, err := server.Task(ctx, c.Task)
	if err != nil {
		return err
	}
	done, err := server.Backfill(ctx, t.ID, api.Backfill{From: withDate(c.From, nowFor(t)), To: withDate(c.To, nowFor(t)), Again: c.Again})
	if err != nil {
		return err
	}
	return c.show(done, func() {
		switch {
		case done.Runs == 0:
			say("Queued no run of %s.", titleOf(t))
		case done.Runs == max(done.Count, 1):
			say("Queued %s of %s, due %s.", counted(done.Runs, "run"), titleOf(t), dueOf(done.Run))
		default:
			say("Queued %s of %s, the first due %s.", counted(done.Runs, "run"), titleOf(t), when(done.ScheduledAt))
		}
		if done.LeftOut > 0 {
			say("Left out %s that succeeded, or will run anyway. --again includes those.", counted(done.LeftOut, "time"))
		}
		if done.Runs > 0 {
			say("Follow it with: belfry logs -f %s", titleOf(t))
		}
	})
}

// someTasks is embedded in the commands that do the same to one task or more.
type someTasks struct {
	Tasks []string `arg:"" name:"task" help:"Names or ids."`
	remote
}

// each changes each task. JSON is one task for each that was named.
func (c *someTasks) each(ctx context.Context, change func(context.Context, string) (api.Task, error), human func(api.Task)) error {
	return forEach(c.Tasks, func(ref string) error {
		t, err := change(ctx, ref)
		if err != nil {
			return err
		}
		return c.show(t, func() { human(t) })
	})
}

// forEach goes on past a name that fails, as rm does.
func forEach(names []string, do func(string) error) (failed error) {
	for _, name := range names {
		if err := do(name); err != nil {
			note("belfry: %s", explain(err))
			failed = exitCode(exitFailed)
		}
	}
	return failed
}

// deleteEach deletes objects. done is a format for one name.
func (p printer) deleteEach(ctx context.Context, names []string, remove func(context.Context, string) error, done string) error {
	return forEach(names, func(name string) error {
		if err := remove(ctx, name); err != nil {
			return err
		}
		return p.show(struct {
			Deleted string `json:"deleted"`
		}{name}, func() { say(done, name) })
	})
}

type taskPause struct{ someTasks }

func (*taskPause) Help() string {
	return help("A run that has started goes on.", "belfry task pause report --reason 'the database is being moved'")
}

func (c *taskPause) Run(ctx context.Context, server *client.Client) error {
	return c.each(ctx, server.PauseTask, func(t api.Task) { say("Paused %s.", titleOf(t)) })
}

type taskResume struct{ someTasks }

func (*taskResume) Help() string { return help("", "belfry task resume report") }

func (c *taskResume) Run(ctx context.Context, server *client.Client) error {
	return c.each(ctx, server.ResumeTask, func(t api.Task) { say("Resumed %s. %s", titleOf(t), outlook(t)) })
}

type taskDelete struct{ someTasks }

func (*taskDelete) Help() string {
	return help("Waiting runs are cancelled; one that has started goes on. The audit log keeps the task's definition.",
		"belfry task delete report")
}

func (c *taskDelete) Run(ctx context.Context, server *client.Client) error {
	return c.deleteEach(ctx, c.Tasks, server.DeleteTask, "Deleted the task %s.")
}
