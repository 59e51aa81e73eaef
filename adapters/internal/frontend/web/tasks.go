package web

import (
	"net/url"
	"slices"
	"strings"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/service"
	"github.com/belfry/belfry/domain/task"
)

const taskRows = 15

func taskPath(id string) string { return "/ui/tasks/" + id }

func (c *Console) taskRoutes() {
	svc := c.service
	c.handle("GET /ui/tasks", c.tasks)
	c.handle("GET /ui/tasks/{task}", c.task)
	c.handle("GET /ui/tasks/{task}/history", c.history)
	c.handle("POST /ui/tasks/{task}/pause", func(r *request) error {
		t, err := svc.Pause(r, r.Caller, r.path("task"))
		return r.done(err, taskPath(t.ID), "Paused %s.", title(t))
	})
	c.handle("POST /ui/tasks/{task}/resume", func(r *request) error {
		t, err := svc.Resume(r, r.Caller, r.path("task"))
		return r.done(err, taskPath(t.ID), "Resumed %s.", title(t))
	})
	c.handle("POST /ui/tasks/{task}/run", func(r *request) error {
		run, err := svc.RunNow(r, r.Caller, r.path("task"))
		return r.done(err, taskPath(run.TaskID), "Asked for a run.")
	})
	c.handle("POST /ui/tasks/{task}/backfill", func(r *request) error {
		done, err := svc.Backfill(r, r.Caller, r.path("task"), api.Backfill{
			From: r.field("from"), To: r.field("to"), Again: r.field("again") != "",
		})
		back := taskPath(url.PathEscape(r.path("task")))
		if done.LeftOut > 0 {
			return r.done(err, back, "Queued %s, and left out %s that succeeded or will run anyway.",
				plural(done.Runs, "run"), plural(done.LeftOut, "time"))
		}
		return r.done(err, back, "Queued %s.", plural(done.Runs, "run"))
	})
	c.handle("POST /ui/tasks/{task}/delete", func(r *request) error {
		return r.done(svc.DeleteTask(r, r.Caller, r.path("task")), "/ui/tasks", "Deleted the task. The audit log keeps its history.")
	})
}

func (c *Console) tasks(r *request) error {
	if _, isID := task.ParseID(r.query("q")); isID {
		return r.redirect(taskPath(r.query("q")))
	}
	r.Owner = r.query("owner")
	page, err := c.service.Tasks(r.Caller, service.TaskQuery{
		Status: r.query("status"), Search: r.query("q"), Queue: r.query("queue"), Newest: true, Paging: r.paging(),
		Labels: strings.Fields(r.query("label")),
	})
	return showList(r, "tasks", page, err)
}

type taskPage struct {
	Task api.Task
	Runs api.Page[api.Run]
	// Latest is the run whose output is shown.
	Latest *api.Run
	// Month is nil if the task's calendar has been deleted.
	Month      *api.Month
	Why        *api.Why
	WhyRefusal *api.Problem
	// Changes is set on the page of its history.
	Changes *api.Page[api.Change]
}

func (c *Console) task(r *request) (err error) {
	var page taskPage
	if page.Task, err = c.service.Task(r.Caller, r.path("task")); err != nil {
		return err
	}
	id := page.Task.ID
	if page.Runs, err = c.service.TaskRuns(r, r.Caller, id,
		service.RunQuery{Paging: service.Paging{Cursor: r.query("cursor"), Limit: taskRows}}); err != nil {
		return err
	}
	if i := slices.IndexFunc(page.Runs.Items, func(run api.Run) bool { return run.Attempt > 0 }); i >= 0 {
		page.Latest = &page.Runs.Items[i]
	}
	if month, err := c.service.Month(r.Caller, page.Task.Schedule, id, r.query("month")); err == nil {
		page.Month = &month
	}
	if r.in.URL.Query().Has("at") {
		why, err := c.service.Why(r, r.Caller, id, r.query("at"))
		if err == nil {
			page.Why = &why
		} else if page.WhyRefusal, err = aside(err); err != nil {
			return err
		}
	}
	return r.show("task", page)
}

func (c *Console) history(r *request) error {
	t, err := c.service.Task(r.Caller, r.path("task"))
	if err != nil {
		return err
	}
	changes, err := c.service.Changes(r, r.Caller, service.EventQuery{Task: t.ID, Paging: r.paging()})
	if err != nil {
		return err
	}
	return r.show("history", taskPage{Task: t, Changes: &changes})
}
