package ledger

import (
	"slices"
	"time"

	"github.com/belfry/belfry/domain/reason"
	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/task"
)

// singleRuns is how many runs of a task wait one by one before further due
// times are gathered into a range.
const singleRuns = 100

// plan returns a task's schedule, or nil if it no longer loads.
func (tx *Tx) plan(t *task.Task) *schedule.Schedule {
	plan, _ := tx.ScheduleOf(t) // Fire reports the error, once
	return plan
}

// after is the due time that follows one that has been dealt with.
func (tx *Tx) after(t *task.Task, handled task.Instant) task.Instant {
	if t.Traits().Once {
		return 0
	}
	switch plan := tx.plan(t); {
	case plan == nil:
		return 0
	case plan.AfterFinish():
		return task.Found(plan.Following(tx.Now.Time()))
	default:
		return task.Found(plan.Next(handled.Time()))
	}
}

// Owed counts a task's due times from its next one up to a limit, and gives the last.
func (s *State) Owed(t *task.Task, limit task.Instant) (last task.Instant, count int64) {
	if t.Next == 0 || t.Next > limit || t.Spent() {
		return 0, 0
	}
	if tr := t.Traits(); !tr.Once && !tr.AfterFinish {
		if plan, err := s.ScheduleOf(t); err == nil {
			if more, end := plan.Span((t.Next + 1).Time(), limit.Time()); more > 0 {
				return task.At(end), more + 1
			}
		}
	}
	return t.Next, 1
}

// PastCount reports whether a task's count runs out before a time, if all its times until then run.
func (s *State) PastCount(t *task.Task, at task.Instant) bool {
	limit := t.Traits().Count
	if limit == 0 || at <= t.Cursor {
		return false
	}
	_, owed := s.Owed(t, at)
	return t.Spent() || owed > int64(limit-t.Used)
}

// forgo records one outcome for all of a task's due times up to limit. It
// returns nil if that was the end of a hidden task.
func (tx *Tx) forgo(t *task.Task, limit task.Instant, status task.RunStatus, why *task.Reason) *task.Task {
	for t != nil {
		t = tx.stepOver(t)
		last, count := tx.Owed(t, t.Timeline.Reach(t.Next, min(limit, tx.Now))) // after_finish would never get past a later one
		if count == 0 {
			break
		}
		r := t.NewRun(task.OnSchedule, t.Next, t.Next).Spanning(last, count).Ended(status, why)
		e := &Event{Run: r, Clock: &Clock{Cursor: last, Next: tx.after(t, last)}}
		if status == task.Missed {
			e.Troubles = troubles(t, task.TroubleMissed)
		}
		t = tx.finish(t, e)
	}
	return t
}

// forgoDue closes the books of a schedule before a change: whatever has come
// due and has no run is skipped, for the pause if there is one.
func (tx *Tx) forgoDue(t *task.Task, why *task.Reason) *task.Task {
	if t.Pause != nil {
		if t.Pause.Stopped {
			return t
		}
		why = t.Pause.Why()
	}
	return tx.forgo(t, tx.Now, task.Skipped, why)
}

