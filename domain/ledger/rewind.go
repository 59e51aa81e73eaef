package ledger

import (
	"cmp"
	"math"
	"slices"

	"github.com/belfry/belfry/domain/reason"
	"github.com/belfry/belfry/domain/task"
)

// timelineEntries bounds a timeline's gaps and its rewinds.
const timelineEntries = 8

// withoutShortest makes room in a list of spans.
func withoutShortest[T comparable](entries []T, span func(T) task.Span) []T {
	shortest := slices.MinFunc(entries, func(a, b T) int { return cmp.Compare(span(a).To-span(a).From, span(b).To-span(b).From) })
	return slices.DeleteFunc(entries, func(entry T) bool { return entry == shortest })
}

// passOver notes in an event that it moves a task past times that did not run.
// Should the clock turn out to be ahead, they are due again.
func (tx *Tx) passOver(t *task.Task, e *Event, gap task.Gap) {
	if gap.From > gap.To || !tx.leapt(gap.Span) || t.Internal || t.Traits().AfterFinish {
		return
	}
	e.Timeline = t.Timeline.Copy()
	gaps := slices.DeleteFunc(e.Timeline.Gaps, func(g task.Gap) bool { return !tx.leapt(g.Span) })
	if len(gaps) >= timelineEntries {
		gaps = withoutShortest(gaps, func(g task.Gap) task.Span { return g.Span })
	}
	gaps = append(gaps, gap)
	e.Timeline.Gaps = gaps
}

// stepOver moves a task past the times that it dealt with while the clock was ahead.
func (tx *Tx) stepOver(t *task.Task) *task.Task {
	for {
		done, ok := t.Timeline.DoneAt(t.Next)
		if !ok || t.Traits().Once || t.Traits().AfterFinish {
			return t
		}
		t = tx.emit(t, &Event{Type: Realigned, Clock: &Clock{Cursor: done.To, Next: tx.after(t, done.To)}})
	}
}

// realign brings a task back from a future that the clock has withdrawn. What
// really ran stays done. Realigning twice does nothing more.
func (tx *Tx) realign(t *task.Task) *task.Task {
	if !tx.Corrected || tx.Now >= tx.Jump.From || t.Deleted {
		return t
	}
	for _, r := range t.Open {
		t = tx.realignRun(t, r)
	}
	switch tr := t.Traits(); {
	case t.Internal && t.Next > tx.Now:
		return tx.emit(t, &Event{Type: Realigned, Clock: &Clock{Next: tx.Now}})
	case !tr.AfterFinish:
		return tx.rewind(t)
	}
	clock := Clock{Cursor: min(t.Cursor, tx.Now), Next: min(t.Next, cmp.Or(tx.after(t, tx.Now), t.Next))}
	if clock == (Clock{Cursor: t.Cursor, Next: t.Next}) {
		return t
	}
	return tx.emit(t, &Event{Type: Realigned, Clock: &clock})
}

func (tx *Tx) realignRun(t *task.Task, r *task.Run) *task.Task {
	if !r.Waiting() || r.Cancel != nil {
		return t
	}
	tr := t.Traits()
	moved := *r
	switch {
	case r.Fresh() && r.Trigger.Scheduled() && r.Last() > tx.Now && !t.Internal && !tr.AfterFinish:
		e := &Event{Run: r.Ended(task.Skipped, task.Because(reason.DueAgain)), Timeline: t.Timeline.Copy()}
		e.Timeline.Gaps = append(e.Timeline.Gaps, task.Gap{Span: r.Span()})
		return tx.finish(t, e)
	case r.Status == task.Retrying && r.Latest().Finished > tx.Now && r.NotBefore >= r.Latest().Finished:
		moved.NotBefore = tx.Now + r.NotBefore - r.Latest().Finished
	case r.Status == task.Queued && r.At > tx.Now && (!r.Fresh() || r.Trigger != task.Backfill):
		moved.NotBefore = tx.Now // it was asked for at once
	default:
		return t
	}
	if moved.NotBefore >= r.ReadyAt() || r.ReadyAt() <= tx.Now {
		return t
	}
	return tx.emit(t, &Event{Type: RunAmended, Run: &moved})
}

// rewind moves a task's cursor back to its first gap that has not really passed.
func (tx *Tx) rewind(t *task.Task) *task.Task {
	if t.Cursor <= tx.Now {
		return t
	}
	once, line := t.Traits().Once, t.Timeline.Copy()
	earliest := min(t.Created, t.Cursor)
	for _, rewind := range line.Rewinds {
		earliest = min(earliest, rewind.Cursor)
	}
	if !once && earliest > tx.Now && len(line.Rewinds) < timelineEntries {
		// It was made in the future, and owes nothing from before the earliest time that it has been at.
		line.Gaps = append(line.Gaps, task.Gap{Span: task.Span{From: tx.Now, To: earliest - 1}, Waived: true})
	}
	slices.SortFunc(line.Gaps, func(a, b task.Gap) int { return cmp.Compare(a.From, b.From) })
	first := slices.IndexFunc(line.Gaps, func(g task.Gap) bool { return g.To > tx.Now && (!once || g.Holds(t.Cursor)) })
	if first < 0 {
		return t
	}
	ahead := line.Gaps[first:]
	line.Gaps = slices.Clip(line.Gaps[:first])
	cursor := ahead[0].From - 1
	if ahead[0].Waived && ahead[0].From <= tx.Now {
		cursor = tx.Now
		line.Gaps = append(line.Gaps, task.Gap{Span: task.Span{From: ahead[0].From, To: cursor}, Waived: true})
	}
	line.Rewinds = append(line.Rewinds[max(len(line.Rewinds)+1-timelineEntries, 0):], task.Rewind{Head: t.Head(), Cursor: cursor})
	clock := &Clock{Next: t.Cursor} // a one-shot is due again at the time that it passed over
	if !once {
		line.Done = doneAfter(line.Done, ahead, t.Cursor, tx.Now)
		clock = &Clock{Cursor: cursor, Next: tx.after(t, cursor)}
	}
	return tx.stepOver(tx.emit(t, &Event{Type: Realigned, Clock: clock, Timeline: line}))
}

// doneAfter adds to the spans that are done all that lies between some gaps, and after them up to a cursor.
func doneAfter(done []task.Span, gaps []task.Gap, cursor, now task.Instant) []task.Span {
	done = slices.DeleteFunc(done, func(s task.Span) bool { return s.To < min(gaps[0].From, now) })
	end := task.Instant(math.MinInt64)
	for i, gap := range gaps {
		end = max(end, gap.To)
		between := task.Span{From: end + 1, To: cursor}
		if i+1 < len(gaps) {
			between.To = gaps[i+1].From - 1
		}
		if between.From <= between.To {
			done = append(done, between)
		}
	}
	slices.SortFunc(done, func(a, b task.Span) int { return cmp.Compare(a.From, b.From) })
	return slices.Compact(done)
}
