package history

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/belfry/belfry/domain/task"
)

// allKnown is what a search reports when nothing that it looked for has expired.
const allKnown = task.Instant(math.MinInt64)

// dueOutcomes visits the finished runs of a task's own due times that meet a
// span, later records first. Those recorded before knownFrom may have expired.
func (r *Reader) dueOutcomes(ctx context.Context, t *task.Task, span task.Span, visit func(Entry)) (knownFrom task.Instant, err error) {
	// Due times rise with the records, except across a rewind, so each part between two is searched by itself.
	rewinds := append([]task.Rewind{{}}, t.Timeline.Copy().Rewinds...)
	head, standsUntil := t.Head(), task.Instant(math.MaxInt64)
	knownFrom = allKnown
	for _, rewind := range slices.Backward(rewinds) {
		known, err := r.duePart(ctx, t, head, rewind.Head, span, func(e Entry) {
			if e.links.Gap && e.Run.Last() > standsUntil && !e.Run.Reopened {
				e.Run = e.Run.Spanning(standsUntil, e.Run.Count) // the rewind withdrew the rest
				if e.Run.At > standsUntil {
					return
				}
			}
			if e.Run.Span().Meets(span) {
				visit(e)
			}
		})
		if err != nil {
			return 0, err
		}
		knownFrom, head, standsUntil = max(knownFrom, known), rewind.Head, min(standsUntil, rewind.Cursor)
	}
	return knownFrom, nil
}

// duePart does the work of dueOutcomes for the records from head back to, but without, end.
func (r *Reader) duePart(ctx context.Context, t *task.Task, head, end task.Pos, span task.Span, visit func(Entry)) (task.Instant, error) {
	pos, err := r.seek(ctx, t, head, func(e Entry) bool { return e.Pos > end && e.links.Floor > span.To })
	knownFrom := task.Instant(math.MaxInt64)
	for pos > end && err == nil {
		var e Entry
		e, err = r.record(ctx, t, pos)
		if e.Run == nil {
			return knownFrom, err
		}
		// Straight after a rewind, runs from the withdrawn future end with times before their own.
		if e.Recorded < span.From && e.Run.Last() <= e.Recorded {
			break
		}
		knownFrom, pos = e.Recorded, cmp.Or(e.links.Scheduled, e.links.Prev)
		if !e.Run.Trigger.Scheduled() || !e.Run.Span().Meets(span) || t.Run(e.Run.Serial) != nil {
			continue
		}
		if latest := t.Reopened[e.Run.Serial]; latest != 0 {
			e, err = r.record(ctx, t, latest)
		}
		if e.Run != nil {
			visit(e)
		}
	}
	return allKnown, err
}

// backfillOutcomes visits the finished runs of backfills that meet a span, newest
// first, until visit returns false. complete is unset if some may have expired.
func (r *Reader) backfillOutcomes(ctx context.Context, t *task.Task, span task.Span, visit func(Entry) bool) (complete bool, err error) {
	for pos := cmp.Or(t.Backfilled, t.Head()); pos != 0; {
		e, err := r.record(ctx, t, pos)
		if e.Run == nil {
			return false, err
		}
		current := t.Run(e.Run.Serial) == nil && cmp.Or(t.Reopened[e.Run.Serial], pos) == pos
		if e.Recorded < span.From || current && e.Run.Trigger == task.Backfill && e.Run.Span().Meets(span) && !visit(e) {
			break
		}
		pos = e.links.Backfill
		if e.format < 3 {
			pos = e.links.Prev
		}
	}
	return true, nil
}
