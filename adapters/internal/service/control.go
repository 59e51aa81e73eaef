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
func (s *Service) control(ctx context.Context, c *Caller, verb ledger.Verb, ref string, input api.Backfill,
	detail func(*task.Task, *ledger.Control) error,
) (ledger.Outcome, error) {
	version, err := c.version()
	if err = cmp.Or(c.mustOwn("changing a task"), err); err != nil {
		return ledger.Outcome{}, err
	}
	return s.write(ctx, c, receipt(s, c, "task."+string(verb)+" "+ref, input), func() (ledger.Command, error) {
		t, err := c.task(ref)
		if err != nil {
			return nil, err
		}
		ctl := &ledger.Control{Verb: verb, Task: t.ID, Owner: t.Owner, IfVersion: version}
		if detail != nil {
			err = detail(t, ctl)
		}
		return ctl, err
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
	return c.showOutcome(s.write(ctx, c, receipt(s, c, "task.restart", ref), func() (ledger.Command, error) {
		t, err := c.task(ref)
		if err != nil {
			return nil, err
		}
		edit := Edit{Task: c.state.TaskView(t)}
		edit.Task.Schedule = move(&edit.Task)
		save, err := s.prepare(c, &edit, t)
		return &ledger.Control{Verb: ledger.Restart, Task: t.ID, Owner: t.Owner, Save: &save}, err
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

// steerRun cancels or retries a run, and returns it as it then is.
func (s *Service) steerRun(ctx context.Context, c *Caller, verb ledger.Verb, id string,
	check func(history.Entry, *ledger.Control) error,
) (api.Run, error) {
	if err := c.mustOwn("changing a run"); err != nil {
		return api.Run{}, err
	}
	_, err := s.write(ctx, c, receipt(s, c, "run."+string(verb), id), func() (ledger.Command, error) {
		e, err := s.entry(ctx, c, id)
		if err != nil {
			return nil, err
		}
		ctl := &ledger.Control{Verb: verb, Task: e.Task, Owner: e.Owner, Run: e.Run, Record: e.Pos}
		return ctl, check(e, ctl)
	})
	if err != nil {
		return api.Run{}, err
	}
	return s.Run(ctx, c, id)
}

// CancelRun ends a run that waits, or tells a running one to stop.
func (s *Service) CancelRun(ctx context.Context, c *Caller, id string) (api.Run, error) {
	return s.steerRun(ctx, c, ledger.Cancel, id, func(e history.Entry, _ *ledger.Control) error {
		if r := e.Run; !r.Status.Unfinished() && r.Trigger != task.Backfill { // later times of a backfill may be left
			return problem.New(problem.Conflict, "the run has ended already: its status is %s", r.Status)
		}
		return nil
	})
}

// RetryRun gives a run that did not succeed another go, with its id and its original time.
func (s *Service) RetryRun(ctx context.Context, c *Caller, id string) (api.Run, error) {
	return s.steerRun(ctx, c, ledger.Retry, id, func(e history.Entry, ctl *ledger.Control) error {
		switch r := e.Run; {
		case r.Status.Unfinished() || r.Status == task.Succeeded:
			return problem.New(problem.Conflict, "only a run that ended without success can be retried, and this one's status is %s", r.Status)
		case r.Count > 1:
			return problem.New(problem.Conflict, "this entry stands for %d due times", r.Count).Try("backfill the range")
		case len(r.Attempts) >= maxAllAttempts:
			return problem.New(problem.Conflict, "the run has had %d attempts", len(r.Attempts)).Try("backfill its time")
		}
		t := c.state.Task(task.NumberIn(e.Run.ID))
		if t == nil {
			return nil // the writer says that it is gone
		}
		ctl.Seen = t.Change
		by, err := s.history(c).Superseded(ctx, t, e)
		if by != nil {
			return problem.New(problem.Conflict, "the run %s has taken over that time, and its status is %s", by.ID, by.Status).
				Suggest(problem.BackfillAgain, "")
		}
		return err
	})
}

// maxAllAttempts keeps the event of a run that is retried again and again within a frame.
const maxAllAttempts = 200
