package ledger

import (
	"reflect"
	"slices"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/task"
)

func init() { register(new(SaveCalendar), new(DeleteCalendar)) }

// Calendar is a named set of days off.
type Calendar struct {
	Name string
	Days *schedule.Calendar
	// Saved tells one version from the next.
	Saved task.Pos
	// Before is the version that the edit at Edited replaced, or nil.
	Before *schedule.Calendar
	Edited task.Instant
}

// CalendarRef names a calendar.
func CalendarRef(name string) Ref { return Ref{Kind: "calendar", Name: name} }

// SaveCalendar replaces a calendar, and reschedules the tasks that use it.
type SaveCalendar SavedCalendar

// Target implements Command.
func (c *SaveCalendar) Target() Target {
	return Target{Needs: account.Administer, Ref: CalendarRef(c.Name)}
}

func (c *SaveCalendar) decide(tx *Tx, req *Request) Outcome {
	days, err := schedule.NewCalendar(c.Spec)
	if err != nil {
		return refused(err)
	}
	if old := tx.Calendar(c.Name); old != nil && reflect.DeepEqual(old.Days.Spec(), days.Spec()) {
		return tx.same(req)
	}
	o := tx.change(req, nil, &Event{Type: CalendarSaved, Calendar: &SavedCalendar{c.Name, days.Spec()}})
	tx.Rebase(tx.Calendar(c.Name))
	return o
}

// DeleteCalendar deletes a calendar.
type DeleteCalendar struct{ Name string }

// Target implements Command.
func (c *DeleteCalendar) Target() Target {
	return Target{Needs: account.Administer, Ref: CalendarRef(c.Name), Frees: true}
}

func (c *DeleteCalendar) decide(tx *Tx, req *Request) Outcome {
	return tx.remove(req, &Event{Type: CalendarDeleted, Calendar: &SavedCalendar{Name: c.Name}}, tx.Tasks(Filter{Calendar: c.Name}))
}

// Rebase moves the tasks that have not yet followed a calendar's latest edit.
// A new writer calls it again, in case a crash came halfway.
func (tx *Tx) Rebase(c *Calendar) {
	if c.Before == nil {
		return
	}
	for _, t := range slices.Collect(tx.Tasks(Filter{Calendar: c.Name})) {
		tx.GuardTask(t.Number, func() { tx.rebase(t, c) })
	}
}

func (tx *Tx) rebase(t *task.Task, c *Calendar) {
	once := t.Traits().Once
	if t.Latest() > c.Saved || once && t.Cursor != 0 {
		return
	}
	old, err := LoadSchedule(t, c.Before)
	if err != nil {
		return // Fire stops a task whose schedule does not load
	}
	clock := Clock{Cursor: c.Edited}
	if t.Next != 0 {
		clock.Cursor = min(clock.Cursor, t.Next-1)
	}
	clock.Cursor = max(clock.Cursor, t.Cursor) // the clock may have been set back over times that ran
	plan := old.Rebase(c.Days, clock.Cursor.Time(), c.Edited.Time())
	clock.Next, clock.Memo = task.Found(plan.Next(clock.Cursor.Time())), plan.Memo()
	switch {
	case plan.AfterFinish():
		return // its next time is fixed by its last run; later ones follow the new days
	case once:
		clock.Cursor = 0 // a one-shot's cursor says that it has fired
	}
	if clock.Next != t.Next || clock.Memo != old.Memo() {
		tx.emit(t, &Event{Type: TaskRescheduled, Origin: System("the calendar " + c.Name + " changed"), Clock: &clock})
	}
}