// Fire turns the due times of a task whose Due has come into runs or recorded
// outcomes. With offer set, a run that can start at once is offered in the
// event that makes it, and returned.
func (tx *Tx) Fire(t *task.Task, offer bool) *task.Run {
	tr := t.Traits()
	if !tr.Once {
		if _, err := tx.ScheduleOf(t); err != nil {
			tx.emit(t, &Event{Type: TaskStopped, Origin: System("its schedule no longer loads: " + err.Error())})
			return nil
		}
	}
	t = tx.stepOver(t)
	if !t.DueBy(tx.Now) {
		return nil
	}
	clock := &Clock{Cursor: t.Next}
	if !tr.AfterFinish {
		clock.Next = tx.after(t, t.Next)
	}
	trigger, count := task.OnSchedule, int64(1)
	delay, behind := tx.delay(t, clock.Next)
	if behind {
		trigger = task.CaughtUp
	}
	if delay != nil || t.Next <= tx.SkipUntil {
		t = tx.catchUp(t, &tr, delay)
		if !t.DueBy(tx.Now) {
			return nil
		}
		clock.Cursor, count = tx.Owed(t, t.Timeline.Reach(t.Next, tx.Now))
		if !tr.AfterFinish {
			clock.Next = tx.after(t, clock.Cursor)
		}
	}

	// A one-shot and after_finish have no later time to make up for a skip, so they wait.
	if t.Busy() && trigger == task.OnSchedule && !tr.Once && !tr.AfterFinish {
		switch extra := slices.ContainsFunc(t.Open, func(r *task.Run) bool { return r.Status.Unfinished() && r.Trigger != task.OnSchedule }); {
		case tr.CatchUp == task.CatchUpAll && extra && tr.Overlap != task.OverlapAllow:
			trigger = task.CaughtUp
		case tr.Overlap == task.OverlapSkip:
			tx.skipOverlap(t, clock, count)
			return nil
		case tr.Overlap == task.OverlapReplace:
			t = tx.replace(t)
		}
	}
	if n := len(t.Open); n >= singleRuns || n > 0 && !tx.hasRoom(t.Owner, objectBytes) {
		if last := t.Open[n-1]; last.Fresh() && last.Trigger.Scheduled() && last.Cancel == nil && t.Continues(last) {
			tx.emit(t, &Event{Type: RunAmended, Run: last.Spanning(clock.Cursor, last.Times()+count), Clock: clock})
			return nil
		}
	}
	r := t.NewRun(trigger, t.Next, t.Next).Spanning(clock.Cursor, count)
	r.Delay = delay
	if offer && len(t.Open) == 0 && r.ReadyAt() <= tx.Now {
		tx.emit(t, &Event{Type: RunDue, Run: r, Clock: clock, Route: tr.Route()})
		return r
	}
	tx.emit(t, &Event{Type: RunQueued, Run: r, Clock: clock})
	return nil
}

// delay says why a due time is only being looked at now, or nil if it is on
// time. behind is set when times passed while nothing could start.
func (tx *Tx) delay(t *task.Task, following task.Instant) (why *task.Reason, behind bool) {
	late, tr := tx.Now.Sub(t.Next), t.Traits()
	switch {
	case tr.Once && t.Next < t.Updated && t.Updated <= tx.Now:
		if late < time.Second {
			return nil, false
		}
		return &task.Reason{Code: reason.SavedLate, At: t.Updated}, false
	case t.Next <= tx.Outage.To && tx.Outage.From != 0 && t.Updated <= tx.Outage.To && tx.Outage.To <= tx.Now:
		return &task.Reason{Code: reason.ServerDown, At: min(tx.Outage.From, t.Next), Until: tx.Outage.To}, true
	case following != 0 && following <= tx.Now, late >= task.LateAfter, tr.Window != 0 && late > max(tr.Window, time.Second):
		return tx.delayCause(t), true
	}
	return nil, false
}

// delayCause names what kept the running scheduler from a task's due time.
func (tx *Tx) delayCause(t *task.Task) *task.Reason {
	switch budget := tx.budgets[t.Owner]; {
	case t.Next <= tx.Jump.To:
		return &task.Reason{Code: reason.ClockJumped, At: tx.Jump.From, Until: tx.Jump.To}
	case t.Next <= tx.Stall.To:
		return &task.Reason{Code: tx.Stall.Code, At: tx.Stall.From, Until: tx.Stall.To}
	case budget != nil && t.Next <= budget.heldAt:
		return &task.Reason{Code: reason.OwnerLogBytes, Until: tx.Now}
	}
	return &task.Reason{Code: reason.Overloaded, Until: tx.Now}
}

