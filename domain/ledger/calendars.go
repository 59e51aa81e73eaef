package ledger

import (
	"reflect"
	"slices"

	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/task"
)

func (tx *Tx) calendar(c *Command) Outcome {
	name := c.Calendar.Name
	old := tx.Calendar(name)
	if c.Delete {
		if old == nil {
			return refused(Missing("calendar", name))
		}
		if err := tx.inUse("the calendar "+name, Filter{Calendar: name}, nil); err != nil {
			return refused(err)
		}
		return tx.change(c, nil, &Event{Type: CalendarDeleted, Calendar: &SavedCalendar{Name: name}})
	}
	days, err := schedule.NewCalendar(c.Calendar.Spec)
	if err != nil {
		return refused(err)
	}
	if old != nil && reflect.DeepEqual(old.Days.Spec(), days.Spec()) {
		return Outcome{}
	}
	o := tx.change(c, nil, &Event{Type: CalendarSaved, Calendar: &SavedCalendar{name, days.Spec()}})
	o.Created = old == nil
	tx.Rebase(tx.Calendar(name))
	return o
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
	old, err := t.Schedule(c.Before)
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
