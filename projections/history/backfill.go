package history

import (
	"cmp"
	"context"
	"slices"

	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/task"
)

// maxRanges bounds the separate ranges of one backfill, each of which is an open run.
const maxRanges = task.MaxOpen / 2

// spans answers whether any of them holds an instant, for instants that only rise.
type spans []task.Span

func (s *spans) sort() {
	slices.SortFunc(*s, func(a, b task.Span) int { return cmp.Compare(a.From, b.From) })
}

func (s *spans) hold(at task.Instant) bool {
	for len(*s) > 0 && (*s)[0].To < at {
		*s = (*s)[1:]
	}
	return len(*s) > 0 && (*s)[0].From <= at
}

// fates is what is known of a task's due times in a span.
type fates struct {
	// taken succeeded, or are on their way. recorded have any outcome of the schedule's, and backfilled of a backfill's.
	taken, recorded, backfilled spans
	// expired, and asked for by a backfill, may have had an outcome that is no longer kept.
	expired task.Span
	asked   spans
}

func (r *Reader) fatesOf(ctx context.Context, t *task.Task, span task.Span) (*fates, error) {
	f := new(fates)
	note := func(run *task.Run, known *spans) {
		*known = append(*known, run.Span())
		if run.Status == task.Succeeded || run.Status.Unfinished() {
			f.taken = append(f.taken, run.Span())
		}
	}
	for _, run := range t.Open {
		if run.Trigger != task.Manual {
			note(run, &f.recorded)
		}
	}
	if t.Due() != 0 || t.Next != 0 && t.Traits().Once {
		f.taken = append(f.taken, task.Span{From: t.Next, To: span.To}) // the scheduler is yet to get to them
	}
	knownFrom, err := r.dueOutcomes(ctx, t, span, func(e Entry) { note(e.Run, &f.recorded) })
	if err != nil {
		return nil, err
	}
	f.expired = task.Span{From: t.Created, To: min(knownFrom, t.Cursor)}
	if t.Traits().Once {
		f.expired.From = span.From // it may have been made after its time
	}
	complete, err := r.backfillOutcomes(ctx, t, span, func(e Entry) bool {
		note(e.Run, &f.backfilled)
		return true
	})
	if err == nil && !complete {
		err = r.trail.Backfills(ctx, t, span.From, func(e *ledger.Event) bool {
			for _, run := range append(e.More, e.Run) {
				f.asked = append(f.asked, run.Span())
			}
			return true
		})
	}
	for _, list := range []*spans{&f.taken, &f.recorded, &f.backfilled, &f.asked} {
		list.sort()
	}
	return f, err
}

// Unsettled returns those of a schedule's times in a span that have neither
// succeeded nor are on their way to run, and counts the others. It refuses when
// the history no longer says which a time is.
func (r *Reader) Unsettled(ctx context.Context, t *task.Task, plan *schedule.Schedule, span task.Span) ([]ledger.Range, int64, error) {
	f, err := r.fatesOf(ctx, t, span)
	if err != nil {
		return nil, 0, err
	}
	var ranges []ledger.Range
	var leftOut int64
	joins := false
	for at := firstIn(plan, span.From, span.To); at != 0; at = firstIn(plan, at+1, span.To) {
		_, ranEarly := t.Timeline.DoneAt(at)
		switch {
		case f.taken.hold(at) || ranEarly && !f.recorded.hold(at):
			leftOut, joins = leftOut+1, false
		case f.expired.Holds(at) && !f.recorded.hold(at), f.asked.hold(at) && !f.backfilled.hold(at):
			return nil, 0, problem.New(problem.Conflict, "whether the run for %s succeeded is no longer known: it has passed the retention", at).
				At("from").Suggest(problem.BackfillAll, "")
		case joins:
			last := &ranges[len(ranges)-1]
			last.To, last.Count = at, last.Count+1
		case len(ranges) == maxRanges:
			return nil, 0, problem.Field("to", "the times that did not succeed lie in more than %d separate ranges", maxRanges).
				Try("end this backfill before %s, and send another for the rest", at)
		default:
			ranges, joins = append(ranges, ledger.Range{Span: task.Span{From: at, To: at}, Count: 1}), true
		}
	}
	return ranges, leftOut, nil
}

// Superseded returns the run that has taken over a finished run's due time, if
// it is on its way or has succeeded. Otherwise it returns nil.
func (r *Reader) Superseded(ctx context.Context, t *task.Task, ended Entry) (by *task.Run, err error) {
	if ended.Run.Trigger == task.Manual {
		return nil, nil
	}
	span := ended.Run.Span()
	for _, run := range t.Open {
		if run.Trigger != task.Manual && run.Status.Unfinished() && run.ID != ended.Run.ID && run.Span().Meets(span) {
			return run, nil
		}
	}
	// A backfill may have been asked to repeat an earlier success. The schedule never is,
	// and a pause records its skips only when it ends, after any backfill of them.
	counts := func(e Entry) bool { return e.Pos > ended.Pos || ended.Run.Trigger.Scheduled() }
	consider := func(e Entry) {
		if e.Run.Status == task.Succeeded && counts(e) {
			by = e.Run
		}
	}
	if _, err := r.dueOutcomes(ctx, t, span, consider); err != nil {
		return nil, err
	}
	_, err = r.backfillOutcomes(ctx, t, span, func(e Entry) bool {
		consider(e)
		return by == nil && counts(e)
	})
	return by, err
}
