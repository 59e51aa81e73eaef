package service

import (
	"context"
	"slices"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/task"
)

// Rearm stores what edit makes of the one-shot with a name, which need not exist.
// edit is told whether the task has a time whose first attempt is yet to start,
// and moved reports whether the edit took that time's place.
func (s *Service) Rearm(
	ctx context.Context, c *Caller, name string, edit func(current *task.Spec, pending bool) task.Spec,
) (moved bool, err error) {
	if err := c.mustOwn("saving a task"); err != nil {
		return false, err
	}
	var old *task.Task
	o, err := s.write(ctx, c, nil, func() (ledger.Command, error) {
		var current *task.Spec
		old, _ = c.task(name)
		if old != nil { // a missing one is created
			current = new(old.Spec())
		}
		save, err := s.prepare(c, &Edit{Task: api.Task{Spec: edit(current, pending(old))}}, old)
		save.Upsert = true
		return &save, err
	})
	if err != nil || !pending(old) {
		return false, err
	}
	// The old time may have started since the task was read. Then a new time comes on top of it.
	saved := o.Task.Task
	return saved.Used == old.Used || saved.ScheduleVersion == old.ScheduleVersion, nil
}

func pending(t *task.Task) bool {
	return t != nil && (t.Next != 0 && !t.Spent() || slices.ContainsFunc(t.Open, func(r *task.Run) bool {
		return r.Fresh() && r.Trigger.Scheduled()
	}))
}
