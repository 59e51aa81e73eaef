package service

import (
	"cmp"
	"context"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/projections/history"
)

// control steers a task. detail, if set, completes the command.
func (s *Service) control(ctx context.Context, c *Caller, verb ledger.Verb, ref string, input api.Backfill, detail func(*task.Task) (*task.Run, error)) (ledger.Outcome, error) {
	version, err := c.version()
	if err = cmp.Or(c.mustOwn("changing a task"), err); err != nil {
		return ledger.Outcome{}, err
	}
	return s.write(ctx, c, receipt(s, c, "task."+string(verb)+" "+ref, input), func() (*ledger.Command, error) {
		t, err := c.task(ref)
		if err != nil {
			return nil, err
		}
		ctl := &ledger.Control{Verb: verb, Task: t.ID, Owner: t.Owner, IfVersion: version}
		if detail != nil {
			ctl.Run, err = detail(t)
		}
		return &ledger.Command{Control: ctl}, err
	})
}

// Pause keeps a task from starting runs.
func (s *Service) Pause(ctx context.Context, c *Caller, ref string) (api.Task, error) {
	return c.showOutcome(s.control(ctx, c, ledger.Pause, ref, api.Backfill{}, nil))
}

// Resume ends a pause.
func (s *Service) Resume(ctx context.Context, c *Caller, ref string) (api.Task, error) {
	return c.showOutcome(s.control(ctx, c, ledger.Resume, ref, api.Backfill{}, nil))
}

// Restart resumes a paused task on the schedule that move gives it, and drops
// the retries that it was waiting for, in one decision. Any other task is a conflict.
func (s *Service) Restart(ctx context.Context, c *Caller, ref string, move func(current *api.Task) schedule.Spec) (api.Task, error) {
	if err := c.mustOwn("changing a task"); err != nil {
		return api.Task{}, err
	}
	return c.showOutcome(s.write(ctx, c, receipt(s, c, "task.restart", ref), func() (*ledger.Command, error) {
		t, err := c.task(ref)
		if err != nil {
			return nil, err
		}
		edit := Edit{Task: c.state.TaskView(t)}
		edit.Task.Schedule = move(&edit.Task)
		save, err := s.prepare(c, &edit, t)
		return &ledger.Command{Control: &ledger.Control{Verb: ledger.Restart, Task: t.ID, Owner: t.Owner, Save: &save}}, err
	}))
}

// DeleteTask deletes a task. A run that has started goes on to its end.
func (s *Service) DeleteTask(ctx context.Context, c *Caller, ref string) error {
	_, err := s.control(ctx, c, ledger.Delete, ref, api.Backfill{}, nil)
	return err
}

func (c *Caller) showRequested(o ledger.Outcome, err error) (api.Run, error) {
	if err != nil {
		return api.Run{}, err
	}
	return c.showRun(history.Entry{Run: o.Event.Run, Task: o.ID}), nil
}

// RunNow adds a manual run.
func (s *Service) RunNow(ctx context.Context, c *Caller, ref string) (api.Run, error) {
	return c.showRequested(s.control(ctx, c, ledger.RunNow, ref, api.Backfill{}, nil))
}

// Backfill runs the schedule's times in a past range, oldest first. The run that it returns stands for them all.
func (s *Service) Backfill(ctx context.Context, c *Caller, ref string, given api.Backfill) (api.Run, error) {
	return c.showRequested(s.control(ctx, c, ledger.Backfill, ref, given, func(t *task.Task) (*task.Run, error) {
		plan, err := c.state.PastScheduleOf(t)
		if err != nil {
			return nil, err
		}
		from, fromErr := api.ParseTime("from", given.From, plan.Location())
		_, to, toErr := api.ParseWindow("to", given.To, plan.Location())
		switch now := s.cfg.Now(); {
		case fromErr != nil || toErr != nil:
			return nil, cmp.Or(fromErr, toErr)
		case plan.AfterFinish():
			return nil, problem.Field("from", "an after_finish schedule has no times of its own to backfill").Try("use /run")
		case to.Before(from):
			return nil, problem.Field("to", "the range ends before it starts")
		case to.After(now):
			to = now
		}
		count, last := plan.Span(from, to)
		switch {
		case count == 0:
			return nil, problem.Field("from", "the schedule has no past time in this range")
		case count > api.MaxBackfill:
			return nil, problem.Field("to", "the range holds %d runs, and the limit is 100,000", count).Try("split it")
		}
		return &task.Run{Version: t.Version, At: task.Found(plan.Next((task.At(from) - 1).Time())), Until: task.At(last), Count: count}, nil
	}))
}

// steerRun cancels or retries a run, and returns it as it then is.
func (s *Service) steerRun(ctx context.Context, c *Caller, verb ledger.Verb, id string, check func(*task.Run) error) (api.Run, error) {
	if err := c.mustOwn("changing a run"); err != nil {
		return api.Run{}, err
	}
	_, err := s.write(ctx, c, receipt(s, c, "run."+string(verb), id), func() (*ledger.Command, error) {
		e, err := s.entry(ctx, c, id)
		if err != nil {
			return nil, err
		}
		return &ledger.Command{Control: &ledger.Control{Verb: verb, Task: e.Task, Owner: e.Owner, Run: e.Run, Record: e.Pos}}, check(e.Run)
	})
	if err != nil {
		return api.Run{}, err
	}
	return s.Run(ctx, c, id)
}

// CancelRun ends a run that waits, or tells a running one to stop.
func (s *Service) CancelRun(ctx context.Context, c *Caller, id string) (api.Run, error) {
	return s.steerRun(ctx, c, ledger.Cancel, id, func(r *task.Run) error {
		if !r.Status.Unfinished() && r.Trigger != task.Backfill { // later times of a backfill may be left
			return problem.New(problem.Conflict, "the run has ended already: its status is %s", r.Status)
		}
		return nil
	})
}

// RetryRun gives a run that did not succeed another go, with its id and its original time.
func (s *Service) RetryRun(ctx context.Context, c *Caller, id string) (api.Run, error) {
	return s.steerRun(ctx, c, ledger.Retry, id, func(r *task.Run) error {
		switch {
		case r.Status.Unfinished() || r.Status == task.Succeeded:
			return problem.New(problem.Conflict, "only a run that ended without success can be retried, and this one's status is %s", r.Status)
		case r.Count > 1:
			return problem.New(problem.Conflict, "this entry stands for %d due times", r.Count).Try("backfill the range")
		case len(r.Attempts) >= maxAllAttempts:
			return problem.New(problem.Conflict, "the run has had %d attempts", len(r.Attempts)).Try("backfill its time")
		}
		return nil
	})
}

// maxAllAttempts keeps the event of a run that is retried again and again within a frame.
const maxAllAttempts = 200