// catchUp records the due times that the task's policy gives up.
func (tx *Tx) catchUp(t *task.Task, tr *task.Traits, delay *task.Reason) *task.Task {
	if t.Internal {
		return t // a notice is sent however late, also after a restore
	}
	if t.Updated <= tx.SkipUntil || !tr.Once {
		t = tx.forgo(t, tx.SkipUntil, task.Skipped, task.Because(reason.RestoreSkipped))
	}
	var limit task.Instant
	var policy reason.Code
	if tr.Window != 0 {
		limit, policy = tx.Now.Add(-tr.Window)-1, reason.CatchUpWindow
	}
	switch last, _ := tx.Owed(t, tx.Now); {
	case tr.CatchUp == task.CatchUpLatest && last > t.Next && last-1 > limit:
		limit, policy = last-1, reason.CatchUpLatest
	case tr.CatchUp == task.CatchUpNone && (!tr.Once || t.Next >= t.Updated) && tx.Now.Add(-task.LateAfter) > limit:
		limit, policy = tx.Now.Add(-task.LateAfter), reason.CatchUpNone
	}
	if policy == "" || delay == nil {
		return t
	}
	return tx.forgo(t, limit, task.Missed, &task.Reason{Code: policy, Cause: delay.Code, At: delay.At, Until: delay.Until})
}

// skipOverlap adds due times to the range that the same run has made the task skip, or starts one.
func (tx *Tx) skipOverlap(t *task.Task, clock *Clock, count int64) {
	e := &Event{Type: RunAmended, Clock: clock, Troubles: troubles(t, task.TroubleMissed)}
	why := overlapReason(t.Blocker())
	e.Run = t.NewRun(task.OnSchedule, t.Next, t.Next).Spanning(clock.Cursor, count).Ended(task.Skipped, why)
	for _, r := range t.Open {
		if r.Status == task.Skipped && *r.Reason == *why && t.Continues(r) {
			e.Run = r.Spanning(clock.Cursor, r.Times()+count)
		}
	}
	tx.emit(t, e)
}

func overlapReason(blocker *task.Run) *task.Reason {
	why := &task.Reason{Code: reason.OverlapRunning, Cause: reason.PreviousRun, At: blocker.At}
	switch blocker.Trigger {
	case task.Manual:
		why.Cause = reason.ManualRun
	case task.Backfill:
		why.Cause = reason.BackfillRun
	}
	if blocker.Status == task.Queued {
		why.Code = reason.OverlapQueued
	}
	return why
}

// replace tells the task's scheduled runs to stop. The new one waits until they have.
func (tx *Tx) replace(t *task.Task) *task.Task {
	for _, r := range t.Open {
		if r.Status.Unfinished() && r.Cancel == nil && (r.Trigger == task.OnSchedule || r.Status != task.Queued) {
			r = new(*r)
			r.Cancel = &task.Reason{Code: reason.Replaced, At: t.Next}
			t = tx.emit(t, &Event{Type: RunAmended, Run: r})
		}
	}
	return t
}

// Recheck moves a task's next due time if a correction of the clock, or the
// rules of this build, put it elsewhere.
func (tx *Tx) Recheck(t *task.Task) {
	const widestShift = 3 * time.Hour
	t = tx.realign(t)
	tr := t.Traits()
	counted := tr.Count > 0 && !tr.AfterFinish // an earlier release let count hide numbered days
	if t.Due() <= tx.Now || !tr.Zoned && !counted {
		return
	}
	plan := tx.plan(t)
	if plan == nil {
		return
	}
	handled := max(t.Cursor, t.Next.Add(-widestShift))
	why := "the rules of its time zone changed"
	if counted {
		handled, why = max(t.Cursor, min(handled, tx.Now)), "this release reads its schedule or its time zone differently"
	}
	if c := tx.Calendar(tr.Calendar); c != nil {
		handled = max(handled, min(c.Edited, t.Next-1)) // a withdrawn holiday brings back no time that had passed
	}
	next := task.Found(plan.Next(handled.Time()))
	if next != t.Next && next != 0 {
		tx.emit(t, &Event{Type: TaskRescheduled, Origin: System(why), Clock: &Clock{t.Cursor, next, plan.Memo()}})
	}
}
