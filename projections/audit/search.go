package audit

import (
	"cmp"
	"context"

	"github.com/google/uuid"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/streams/eventlog"
)

// Search returns the last change, by a time, of a task that is no longer in the
// state. It reads the stretches that may hold it, and only decodes the lines that hold the id.
func Search(ctx context.Context, log eventlog.Log, s *ledger.State, id uuid.UUID, by task.Instant) (found ledger.Placed, err error) {
	ofTask := eventlog.WithField("task", id)
	err = changes(ctx, log, s, ledger.ChangeQuery{Task: id}, 1, func(f *eventlog.Frame) error {
		return f.Each(ofTask, 0, func(p ledger.Placed) error {
			switch e := p.Event; {
			case e.Task == nil || *e.Task != id:
			case e.Time > by:
				return eventlog.ErrStop
			default:
				found = p
			}
			return nil
		})
	})
	return found, err
}

// CalendarAt returns a calendar as it was at a time, or nil if no version from then is kept.
func CalendarAt(ctx context.Context, log eventlog.Log, s *ledger.State, name string, at task.Instant) (*schedule.Calendar, error) {
	if now := s.Calendar(name); now != nil && now.Edited <= at {
		return now.Days, nil
	}
	var then *ledger.SavedCalendar
	err := changes(ctx, log, s, ledger.ChangeQuery{Type: string(ledger.CalendarSaved)}, 1, func(f *eventlog.Frame) error {
		if f.Time > at && f.Seq > s.SetBack {
			return eventlog.ErrStop
		}
		return f.Each(eventlog.WithField("type", ledger.CalendarSaved), 0, func(p ledger.Placed) error {
			if e := p.Event; e.Type == ledger.CalendarSaved && e.Calendar.Name == name && e.Time <= at {
				then = e.Calendar
			}
			return nil
		})
	})
	if then == nil || err != nil {
		return nil, err
	}
	return schedule.NewCalendar(then.Spec)
}

// Named returns the task that last took a name by a time; if none had by then,
// the first that did. It is uuid.Nil if there never was one. An owner of zero is anyone.
func Named(
	ctx context.Context, log eventlog.Log, s *ledger.State, owner account.ID, name string, by task.Instant,
) (id uuid.UUID, err error) {
	named := eventlog.WithField("name", name)
	err = changes(ctx, log, s, ledger.ChangeQuery{Owner: owner}, 1, func(f *eventlog.Frame) error {
		if f.Time > by && id != uuid.Nil {
			return eventlog.ErrStop
		}
		events, err := f.Events(named)
		for _, p := range events {
			if e := p.Event; e.Saved != nil && e.Saved.Spec.Name() == name && cmp.Or(owner, e.Owner) == e.Owner {
				id = *e.Task
			}
		}
		return err
	})
	return id, err
}
