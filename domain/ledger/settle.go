package ledger

import (
	"cmp"

	"github.com/belfry/belfry/domain/reason"
	"github.com/belfry/belfry/domain/task"
)

// Settle records what follows from the task's state: runs that a change has
// overtaken end, a failure pauses the task, a late run is reported. Settling
// twice does nothing more. It returns nil if the task is gone.
func (tx *Tx) Settle(t *task.Task) *task.Task {
	t = tx.realign(t) // first, so that nothing below gives up a time that is yet to come
	if t.Halt != "" && !t.Deleted {
		e := &Event{Type: TaskPaused, Origin: System("a run failed, and on_failure is " + string(t.Halt))}
		if t.Halt == task.FailureStop {
			e.Type = TaskStopped
		}
		t = tx.emit(t, e)
	}
	for _, r := range t.Open {
		if status, why := tx.overtaken(t, r); status != "" {
			t = tx.finish(t, &Event{Run: r.Ended(status, why)})
		} else if at := LateAt(t, r); at != 0 && at <= tx.Now {
			r = new(*r)
			r.Late = true
			t = tx.emit(t, &Event{Type: RunAmended, Run: r, Troubles: troubles(t, task.TroubleLate)})
		}
	}
	if t == nil {
		return nil
	}
	t = tx.stepOver(t)
	for _, r := range t.Open {
		if r.Status == task.Skipped && (!t.Busy() || t.Due() == 0 || !t.Continues(r)) {
			t = tx.finish(t, &Event{Run: r})
		}
	}
	return t
}

// LateAt is when a run's lateness is to be reported, or zero.
func LateAt(t *task.Task, r *task.Run) task.Instant {
	if !r.Fresh() || r.Late || !r.Trigger.Scheduled() || t.Held(r) {
		return 0
	}
	if tr := t.Traits(); !tr.Notifies(task.TroubleLate) {
		return 0
	}
	return r.ReadyAt().Add(task.LateAfter)
}

// overtaken gives the outcome of a waiting run that must never start.
func (tx *Tx) overtaken(t *task.Task, r *task.Run) (task.RunStatus, *task.Reason) {
	scheduled := r.Fresh() && r.Trigger.Scheduled()
	switch {
	case !r.Waiting():
	case r.Cancel != nil:
		return task.Cancelled, r.Cancel
	case t.Deleted:
		return task.Cancelled, task.Because(reason.TaskDeleted)
	case tx.SkipUntil != 0 && task.TimeIn(r.ID) < tx.SkipUntil && t.Updated <= tx.SkipUntil && !r.Reopened && !t.Internal:
		return task.Skipped, task.Because(reason.RestoreSkipped)
	case scheduled && t.Pause != nil && !t.Traits().Once:
		return task.Skipped, t.Pause.Why()
	case r.Version < t.ScheduleVersion && (scheduled || r.Count > 1):
		return task.Skipped, task.Because(reason.ScheduleEdited)
	case scheduled && t.Spent():
		return task.Skipped, task.Because(reason.CountUsedUp)
	}
	return "", nil
}

// finish emits a run's outcome, linked into the history.
func (tx *Tx) finish(t *task.Task, e *Event) *task.Task {
	r, tr := e.Run, t.Traits()
	if tr.AfterFinish && e.Clock == nil && t.Next == 0 && r.Trigger.Scheduled() && !r.Reopened && r.Version >= t.ScheduleVersion {
		e.Clock = &Clock{Cursor: t.Cursor, Next: tx.after(t, t.Cursor)}
	}
	// The times that were skipped after a restore may have run in the history that was lost.
	if e.Timeline == nil && len(r.Attempts) == 0 && r.Trigger.Scheduled() && !r.Reopened && !r.Reason.Is(reason.RestoreSkipped) {
		tx.passOver(t, e, task.Gap{Span: r.Span(), Waived: r.Status != task.Missed})
	}
	record := &Record{Ordinal: t.Records + 1, Prev: t.Head(), Low: max(t.Issued, r.Serial) + 1, Internal: t.Internal}
	record.Skip, record.Gap = skipOf(t.Trail, t.Records), e.Timeline != nil
	record.Scheduled, record.Backfill = t.Scheduled, cmp.Or(t.Backfilled, t.Head())
	if !tr.Once {
		record.Floor = t.Cursor + 1
		if e.Clock != nil {
			record.Floor = e.Clock.Cursor + 1
		}
	}
	for _, open := range t.Open {
		if open.Serial != r.Serial && !open.Reopened {
			record.Low = min(record.Low, open.Serial)
			if open.Trigger.Scheduled() {
				record.Floor = min(record.Floor, open.At)
			}
		}
	}
	if !t.Internal {
		i := r.Status.Outcome()
		record.Like, record.OwnLike = tx.All.Heads[i], tx.Tally(t.Owner).Heads[i]
	}
	if r.Status.Failure() {
		e.Troubles = append(e.Troubles, troubles(t, task.TroubleFailed)...)
		if tr.OnFailure != task.FailureContinue && t.Pause == nil {
			record.Halt = tr.OnFailure
		}
	}
	e.Type, e.Record = RunFinished, record
	return tx.emit(t, e)
}
