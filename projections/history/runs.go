package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/projections/audit"
	"github.com/belfry/belfry/streams/broker"
	"github.com/belfry/belfry/streams/eventlog"
)

// TaskRuns visits a task's runs, newest first, from a serial down, until visit returns false.
func (r *Reader) TaskRuns(ctx context.Context, t *task.Task, from uint64, visit func(Entry) bool) error {
	from = min(from, t.Issued)
	next, err := r.seek(ctx, t, t.Head(), func(e Entry) bool { return e.links.Low > from })
	if err != nil {
		return err
	}
	// Records lie in the order in which runs ended, so some are read before their turn.
	ahead := map[uint64]Entry{}
	for serial := from; serial > 0; serial-- {
		var e Entry
		if open := t.Run(serial); open != nil {
			e = openEntry(t, open)
		} else if pos := t.Reopened[serial]; pos != 0 {
			if e, err = r.record(ctx, t, pos); err != nil {
				return err
			}
		} else {
			for ahead[serial].Run == nil && next != 0 {
				read, err := r.record(ctx, t, next)
				next = 0
				if err != nil {
					return err
				} else if read.Run != nil {
					next = read.links.Prev
					if read.Run.Serial <= serial && !read.Run.Reopened {
						ahead[read.Run.Serial] = read
					}
				}
			}
			e = ahead[serial]
		}
		delete(ahead, serial)
		if e.Run != nil && !visit(e) {
			return nil
		}
		if e.Run == nil && next == 0 {
			serial = highestBelow(serial, t, ahead) + 1 // the rest has expired
		}
	}
	return nil
}

func highestBelow(limit uint64, t *task.Task, ahead map[uint64]Entry) (highest uint64) {
	known := slices.AppendSeq(slices.Collect(maps.Keys(ahead)), maps.Keys(t.Reopened))
	for _, open := range t.Open {
		known = append(known, open.Serial)
	}
	for _, serial := range known {
		if serial < limit {
			highest = max(highest, serial)
		}
	}
	return highest
}

// Run finds a run by its id. The entry has no Run if there is none.
func (r *Reader) Run(ctx context.Context, id uuid.UUID) (found Entry, err error) {
	number := task.NumberIn(id)
	t := r.state.Task(number)
	switch {
	case id.Version() != 8 || number > r.state.LastNumber || t != nil && t.Internal:
		return found, nil
	case t == nil:
		return r.search(ctx, id)
	case t.SerialIn(id) > t.Issued:
		return found, nil
	}
	err = r.TaskRuns(ctx, t, t.SerialIn(id), func(e Entry) bool {
		if e.Run.ID == id {
			found = e
			found.Owner = t.Owner
		}
		return false
	})
	return found, err
}

// search reads the log for a run of a deleted task, from the time in its id.
func (r *Reader) search(ctx context.Context, id uuid.UUID) (found Entry, err error) {
	from, _, err := r.log.Search(ctx, broker.LogStream, func(f *eventlog.Frame) bool { return f.Time >= task.TimeIn(id) })
	if err != nil {
		return found, err
	}
	err = r.log.Scan(ctx, from, r.state.Seq, func(f *eventlog.Frame) error {
		events, err := f.Events(eventlog.WithField("id", id))
		for _, p := range events {
			if e := p.Event; e.Record != nil && e.Run.ID == id && !e.Record.Internal {
				found = entryOf(p.Pos, e)
				if e.Run.Status == task.Succeeded {
					return eventlog.ErrStop // any other outcome may have been retried later
				}
			}
		}
		return err
	})
	if errors.Is(err, eventlog.ErrTrimmed) {
		err = nil
	}
	return found, err
}

// Query picks runs across tasks.
type Query struct {
	// Owner is zero for everyone's.
	Owner account.ID
	// Statuses is empty for all.
	Statuses []task.RunStatus
	Cursor   string
	Limit    int
}

func (q *Query) wants(s task.RunStatus) bool {
	return len(q.Statuses) == 0 || slices.Contains(q.Statuses, s)
}

// pageAttempts ends a page early, so that it stays within a few megabytes.
const pageAttempts = 4000

// Full reports whether a page can take no more runs.
func Full(page []Entry, limit int) bool {
	attempts := 0
	for _, e := range page {
		attempts += len(e.Run.Attempts)
	}
	return len(page) == limit || attempts >= pageAttempts
}

// BadCursor is the refusal of a cursor that no list gave.
func BadCursor() error {
	return problem.Field("cursor", "this is not a cursor of this list").Suggest(problem.KeepCursor, "")
}

