// Package audit answers who changed what: it reads the changes back from the
// log and the audit stream, and folds them into a task as of any time.
package audit

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/google/uuid"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/streams/eventlog"
)

// Change reads one change by its place.
func Change(ctx context.Context, log eventlog.Log, pos task.Pos) (*ledger.Event, error) {
	f, err := log.Change(ctx, pos.Seq())
	if err != nil {
		return nil, err
	}
	for at, line := range f.Lines() {
		if at == pos {
			return eventlog.Decode(pos, line)
		}
	}
	return nil, eventlog.Damage("message %d has no line %d", pos.Seq(), pos.Line()+1)
}

// Trail returns a task's changes that are still kept, oldest first, up to one
// of them. Each points to the one before, so other tasks cost nothing.
func Trail(ctx context.Context, log eventlog.Log, last task.Pos) (changes []ledger.Placed, err error) {
	for pos := last; pos != 0; {
		e, err := Change(ctx, log, pos)
		if errors.Is(err, eventlog.ErrTrimmed) {
			break
		} else if err != nil {
			return nil, err
		}
		changes, pos = append(changes, ledger.Placed{Pos: pos, Event: e}), e.Prev
	}
	slices.Reverse(changes)
	return changes, nil
}

// Fold returns the task after its changes, for as long as more is true of them,
// or nil before the first that holds a definition. It knows nothing of runs.
func Fold(changes []ledger.Placed, more func(ledger.Placed) bool) (t *task.Task) {
	for _, p := range changes {
		if !more(p) {
			break
		}
		if e := p.Event; t == nil && e.Saved != nil {
			first := *e
			first.Clock = cmp.Or(e.Clock, new(ledger.Clock)) // the creation itself may have expired
			t = ledger.Fold(nil, &first, p.Pos)
		} else if t != nil && e.Run == nil {
			t = ledger.Fold(t, e, p.Pos)
		}
	}
	return t
}

// Search returns the changes of a task that is no longer in the state. It reads
// the stretches that may hold them, and only decodes the lines that hold the id.
func Search(ctx context.Context, log eventlog.Log, s *ledger.State, id uuid.UUID) (found []ledger.Placed, err error) {
	err = changes(ctx, log, s, ledger.Sought{Task: id}, 1, func(f *eventlog.Frame) error {
		events, err := f.Events(`"task":"` + id.String())
		for _, p := range events {
			if p.Event.Task != nil && *p.Event.Task == id {
				found = append(found, p)
			}
		}
		return err
	})
	return found, err
}

// Named returns the task that last took a name by a time; if none had by then,
// the first that did. It is uuid.Nil if there never was one. An owner of zero is anyone.
func Named(ctx context.Context, log eventlog.Log, s *ledger.State, owner account.ID, name string, by task.Instant) (id uuid.UUID, err error) {
	err = changes(ctx, log, s, ledger.Sought{Owner: owner}, 1, func(f *eventlog.Frame) error {
		if f.Time > by && id != uuid.Nil {
			return eventlog.ErrStop
		}
		events, err := f.Events(`"spec":{"name":"` + name + `"`)
		for _, p := range events {
			if e := p.Event; e.Saved != nil && e.Saved.Spec.Name() == name && cmp.Or(owner, e.Owner) == e.Owner {
				id = *e.Task
			}
		}
		return err
	})
	return id, err
}
