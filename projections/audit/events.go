package audit

import (
	"context"
	"errors"
	"strings"

	"github.com/google/uuid"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/streams/broker"
	"github.com/belfry/belfry/streams/eventlog"
)

// Filter picks events. Zero fields pick all.
type Filter struct {
	Owner account.ID
	Task  uuid.UUID
	Actor string
	// Type is a whole type, or the part before its dot.
	Type         string
	Since, Until task.Instant
	// Runs adds run events to the changes.
	Runs bool
	// After is the place of the last event that has been seen.
	After task.Pos
}

func (f *Filter) picks(p ledger.Placed) bool {
	e := p.Event
	return p.Pos > f.After && (f.Owner == 0 || e.Owner == f.Owner) && (f.Task == uuid.Nil || e.Task != nil && *e.Task == f.Task) &&
		(f.Actor == "" || e.Actor == f.Actor) && (f.Type == "" || string(e.Type) == f.Type || strings.HasPrefix(string(e.Type), f.Type+".")) &&
		e.Time >= f.Since && (f.Until == 0 || e.Time <= f.Until)
}

// over reports whether no event from a frame on can be early enough. Times only rise since the clock was last set back.
func (f *Filter) over(s *ledger.State, seq uint64, at task.Instant) bool {
	return f.Until != 0 && at > f.Until && seq >= s.SetBack
}

func (f *Filter) query() ledger.ChangeQuery {
	return ledger.ChangeQuery{Type: f.Type, Actor: f.Actor, Owner: f.Owner, Task: f.Task}
}

// changes visits the change frames from a sequence on that may hold a match.
func changes(
	ctx context.Context, log eventlog.Log, s *ledger.State, q ledger.ChangeQuery, from uint64, visit func(*eventlog.Frame) error,
) error {
	var last error
	for first, end := range s.Stretches(q, from) {
		err := log.Changes(ctx, first, end, func(f *eventlog.Frame) error {
			last = visit(f)
			return last
		})
		if err != nil || last != nil { // an ErrStop is only in last
			return err
		}
	}
	return nil
}

// prefilter passes every picked event, so that most others need not be decoded.
func (f *Filter) prefilter() eventlog.Prefilter {
	switch {
	case f.Task != uuid.Nil:
		return eventlog.WithField("task", f.Task)
	case f.Actor != "":
		return eventlog.WithField("actor", f.Actor)
	case f.Owner != 0:
		return eventlog.WithField("owner", f.Owner)
	case f.Type != "":
		return eventlog.WithPrefix("type", f.Type)
	}
	return ""
}

// Events visits the events that a filter picks, oldest first, up to a state's
// end or until visit returns false.
func Events(ctx context.Context, log eventlog.Log, s *ledger.State, f Filter, visit func(ledger.Placed) bool) error {
	if t := s.TaskByID(f.Task); t != nil && !f.Runs {
		return NewTrail(log).Each(ctx, t, f.After, f.Since, func(p ledger.Placed) bool {
			return !f.over(s, p.Pos.Seq(), p.Event.Time) && (!f.picks(p) || visit(p))
		})
	}
	from, err := start(ctx, log, &f)
	if err != nil {
		return err
	}
	prefilter, stopped := f.prefilter(), false
	read := func(frame *eventlog.Frame) error {
		from = frame.Seq + 1
		stopped = f.over(s, frame.Seq, frame.Time)
		if stopped {
			return eventlog.ErrStop
		}
		return frame.Each(prefilter, f.After, func(p ledger.Placed) error {
			stopped = f.picks(p) && !visit(p)
			if stopped {
				return eventlog.ErrStop
			}
			return nil
		})
	}
	if !f.Runs {
		return changes(ctx, log, s, f.query(), from, read)
	}
	for {
		if err = log.Scan(ctx, from, s.Seq, read); !errors.Is(err, eventlog.ErrTrimmed) {
			return err
		}
		// Before the log's start only the changes are left.
		stream, err := log.State(ctx, broker.LogStream)
		if err != nil {
			return err
		}
		err = log.Changes(ctx, from, s.ChangeSeq, func(frame *eventlog.Frame) error {
			if frame.Seq >= stream.FirstSeq {
				return eventlog.ErrStop
			}
			return read(frame)
		})
		from = stream.FirstSeq
		if err != nil || stopped {
			return err
		}
	}
}

// start finds the first frame that can hold a picked event.
func start(ctx context.Context, log eventlog.Log, f *Filter) (uint64, error) {
	if f.Since == 0 || f.After != 0 {
		return max(f.After.Seq(), 1), nil
	}
	return log.FirstSince(ctx, f.Since)
}