// Runs returns a page of runs across tasks: the open ones, then the finished
// ones, latest outcome first.
func (r *Reader) Runs(ctx context.Context, q Query) (page []Entry, next string, err error) {
	if page, next, err = r.followLinks(ctx, q); err != nil {
		return nil, "", err
	}
	page, err = r.dropRetried(ctx, page)
	return page, next, err
}

func (r *Reader) followLinks(ctx context.Context, q Query) (page []Entry, next string, err error) {
	heads := r.state.Tally(q.Owner).Heads
	if places, finished := strings.CutPrefix(q.Cursor, "h"); finished {
		parts := strings.Split(places, ".")
		for i := range heads {
			pos, err := strconv.ParseUint(parts[min(i, len(parts)-1)], 10, 64)
			if err != nil || len(parts) != len(heads) || task.Pos(pos) > heads[i] {
				return nil, "", BadCursor()
			}
			heads[i] = task.Pos(pos)
		}
	} else if page, next, err = r.openRuns(&q); next != "" || err != nil {
		return page, next, err
	}
	for i, status := range task.Outcomes {
		if !q.wants(status) {
			heads[i] = 0
		}
	}
	for {
		i := slices.Index(heads[:], slices.Max(heads[:]))
		e, err := r.event(ctx, heads[i])
		switch {
		case e == nil:
			return page, "", err
		case e.Record == nil || q.Owner != 0 && e.Owner != q.Owner:
			return nil, "", BadCursor()
		case Full(page, q.Limit):
			return page, "h" + strings.ReplaceAll(strings.Trim(fmt.Sprint(heads), "[]"), " ", "."), nil
		}
		if entry := entryOf(heads[i], e); r.stands(entry, q.Owner) {
			page = append(page, entry)
		}
		heads[i] = e.Record.Like
		if q.Owner != 0 {
			heads[i] = e.Record.OwnLike
		}
	}
}

// stands reports whether a record is still its run's outcome, and still the owner's.
// The state cannot tell for a deleted task; dropRetried does.
func (r *Reader) stands(e Entry, owner account.ID) bool {
	t := r.state.Task(task.NumberIn(e.Run.ID))
	return t == nil || t.Run(e.Run.Serial) == nil && cmp.Or(t.Reopened[e.Run.Serial], e.Pos) == e.Pos && cmp.Or(owner, t.Owner) == t.Owner
}

// dropRetried takes out the outcomes of deleted tasks that a retry has replaced.
// One search of the changes serves the whole page, and most pages need none.
func (r *Reader) dropRetried(ctx context.Context, page []Entry) ([]Entry, error) {
	var oldest task.Pos
	retried := map[uuid.UUID]task.Pos{}
	for _, e := range page {
		if e.Run.Status != task.Succeeded && r.state.Task(task.NumberIn(e.Run.ID)) == nil {
			oldest, retried[e.Run.ID] = e.Pos, 0
		}
	}
	if oldest == 0 {
		return page, nil
	}
	err := audit.Events(ctx, r.log, r.state, audit.Filter{Type: string(ledger.RunRequested), After: oldest}, func(p ledger.Placed) bool {
		if _, listed := retried[p.Event.Run.ID]; listed {
			retried[p.Event.Run.ID] = p.Pos
		}
		return true
	})
	return slices.DeleteFunc(page, func(e Entry) bool { return retried[e.Run.ID] > e.Pos }), err
}

func (r *Reader) openRuns(q *Query) (page []Entry, next string, err error) {
	var number, serial uint64
	if q.Cursor != "" {
		if _, err := fmt.Sscanf(q.Cursor, "o%d.%d", &number, &serial); err != nil {
			return nil, "", BadCursor()
		}
	}
	if !slices.ContainsFunc([]task.RunStatus{task.Queued, task.Running, task.Retrying, task.Skipped}, q.wants) {
		return nil, "", nil
	}
	filter := ledger.Filter{Owner: q.Owner, Open: true, Hidden: true, Backward: true}
	if number != 0 {
		filter.After = number + 1
	}
	for t := range r.state.Tasks(filter) {
		for _, run := range slices.Backward(t.Open) {
			if t.Internal || !q.wants(run.Status) || t.Number == number && run.Serial > serial {
				continue
			}
			if Full(page, q.Limit) {
				return page, fmt.Sprintf("o%d.%d", t.Number, run.Serial), nil
			}
			page = append(page, openEntry(t, run))
		}
	}
	return page, "", nil
}
