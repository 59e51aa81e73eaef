// Package history answers what ran, what did not, and why. Finished runs are
// read from the log, where each record points to earlier ones; none is held in memory.
package history

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/google/uuid"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/projections/audit"
	"github.com/belfry/belfry/streams/eventlog"
)

// cachedFrames bounds a Reader's memory.
const cachedFrames = 16

// Reader reads the history that leads up to one state. It serves one request.
type Reader struct {
	log    eventlog.Log
	state  *ledger.State
	frames map[uint64][][]byte
	trail  *audit.Trail
	// kept holds the outcomes that outlive the log, of the task with the number keptOf.
	kept   map[task.Pos][]byte
	keptOf uint64
}

// NewReader starts a reader.
func NewReader(log eventlog.Log, state *ledger.State) *Reader {
	return &Reader{log: log, state: state, frames: map[uint64][][]byte{}, trail: audit.NewTrail(log)}
}

// Entry is a run, open or finished.
type Entry struct {
	Run   *task.Run
	Task  uuid.UUID
	Owner account.ID
	// Pos and Recorded are the place and time of its outcome, or zero.
	Pos      task.Pos
	Recorded task.Instant

	links  *ledger.Record
	format int
}

func openEntry(t *task.Task, r *task.Run) Entry { return Entry{Run: r, Task: t.ID, Owner: t.Owner} }

func entryOf(pos task.Pos, e *ledger.Event) Entry {
	return Entry{Run: e.Run, Task: *e.Task, Owner: e.Owner, Pos: pos, Recorded: e.Time, links: e.Record, format: e.V}
}

// event reads a run event, or returns nil if it has expired.
func (r *Reader) event(ctx context.Context, pos task.Pos) (*ledger.Event, error) {
	if pos == 0 {
		return nil, nil
	}
	lines, ok := r.frames[pos.Seq()]
	if !ok {
		f, err := r.log.Get(ctx, pos.Seq())
		if errors.Is(err, eventlog.ErrTrimmed) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		if len(r.frames) == cachedFrames {
			clear(r.frames)
		}
		lines = slices.Collect(bytes.Lines(f.Data))
		r.frames[pos.Seq()] = lines
	}
	if pos.Line() >= len(lines) {
		return nil, nil // only a made-up cursor points past a frame's end
	}
	return eventlog.Decode(pos, lines[pos.Line()])
}

// record reads one of a task's finished runs, from the log or from the outcomes
// that outlive it. The entry has no Run if it has expired.
func (r *Reader) record(ctx context.Context, t *task.Task, pos task.Pos) (Entry, error) {
	e, err := r.event(ctx, pos)
	if e == nil && err == nil && pos != 0 {
		e, err = r.keptEvent(ctx, t, pos)
	}
	if e == nil || e.Record == nil {
		return Entry{}, err
	}
	return entryOf(pos, e), nil
}

// seek returns the oldest record, from one of a task's back, that has passed a mark; or else that one.
func (r *Reader) seek(ctx context.Context, t *task.Task, head task.Pos, passed func(Entry) bool) (task.Pos, error) {
	at, err := r.record(ctx, t, head)
	if at.Run == nil || !passed(at) {
		return head, err
	}
	for moved := true; moved; {
		moved = false
		for _, pos := range slices.Compact([]task.Pos{at.links.Skip, at.links.Prev}) {
			earlier, err := r.record(ctx, t, pos)
			if err != nil {
				return 0, err
			}
			moved = earlier.Run != nil && passed(earlier)
			if moved {
				at = earlier
				break
			}
		}
	}
	return at.Pos, nil
}

// Body returns the stored start of the response to a run's attempt, counted from 1.
func (r *Reader) Body(ctx context.Context, e Entry, attempt int) (string, error) {
	pos := e.Run.Attempts[attempt-1].Record
	if pos == 0 {
		pos = e.Pos
	}
	event, err := r.event(ctx, pos)
	if t := r.state.Task(task.NumberIn(e.Run.ID)); event == nil && err == nil && t != nil {
		event, err = r.keptEvent(ctx, t, pos)
	}
	if event == nil {
		return "", err
	}
	return event.Body, nil
}
