package ledger

import (
	"slices"

	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/task"
)

type loadedPlan struct {
	schedule *schedule.Schedule
	calendar *schedule.Calendar
}

// LoadSchedule returns a task's schedule under a version of the calendar that it names.
func LoadSchedule(t *task.Task, cal *schedule.Calendar) (*schedule.Schedule, error) {
	if t.Plan == nil {
		return schedule.Load(t.Spec().Schedule, "", cal)
	}
	if l, ok := t.Plan.Loaded.Load().(*loadedPlan); ok && l.calendar == cal {
		return l.schedule, nil
	}
	s, err := schedule.Load(t.Spec().Schedule, t.Plan.Memo, cal)
	if err == nil {
		t.Plan.Loaded.Store(&loadedPlan{s, cal})
	}
	return s, err
}

// LoadPastSchedule is the schedule for a backfill. A cron line has times of its own
// before the task was made, so its start does not bound it, unless an nth rule
// counts from there.
func LoadPastSchedule(t *task.Task, cal *schedule.Calendar) (*schedule.Schedule, error) {
	spec := t.Spec().Schedule
	counts := func(r schedule.DayRule) bool { return r.Nth != "" }
	if spec.Cron == "" || slices.ContainsFunc(spec.Only, counts) || slices.ContainsFunc(spec.Except, counts) {
		return LoadSchedule(t, cal)
	}
	spec.Start = ""
	return schedule.Load(spec, "", cal)
}

// ScheduleOf loads a task's schedule under its calendar.
func (s *State) ScheduleOf(t *task.Task) (*schedule.Schedule, error) {
	days, err := s.daysOf(t)
	if err != nil {
		return nil, err
	}
	return LoadSchedule(t, days)
}

// PastScheduleOf loads the schedule for a backfill.
func (s *State) PastScheduleOf(t *task.Task) (*schedule.Schedule, error) {
	days, err := s.daysOf(t)
	if err != nil {
		return nil, err
	}
	return LoadPastSchedule(t, days)
}

func (s *State) daysOf(t *task.Task) (*schedule.Calendar, error) {
	name := t.Traits().Calendar
	if c := s.Calendar(name); c != nil {
		return c.Days, nil
	} else if name != "" {
		return nil, problem.New(problem.Conflict, "the task's calendar %s has been deleted", name)
	}
	return nil, nil
}
