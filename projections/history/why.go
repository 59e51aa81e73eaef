package history

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/projections/audit"
)

// The statuses of an Answer that has no run. With a run, it has the run's.
const (
	NotDue    = "not_due"
	Excluded  = "excluded"
	Scheduled = "scheduled"
	Expired   = "expired"
)

// Question asks what happened to a task between two instants, both included.
type Question struct {
	Task     *task.Task
	From, To task.Instant
	Now      task.Instant
	// Waits asks the writer what a run, or the task's due time, waits for.
	Waits func(ledger.Inspect) (*task.Reason, error)
}

func (q *Question) span() task.Span { return task.Span{From: q.From, To: q.To} }

// Answer is one sentence, and what it rests on.
type Answer struct {
	Status   string
	Sentence task.Explanation
	Run      *Entry
	Events   []ledger.Placed
}

// Why says what happened. The earliest due time in the window is the one that it speaks of.
func (r *Reader) Why(ctx context.Context, q Question) (a Answer, err error) {
	e, at, complete, err := r.firstDue(ctx, &q)
	if err == nil && e.Run == nil {
		e, at, err = r.firstExtra(ctx, &q)
	}
	switch {
	case err != nil:
		return a, err
	case e.Run != nil:
		a, err = r.explain(ctx, &q, e, at)
	default:
		at = q.To
		a, err = r.withoutRun(ctx, &q, complete)
	}
	if err != nil {
		return a, err
	}
	var later task.Explanation
	if e.Run == nil || e.Run.Status != task.Succeeded && e.Run.Trigger.Scheduled() {
		later, err = r.backfilled(ctx, &q)
		if err != nil {
			return a, err
		}
	}
	a.Sentence = task.Explainf("%v%v.", a.Sentence, later)
	edit, err := r.trail.At(ctx, q.Task, at)
	if err == nil {
		edit, err = r.trail.LastEdit(ctx, edit)
	}
	if edit.Event != nil {
		a.Events = slices.Insert(a.Events, 0, edit)
	}
	return a, err
}

// firstDue returns the run of the task's first due time in the window, and that
// time. complete is unset if records that could have held one have expired.
func (r *Reader) firstDue(ctx context.Context, q *Question) (first Entry, at task.Instant, complete bool, err error) {
	// The search widens, so that a day of a task that runs every second is not read whole.
	for width := task.Instant(0).Add(time.Minute); ; width *= 16 {
		part := task.Span{From: q.From, To: min(q.From+width, q.To)}
		var entries []Entry
		for _, run := range q.Task.Open {
			if run.Trigger.Scheduled() && run.Span().Meets(part) {
				entries = append(entries, openEntry(q.Task, run))
			}
		}
		knownFrom, err := r.dueOutcomes(ctx, q.Task, part, func(e Entry) { entries = append(entries, e) })
		if err == nil {
			first, at, err = r.earliest(ctx, q, entries)
		}
		if err != nil || first.Run != nil || part.To == q.To {
			return first, at, knownFrom == allKnown, err
		}
	}
}

// firstExtra returns the first manual run in the window, or unfinished backfill of a time in it.
func (r *Reader) firstExtra(ctx context.Context, q *Question) (Entry, task.Instant, error) {
	var entries []Entry
	for _, run := range q.Task.Open {
		if run.Trigger == task.Backfill && run.Span().Meets(q.span()) {
			entries = append(entries, openEntry(q.Task, run))
		}
	}
	var manual *task.Run
	err := r.trail.Each(ctx, q.Task, 0, q.From, func(p ledger.Placed) bool {
		if run := p.Event.Run; run != nil && run.Trigger == task.Manual && q.span().Holds(run.At) {
			manual = run
		}
		return manual == nil && p.Event.Time <= q.To
	})
	if err == nil && manual != nil {
		var e Entry
		e, err = r.Run(ctx, manual.ID)
		if e.Run != nil {
			entries = append(entries, e)
		}
	}
	if err != nil {
		return Entry{}, 0, err
	}
	return r.earliest(ctx, q, entries)
}

func (r *Reader) earliest(ctx context.Context, q *Question, entries []Entry) (Entry, task.Instant, error) {
	slices.SortStableFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Run.At, b.Run.At) })
	for _, e := range entries {
		if at, err := r.dueIn(ctx, q, e.Run); at != 0 || err != nil {
			return e, at, err
		}
	}
	return Entry{}, 0, nil
}

