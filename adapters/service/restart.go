package service

import (
	"context"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/schedule"
)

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
