package history

import (
	"context"
	"fmt"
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

// backfillSearch bounds how many records are read in search of a backfill's run.
const backfillSearch = 2000

// Question asks what happened to a task between two instants, both included.
type Question struct {
	Task     *task.Task
	From, To task.Instant
	Now      task.Instant
	// Waits asks the writer what a waiting run waits for.
	Waits func(*task.Run) (string, error)
}

// Answer is one sentence, and what it rests on.
type Answer struct {
	Status, Sentence string
	Run              *Entry
	Events           []ledger.Placed
}

// Why says what happened. The earliest due time in the window is the one that it speaks of.
func (r *Reader) Why(ctx context.Context, q Question) (a Answer, err error) {
	changes, err := audit.Trail(ctx, r.log, q.Task.Change)
	if err != nil {
		return a, err
	}
	entries, complete, err := r.covering(ctx, &q)
	if err != nil {
		return a, err
	}
	for _, e := range entries {
		if at := r.dueIn(e.Run, changes, &q); at != 0 {
			return r.explain(ctx, &q, e, at, changes)
		}
	}
	a = r.withoutRun(&q, changes, complete)
	if later, err := r.backfilled(ctx, &q, changes); err != nil {
		return a, err
	} else if later != "" {
		a.Sentence += later
	}
	a.Sentence += "."
	return a, nil
}

// covering returns the runs whose time or range meets the window, scheduled ones
// first. complete is unset if records that could have met it have expired.
func (r *Reader) covering(ctx context.Context, q *Question) (entries []Entry, complete bool, err error) {
	t := q.Task
	meets := func(run *task.Run) bool { return run.At <= q.To && run.Last() >= q.From }
	for _, run := range t.Open {
		if meets(run) {
			entries = append(entries, openEntry(t, run))
		}
	}
	pos, err := r.seek(ctx, t, func(links *ledger.Record) bool { return links.Floor > q.To })
	for complete = true; pos != 0 && err == nil; {
		var e Entry
		if e, err = r.record(ctx, t, pos); e.Run == nil || e.Recorded < q.From {
			complete = e.Run != nil
			break
		}
		if pos = e.links.Prev; !meets(e.Run) || t.Run(e.Run.Serial) != nil {
			continue
		}
		if latest := t.Reopened[e.Run.Serial]; latest != 0 {
			e, err = r.record(ctx, t, latest)
		}
		if e.Run != nil {
			entries = append(entries, e)
		}
	}
	slices.SortStableFunc(entries, func(a, b Entry) int {
		if a.Run.Trigger.Scheduled() != b.Run.Trigger.Scheduled() {
			if a.Run.Trigger.Scheduled() {
				return -1
			}
			return 1
		}
		return int(a.Run.At - b.Run.At)
	})
	return entries, complete, err
}

// dueIn returns the run's first due time in the window. A range's are worked out
// from the schedule that the task had then.
func (r *Reader) dueIn(run *task.Run, changes []ledger.Placed, q *Question) task.Instant {
	if run.At >= q.From {
		return run.At
	}
	then := audit.Fold(changes, func(p ledger.Placed) bool { return p.Event.Saved == nil || p.Event.Saved.Version <= run.Version })
	if then == nil {
		return q.From // the audit retention has dropped that version
	}
	load := r.state.ScheduleOf
	if run.Trigger == task.Backfill {
		load = r.state.PastScheduleOf
	}
	if plan, err := load(then); err == nil {
		return firstIn(plan, q.From, min(q.To, run.Last()))
	}
	return q.From
}

func firstIn(plan *schedule.Schedule, from, to task.Instant) task.Instant {
	if at := task.Found(plan.Next((from - 1).Time())); at <= to {
		return at
	}
	return 0
}

func (r *Reader) explain(ctx context.Context, q *Question, e Entry, at task.Instant, changes []ledger.Placed) (a Answer, err error) {
	a = Answer{Status: string(e.Run.Status), Run: &e}
	var waits string
	if e.Run.Waiting() {
		if waits, err = q.Waits(e.Run); err != nil {
			return a, err
		}
	}
	a.Sentence = sentence(e, at, waits)
	if e.Run.Status != task.Succeeded && e.Run.Trigger.Scheduled() {
		later, err := r.backfilled(ctx, q, changes)
		if a.Sentence += later; err != nil {
			return a, err
		}
	}
	a.Sentence += "."
	a.Events = lastChange(changes, at)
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

func recordsOf(run *task.Run) (places []task.Pos) {
	for _, a := range run.Attempts {
		places = append(places, a.Record)
	}
	return places
}

func lastChange(changes []ledger.Placed, at task.Instant) []ledger.Placed {
	for _, p := range slices.Backward(changes) {
		if p.Event.Time <= at && p.Event.Run == nil {
			return []ledger.Placed{p}
		}
	}
	return nil
}

// backfilled returns a clause on a backfill that covered the window, or "".
func (r *Reader) backfilled(ctx context.Context, q *Question, changes []ledger.Placed) (string, error) {
	for _, p := range slices.Backward(changes) {
		asked := p.Event.Run
		if p.Event.Type != ledger.RunRequested || asked.Trigger != task.Backfill || asked.At > q.To || asked.Last() < q.From || r.dueIn(asked, changes, q) == 0 {
			continue
		}
		clause, read := fmt.Sprintf("; %s backfilled that time at %s", p.Event.Actor, p.Event.Time), 0
		err := r.TaskRuns(ctx, q.Task, q.Task.Issued, func(e Entry) bool {
			if run := e.Run; run.Trigger == task.Backfill && run.At <= q.To && run.Last() >= q.From {
				clause += fmt.Sprintf(", and that run's status is %s", run.Status)
				return false
			}
			read++
			return read < backfillSearch && e.Run.Serial > asked.Serial
		})
		return clause, err
	}
	return "", nil
}

// withoutRun explains a window in which the task has no run. The sentence lacks its full stop.
func (r *Reader) withoutRun(q *Question, changes []ledger.Placed, complete bool) Answer {
	t := q.Task
	then := audit.Fold(changes, func(p ledger.Placed) bool { return p.Event.Time <= q.To })
	say := func(status, format string, args ...any) Answer {
		return Answer{Status: status, Sentence: fmt.Sprintf(format, args...), Events: lastChange(changes, q.To)}
	}
	switch {
	case t.Next != 0 && q.From <= t.Next && t.Next <= q.To && !t.Spent() && (t.Pause == nil || !t.Pause.Stopped || t.Traits().Once):
		return r.owed(q, t.Next, say)
	case q.To < t.Created:
		return say(NotDue, "It was not due at %s: the task was only created at %s", q.From, t.Created)
	case then == nil:
		return say(Expired, "What happened at %s is no longer known: the task's changes from then have passed the audit retention", q.From)
	case then.Pause != nil && then.Pause.Stopped:
		return say(NotDue, "It was not due at %s: %s", q.From, ledger.PauseReason(then.Pause))
	}
	plan, err := r.state.ScheduleOf(then)
	if err != nil {
		return say(Expired, "No run is recorded for %s, and the schedule of that time cannot be worked out: %v", q.From, err)
	}
	due := firstIn(plan, max(q.From, t.Created), q.To)
	if plan.AfterFinish() {
		due = 0 // its times follow from its runs, not from a rule
	}
	if at, why, ok := plan.Excluded(q.From.Time(), q.To.Time()); ok && due == 0 {
		return say(Excluded, "It was not due at %s: %s", task.At(at), why)
	}
	switch {
	case due != 0 && t.Spent() && due > t.Cursor:
		return say(NotDue, "It was not due at %s: the schedule's count of %d runs was used up", due, t.Traits().Count)
	case due != 0 && t.Next != 0 && due >= t.Next:
		return r.owed(q, due, say)
	case !complete && (due != 0 || plan.AfterFinish()):
		return say(Expired, "What happened at %s is no longer known: runs from then have passed the retention", q.From)
	case due != 0:
		return say(NotDue, "It was not due at %s under the schedule, count and calendar that it had then", q.From)
	}
	a := say(NotDue, "It was not due at %s", q.From)
	if next, ok := plan.Next(q.To.Time()); ok && !plan.AfterFinish() {
		a.Sentence += "; the schedule's next time after that is " + next.Format(time.RFC3339)
	}
	return a
}

// owed explains a due time that the scheduler has not dealt with yet.
func (r *Reader) owed(q *Question, due task.Instant, say func(status, format string, args ...any) Answer) Answer {
	switch t := q.Task; {
	case t.Pause != nil && t.Traits().Once:
		return say(Scheduled, "The run due at %s waits until the task is resumed: %s", due, ledger.PauseReason(t.Pause))
	case t.Pause != nil && due > q.Now:
		return say(Scheduled, "It is due at %s, but will not run unless it is resumed: %s", due, ledger.PauseReason(t.Pause))
	case t.Pause != nil:
		return say(string(task.Skipped), "The run due at %s was skipped: %s", due, ledger.PauseReason(t.Pause))
	case due > q.Now && r.state.PastCount(t, due):
		return say(NotDue, "It will not be due at %s, unless earlier times are skipped: the schedule's count of %d runs ends before then", due, t.Traits().Count)
	case due > q.Now:
		return say(Scheduled, "It is due at %s, which has not come yet", due)
	case r.state.Restored:
		return say(string(task.Queued), "The run due at %s is waiting: the server was restored from a backup, and starts nothing until an admin releases it", due)
	}
	return say(string(task.Queued), "The run due at %s is waiting: the scheduler has not got to it yet", due)
}