// dueIn returns the run's first due time in the window, or zero. A range's are
// worked out from the schedule and the calendar that the task had then.
func (r *Reader) dueIn(ctx context.Context, q *Question, run *task.Run) (task.Instant, error) {
	if run.At >= q.From {
		return run.At, nil
	}
	end := min(q.To, run.Last())
	asOf, load := end, ledger.LoadSchedule
	if run.Trigger == task.Backfill {
		asOf, load = task.TimeIn(run.ID).Add(time.Millisecond), ledger.LoadPastSchedule
	}
	then, days, err := r.taskAt(ctx, q.Task, asOf)
	if err != nil {
		return 0, err
	}
	if then != nil {
		if plan, err := load(then, days); err == nil {
			return firstIn(plan, q.From, end), nil
		}
	}
	return q.From, nil // the audit retention has dropped that version
}

// taskAt returns a task and its calendar as they were at a time. The task is nil if either is no longer kept.
func (r *Reader) taskAt(ctx context.Context, t *task.Task, at task.Instant) (then *task.Task, days *schedule.Calendar, err error) {
	change, err := r.trail.At(ctx, t, at)
	switch {
	case err != nil:
		return nil, nil, err
	case change.Pos == t.Change:
		then = t
	default:
		then, err = r.trail.TaskAfter(ctx, change)
	}
	if then == nil || err != nil || then.Traits().Calendar == "" {
		return then, nil, err
	}
	days, err = audit.CalendarAt(ctx, r.log, r.state, then.Traits().Calendar, at)
	if days == nil {
		return nil, nil, err
	}
	return then, days, err
}

func firstIn(plan *schedule.Schedule, from, to task.Instant) task.Instant {
	if at := task.Found(plan.Next((from - 1).Time())); at <= to {
		return at
	}
	return 0
}

// explain speaks of a run. The sentence lacks its full stop.
func (r *Reader) explain(ctx context.Context, q *Question, e Entry, at task.Instant) (a Answer, err error) {
	a = Answer{Status: string(e.Run.Status), Run: &e}
	var waits *task.Reason
	if e.Run.Waiting() {
		if waits, err = q.Waits(ledger.Inspect{Run: e.Run.ID}); err != nil {
			return a, err
		}
	}
	a.Sentence = sentence(e, at, waits)
	for _, pos := range append(recordsOf(e.Run), e.Pos) {
		event, err := r.event(ctx, pos)
		if err != nil {
			return a, err
		} else if event != nil {
			a.Events = append(a.Events, ledger.Placed{Pos: pos, Event: event})
		}
	}
	return a, nil
}

// shownAttempts bounds an answer: each attempt's event holds all before it.
const shownAttempts = 10

func recordsOf(run *task.Run) (places []task.Pos) {
	for _, a := range run.Attempts[max(len(run.Attempts)-shownAttempts, 0):] {
		places = append(places, a.Record)
	}
	return places
}

// backfilled returns a clause on the latest backfill that covered the window, if there is one.
func (r *Reader) backfilled(ctx context.Context, q *Question) (clause task.Explanation, err error) {
	var failed error
	err = r.trail.Backfills(ctx, q.Task, q.From, func(e *ledger.Event) bool {
		var asked []Entry
		for _, run := range append(e.More, e.Run) {
			if run.Span().Meets(q.span()) {
				asked = append(asked, Entry{Run: run})
			}
		}
		var at task.Instant
		_, at, failed = r.earliest(ctx, q, asked)
		if at != 0 {
			clause = task.Explainf("; %v backfilled that time at %v", e.Actor, e.Time)
		}
		return at == 0 && failed == nil
	})
	err = cmp.Or(err, failed)
	if clause.Reason == "" || err != nil {
		return clause, err
	}
	var status task.RunStatus
	for _, run := range q.Task.Open {
		if run.Trigger == task.Backfill && run.Span().Meets(q.span()) {
			status = run.Status
		}
	}
	if status == "" {
		_, err = r.backfillOutcomes(ctx, q.Task, q.span(), func(e Entry) bool {
			status = e.Run.Status
			return false
		})
	}
	if status != "" {
		clause = task.Explainf("%v, and that run's status is %v", clause, status)
	}
	return clause, err
}
