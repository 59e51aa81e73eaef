// Package audit answers who changed what: it reads the changes back from the
// log and the audit stream, and folds them into a task as of any time.
package audit

import (
	"context"
	"errors"

	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/streams/eventlog"
)

// Trail follows the links between a task's changes, so that other tasks cost
// nothing, and its own changes a logarithmic number of reads. Those from before
// format 3 point only to the one before. It serves one request.
//
// Where a method finds nothing, or nothing that is still kept, the result has no Event.
type Trail struct {
	log eventlog.Log
	// frame is the one that was read last.
	frame *eventlog.Frame
	// small holds events without a definition. Searches for nearby times pass the same ones.
	small map[task.Pos]*ledger.Event
}

const cachedEvents = 256

// NewTrail starts a trail.
func NewTrail(log eventlog.Log) *Trail { return &Trail{log: log, small: map[task.Pos]*ledger.Event{}} }

// Read reads one event by its place.
func (tr *Trail) Read(ctx context.Context, pos task.Pos) (ledger.Placed, error) {
	if e := tr.small[pos]; e != nil || pos == 0 {
		return ledger.Placed{Pos: pos, Event: e}, nil
	}
	if tr.frame == nil || tr.frame.Seq != pos.Seq() {
		frame, err := tr.log.Change(ctx, pos.Seq())
		if errors.Is(err, eventlog.ErrTrimmed) {
			return ledger.Placed{}, nil
		} else if err != nil {
			return ledger.Placed{}, err
		}
		tr.frame = frame
	}
	for at, line := range tr.frame.Lines() {
		if at == pos {
			e, err := eventlog.Decode(pos, line)
			if err == nil && e.Saved == nil && len(line) < heldBytes && len(tr.small) < cachedEvents {
				tr.small[pos] = e
			}
			return ledger.Placed{Pos: pos, Event: e}, err
		}
	}
	return ledger.Placed{}, eventlog.Damage("message %d has no line %d", pos.Seq(), pos.Line()+1)
}

// At returns a task's last change by a time.
func (tr *Trail) At(ctx context.Context, t *task.Task, at task.Instant) (ledger.Placed, error) {
	p, err := tr.Read(ctx, t.Change)
	for err == nil && p.Event != nil && p.Event.Time > at {
		if link := p.Event.Link; link != nil && link.Skip != 0 && link.Skip != p.Event.Prev {
			far, err := tr.Read(ctx, link.Skip)
			if err != nil {
				return far, err
			}
			if far.Event != nil && far.Event.Time > at {
				p = far
				continue
			}
		}
		p, err = tr.Read(ctx, p.Event.Prev)
	}
	return p, err
}

// find returns the first change from a place back that is wanted.
func (tr *Trail) find(ctx context.Context, from task.Pos, wanted func(*ledger.Event) bool) (ledger.Placed, error) {
	p, err := tr.Read(ctx, from)
	for err == nil && p.Event != nil && !wanted(p.Event) {
		p, err = tr.Read(ctx, p.Event.Prev)
	}
	return p, err
}

// linkOf returns a change's link. For one that has none, every search starts at the change before.
func linkOf(e *ledger.Event) *ledger.Link {
	if e.Link != nil {
		return e.Link
	}
	return &ledger.Link{Saved: e.Prev, Plan: e.Prev, Backfill: e.Prev, Edit: e.Prev}
}

// Replaced returns the change with the definition that was in force before another.
func (tr *Trail) Replaced(ctx context.Context, change *ledger.Event) (ledger.Placed, error) {
	return tr.find(ctx, linkOf(change).Saved, func(e *ledger.Event) bool { return e.Saved != nil })
}

// LastEdit returns a change if it is about the task itself, and if it is about a run, the last before it that is not.
func (tr *Trail) LastEdit(ctx context.Context, p ledger.Placed) (ledger.Placed, error) {
	if p.Event == nil || p.Event.Run == nil {
		return p, nil
	}
	return tr.find(ctx, linkOf(p.Event).Edit, func(e *ledger.Event) bool { return e.Run == nil })
}

// Backfills visits the backfills that were asked of a task since a time, newest first, until visit returns false.
func (tr *Trail) Backfills(ctx context.Context, t *task.Task, since task.Instant, visit func(*ledger.Event) bool) error {
	p, err := tr.Read(ctx, ledger.ChangesOf(t).Backfill)
	for err == nil && p.Event != nil && p.Event.Time >= since && (!p.Event.AsksBackfill() || visit(p.Event)) {
		p, err = tr.Read(ctx, linkOf(p.Event).Backfill)
	}
	return err
}

// Each visits a task's changes that lie after a place and since a time, oldest first, until visit returns false.
func (tr *Trail) Each(ctx context.Context, t *task.Task, after task.Pos, since task.Instant, visit func(ledger.Placed) bool) error {
	var upTo func(last, after task.Pos) error
	upTo = func(last, after task.Pos) error {
		if last <= after {
			return nil
		}
		p, err := tr.Read(ctx, last)
		if err != nil || p.Event == nil || p.Event.Time < since {
			return err
		}
		skip, prev := linkOf(p.Event).Skip, p.Event.Prev
		if saved := p.Event.Saved; saved != nil && saved.Spec.Footprint() > heldBytes {
			p.Event = nil
		}
		if err := upTo(skip, after); err != nil {
			return err
		}
		if err := upTo(prev, max(skip, after)); err != nil {
			return err
		}
		if p.Event == nil {
			p, err = tr.Read(ctx, last)
		}
		if p.Event != nil && !visit(p) {
			return eventlog.ErrStop
		}
		return err
	}
	if err := upTo(t.Change, after); !errors.Is(err, eventlog.ErrStop) {
		return err
	}
	return nil
}

// heldBytes is the largest event that is held while others are read. Larger ones are read twice.
const heldBytes = 4 << 10
