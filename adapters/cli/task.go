package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/client"
	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/task"
)

type taskCommands struct {
	List     taskList     `cmd:"" aliases:"ls" help:"List tasks."`
	Show     taskShow     `cmd:"" aliases:"get" help:"Show a task, now or as it once was."`
	Next     taskNext     `cmd:"" help:"List a task's coming times."`
	Create   taskCreate   `cmd:"" aliases:"add" help:"Schedule a command, an HTTP call, a NATS message or an uploaded jar."`
	Edit     taskEdit     `cmd:"" help:"Change some fields of a task."`
	Start    taskRun      `cmd:"" name:"run" help:"Run a task now."`
	Backfill taskBackfill `cmd:"" help:"Run a task's times in a past range."`
	Pause    taskPause    `cmd:"" help:"Skip tasks' due times until they are resumed."`
	Resume   taskResume   `cmd:"" help:"End a pause."`
	Delete   taskDelete   `cmd:"" aliases:"rm" help:"Delete tasks."`
}

// taskFilters are the flags that pick tasks.
type taskFilters struct {
	Label  []string `short:"l" sep:"none" placeholder:"NAME[=VALUE]" help:"Only tasks with this label. Repeatable."`
	Queue  string   `placeholder:"NAME" help:"Only tasks of this queue."`
	Status string   `placeholder:"STATUS" help:"Only tasks that are active, paused, completed or failed."`
	Search string   `short:"q" placeholder:"TEXT" help:"Only tasks with this in their name or description."`
}

func (f *taskFilters) filter() client.TaskFilter {
	return client.TaskFilter{Labels: f.Label, Queue: f.Queue, Status: strings.ToLower(f.Status), Search: f.Search}
}

type taskList struct {
	taskFilters
	Limit int `short:"n" default:"1000" help:"The most to list; 0 for all."`
	remote
}

func (*taskList) Help() string {
	return help("", "belfry task list", "belfry task list --label team=finance --status paused")
}

func (c *taskList) Run(ctx context.Context, server *client.Client) error {
	empty := "No tasks match."
	if len(c.Label) == 0 && c.Queue+c.Status+c.Search == "" {
		empty = "No tasks yet. Add one with 'belfry schedule' or 'belfry task create'."
	}
	return listing[api.Task]{
		columns: "TASK,STATUS,SCHEDULE,NEXT RUN,LAST RUN,ACTION,OWNER", empty: empty, limit: c.Limit,
		row: func(t api.Task) []string {
			last := ""
			if t.Running > 0 {
				last = string(task.Running)
			} else if t.LastRun != nil {
				last = string(t.LastRun.Status)
			}
			return []string{
				titleOf(t), string(t.Status), shorten(briefSchedule(t.Schedule), 30), when(t.NextRunAt), last, shorten(t.Action.Summary(), 36), t.Owner,
			}
		},
	}.print(c.printer, server.Tasks(ctx, c.filter()))
}

type taskShow struct {
	Task string `arg:"" help:"The task's name or id."`
	AsOf string `placeholder:"WHEN" help:"As it was defined at this time or this long ago, also if it has been deleted since."`
	remote
}

func (*taskShow) Help() string {
	return help("", "belfry task show report", "belfry task show report --as-of 2031-03-05")
}

func (c *taskShow) Run(ctx context.Context, server *client.Client) error {
	_, at, err := window("--as-of", c.AsOf)
	if err != nil {
		return err
	}
	t, err := server.TaskAsOf(ctx, c.Task, at)
	if err != nil {
		return err
	}
	return c.show(t, func() {
		words, status, last, left := withZone(briefSchedule(t.Schedule), t.Schedule.Timezone), string(t.Status), "", ""
		if at == "" {
			words = inWords(ctx, server, t)
		}
		if t.PausedBy != "" {
			status = because(status+" by "+t.PausedBy, t.PauseReason)
		}
		if t.LastRun != nil {
			last = when(t.LastRun.ScheduledAt) + ", " + outcome(*t.LastRun)
		}
		if t.RunsLeft != nil {
			left = inItems(int64(*t.RunsLeft))
		}
		details("Task", t.Name, "ID", t.ID, "Owner", t.Owner, "Status", status, "Schedule", words, "Warning", t.Warning,
			"Next run", whenAndHowFar(t.NextRunAt), "Runs left", left, "Running", unlessZero(t.Running), "Last run", last,
			"Version", unlessZero(int(t.Version)), "Created", when(t.CreatedAt), "Changed", when(t.UpdatedAt), "Deleted", when(t.DeletedAt))
		fmt.Println()
		t.Name = ""
		for _, field := range api.Fields(&t.Spec) {
			say("%s: %s", field.Field, field.To)
		}
	})
}

type taskNext struct {
	Task  string `arg:"" help:"The task's name or id."`
	From  string `placeholder:"WHEN" help:"Times at or after this, in the task's zone. Now by default."`
	Count int    `short:"n" default:"10" help:"How many times."`
	remote
}

func (*taskNext) Help() string { return help("", "belfry task next billing -n 12") }

func (c *taskNext) Run(ctx context.Context, server *client.Client) error {
	t, err := server.Task(ctx, c.Task)
	if err != nil {
		return err
	}
	times, err := server.Occurrences(ctx, t.ID, withDate(c.From, nowFor(t)), c.Count)
	if err != nil {
		return err
	}
	return c.show(times, func() { printOccurrences(times, t.Schedule) })
}

// nowFor is now in a task's zone.
func nowFor(t api.Task) time.Time { return time.Now().In(zoneOf(t.Schedule)) }

func zoneOf(s schedule.Spec) *time.Location {
	loc, err := schedule.ParseZone(s.Timezone)
	if err != nil {
		return time.UTC // the server may know a zone that this build does not
	}
	return loc
}

// titleOf is how a task is named on a command line.
func titleOf(t api.Task) string { return cmp.Or(t.Name, t.ID) }

func briefSchedule(s schedule.Spec) string {
	switch {
	case s.At != "":
		return "at " + s.At
	case s.Every != "":
		return "every " + s.Every
	case s.AfterFinish != "":
		return s.AfterFinish + " after each run"
	case s.Dialect != "":
		return s.Cron + " (" + string(s.Dialect) + ")"
	}
	return cmp.Or(s.Cron, strings.Join(strings.Fields(s.RRule), " "))
}
