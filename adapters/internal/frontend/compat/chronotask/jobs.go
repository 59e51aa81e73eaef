package chronotask

import (
	"errors"
	"strconv"
	"time"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/frontend/compat"
	"github.com/belfry/belfry/adapters/internal/service"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/task"
)

func (h handlers) create(c *compat.Call) error {
	given, err := compat.Decode[chronoNewJob](c)
	if err != nil {
		return err
	}
	spec, err := given.spec(h.svc.Now())
	if err != nil {
		return err
	}
	t, err := h.svc.CreateTask(c, c.Caller, &api.Task{Spec: spec})
	if err != nil {
		return err
	}
	job := show(&t, service.Ahead{Next: t.NextRunAt})
	return compat.Answer(c, chronoReply{Message: "job scheduled successfully", Job: &job.ChronoJobBrief})
}

func (h handlers) list(c *compat.Call) error {
	c.Caller.Owner = "me" // in ChronoTask nobody sees another's jobs, not even an admin
	tasks, err := h.svc.EachTask(c.Caller, service.TaskQuery{Action: "http", Newest: true})
	if err != nil {
		return err
	}
	return compat.List(c, func(yield func(chronoJob, error) bool) {
		for t := range tasks {
			if !yield(show(&t, h.svc.Ahead(c.Caller, &t)), nil) {
				return
			}
		}
	})
}

// onJob finds the job that the path names.
func (h handlers) onJob(handler func(*compat.Call, *api.Task) error) func(*compat.Call) error {
	return func(c *compat.Call) error {
		number, err := strconv.ParseInt(c.Request.PathValue("id"), 10, 64)
		if errors.Is(err, strconv.ErrSyntax) {
			return problem.Field("id", "a job's id is a whole number")
		}
		t, err := h.svc.TaskByNumber(c.Caller, uint64(max(number, 0)))
		if err != nil || t.Action.HTTP == nil || t.Owner != c.Caller.User.Email {
			return problem.New(problem.NotFound, "there is no such job")
		}
		return handler(c, &t)
	}
}

func (h handlers) pause(c *compat.Call, t *api.Task) error {
	if t.Status != task.Active {
		return problem.New(problem.Conflict, "only a pending or running job can be paused, and this one is %s", t.Status)
	}
	if _, err := h.svc.Pause(c, c.Caller, t.ID); err != nil {
		return err
	}
	return compat.Answer(c, chronoReply{Message: "Job paused successfully"})
}

func (h handlers) resume(c *compat.Call, t *api.Task) error {
	resumed, err := h.svc.Restart(c, c.Caller, t.ID, func(current *api.Task) schedule.Spec {
		moved, now := current.Schedule, h.svc.Now()
		_, seconds := scheduleOf(current)
		if moved.At != "" {
			moved.At = instant(now.Add(time.Duration(*seconds) * time.Second))
		} else if moved.AfterFinish != "" {
			moved.Start = instant(now)
		}
		return moved // a calendar schedule from /v1 keeps its times
	})
	if err != nil {
		return err
	}
	return compat.Answer(c, chronoReply{Message: "job resumed successfully", NextRunAt: millis(resumed.NextRunAt)})
}

func (h handlers) delete(c *compat.Call, t *api.Task) error {
	if err := h.svc.DeleteTask(c, c.Caller, t.ID); err != nil {
		return err
	}
	return compat.Answer(c, chronoReply{Message: "Job deleted successfully"})
}
