package history

import (
	"cmp"
	"context"

	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/reason"
	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/task"
)

func say(status, format string, args ...any) (Answer, error) {
	return Answer{Status: status, Sentence: task.Explainf(format, args...)}, nil
}

// withoutRun explains a window in which the task has no run. The sentence lacks its full stop.
func (r *Reader) withoutRun(ctx context.Context, q *Question, complete bool) (Answer, error) {
	t := q.Task
	switch {
	case t.Next != 0 && q.span().Holds(t.Next) && !t.Spent() && (t.Pause == nil || !t.Pause.Stopped || t.Traits().Once):
		return r.owed(q, t.Next)
	case q.To < t.Created:
		return say(NotDue, "It was not due at %v: the task was only created at %v", q.From, t.Created)
	}
	// An edit of the calendar late in a window must not change what is said of its start.
	then, days, err := r.taskAt(ctx, t, max(q.From, t.Created))
	if err == nil && (then == nil || !speaksOf(then, days, q)) {
		then, days, err = r.taskAt(ctx, t, q.To)
	}
	switch {
	case err != nil:
		return Answer{}, err
	case then == nil:
		return say(Expired, "What happened at %v is no longer known: the task's changes from then have passed the audit retention", q.From)
	case then.Pause != nil && then.Pause.Stopped:
		return say(NotDue, "It was not due at %v: %v", q.From, then.Pause.Why())
	}
	plan, err := ledger.LoadSchedule(then, days)
	if err != nil {
		return say(Expired, "No run is recorded for %v, and the schedule of that time cannot be worked out: %v", q.From, err)
	}
	due := firstIn(plan, max(q.From, t.Created), q.To)
	if plan.AfterFinish() {
		due = 0 // its times follow from its runs, not from a rule
	}
	first, excluded := plan.Excluded(q.From.Time(), q.To.Time())
	_, ranEarly := t.Timeline.DoneAt(due)
	switch {
	case due == 0 && excluded && first.MovedTo.IsZero():
		return say(Excluded, "It was not due at %v: %v", task.At(first.At), first.Why)
	case due == 0 && excluded:
		return say(Excluded, "It was not due at %v: %v to %v", task.At(first.At), first.Why, task.At(first.MovedTo))
	case due != 0 && t.Spent() && due > t.Cursor:
		return say(NotDue, "It was not due at %v: the schedule's count of %v runs was used up", due, t.Traits().Count)
	case due != 0 && ranEarly && complete:
		return say(NotDue, "It is not due at %v: that time was dealt with while the clock was ahead", due)
	case due != 0 && t.Next != 0 && due >= t.Next:
		return r.owed(q, due)
	case !complete && (due != 0 || plan.AfterFinish()):
		return say(Expired, "What happened at %v is no longer known: runs from then have passed the retention", q.From)
	case due != 0:
		return say(NotDue, "It was not due at %v under the schedule, count and calendar that it had then", q.From)
	}
	if next, ok := plan.Next(q.To.Time()); ok && !plan.AfterFinish() {
		return say(NotDue, "It was not due at %v; the schedule's next time after that is %v", q.From, task.At(next))
	}
	return say(NotDue, "It was not due at %v", q.From)
}

// speaksOf reports whether a version of a task excluded a time in the window that has passed.
func speaksOf(then *task.Task, days *schedule.Calendar, q *Question) bool {
	plan, err := ledger.LoadSchedule(then, days)
	if err != nil || firstIn(plan, q.From, q.To) != 0 {
		return false
	}
	first, excluded := plan.Excluded(q.From.Time(), q.To.Time())
	return excluded && task.At(first.At) <= q.Now
}

// owed explains a due time that the scheduler has not dealt with yet.
func (r *Reader) owed(q *Question, due task.Instant) (Answer, error) {
	switch t := q.Task; {
	case t.Pause != nil && t.Traits().Once:
		return say(Scheduled, "The run due at %v waits until the task is resumed: %v", due, t.Pause.Why())
	case t.Pause != nil && due > q.Now:
		return say(Scheduled, "It is due at %v, but will not run unless it is resumed: %v", due, t.Pause.Why())
	case t.Pause != nil:
		return say(string(task.Skipped), "The run due at %v was skipped: %v", due, t.Pause.Why())
	case due > q.Now && r.state.PastCount(t, due):
		return say(NotDue, "It will not be due at %v, unless earlier times are skipped: the schedule's count of %v runs ends before then",
			due, t.Traits().Count)
	case due > q.Now:
		return say(Scheduled, "It is due at %v, which has not come yet", due)
	}
	waits, err := q.Waits(ledger.Inspect{Task: q.Task.ID})
	if err != nil {
		return Answer{}, err
	}
	return say(string(task.Queued), "The run due at %v is waiting: %v", due, cmp.Or(waits, task.Because(reason.Pending)))
}
