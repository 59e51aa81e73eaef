package ledger

import (
	"time"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/task"
)

// Draft is a task that someone wants to store.
type Draft struct {
	// Spec gets its schedule's defaults filled in.
	Spec  *task.Spec
	Owner account.ID
	// Replaces is the task as the caller sees it, or nil for a new one.
	Replaces *task.Task
	// Zone is for a schedule that names none.
	Zone       string
	ResetCount bool
}

// Prepare checks a draft and does its schedule's heavy work. It only reads the
// state, so it runs on the caller's goroutine and no rule can stall the writer.
func (s *State) Prepare(d *Draft, now task.Instant) (Save, error) {
	save := Save{Owner: d.Owner, ResetCount: d.ResetCount && d.Replaces != nil}
	spec, givenStart := d.Spec, d.Spec.Schedule.Start
	var previous *schedule.Spec
	if old := d.Replaces; old != nil {
		save.ID, save.Base, previous = old.ID, old.Version, new(old.Spec().Schedule)
	}
	spec.Schedule = schedule.WithDefaults(spec.Schedule, now.Time(), d.Zone, previous)
	var err error
	if save.Spec, err = task.Define(spec); err != nil {
		return save, err
	}
	if previous != nil && previous.Equal(spec.Schedule) {
		return save, nil
	}

	days, err := s.DaysOf(&spec.Schedule)
	if err != nil {
		return save, err
	}
	if days != nil {
		save.Calendar = s.Calendar(spec.Schedule.Calendar).Saved
	}
	plan, err := schedule.CompileEdit(spec.Schedule, previous, days)
	if err != nil {
		return save, err
	}
	clock := Clock{Memo: plan.Memo()}
	if plan.Once() {
		clock.Next = onlyTime(plan)
		if d.Replaces != nil && previous.At != "" && previous.Calendar == spec.Schedule.Calendar {
			if old, err := s.ScheduleOf(d.Replaces); err == nil && onlyTime(old) == clock.Next {
				return save, nil // the same instant, spelled another way, is not a new time
			}
		}
	} else {
		clock.Cursor = now
		start := task.At(plan.Start())
		if givenStart == "" && (previous == nil || previous.Start != spec.Schedule.Start) && spec.Schedule.Every != "" {
			clock.Cursor = start - 1 // a grid that starts now is first due now
		}
		clock.Next = firstAfter(plan, clock.Cursor)
		if clock.Next == 0 && previous == nil {
			return save, problem.Field("schedule", "the schedule has no time after %s, so it would never run", now).
				Try("move its end, or its COUNT or UNTIL, later")
		}
	}
	save.Clock = &clock
	return save, nil
}

func onlyTime(plan *schedule.Schedule) task.Instant { return task.Found(plan.Next(time.Time{})) }

// firstAfter is the first due time of a schedule that owes nothing up to now.
func firstAfter(plan *schedule.Schedule, now task.Instant) task.Instant {
	next := task.Found(plan.Next(now.Time()))
	if next == 0 && plan.AfterFinish() {
		return task.Found(plan.Following(now.Time()))
	}
	return next
}

// DaysOf returns the calendar that a new schedule names, or nil if it names none.
func (c *Catalog) DaysOf(spec *schedule.Spec) (*schedule.Calendar, error) {
	if spec.Calendar == "" {
		return nil, nil
	}
	if found := c.Calendar(spec.Calendar); found != nil {
		return found.Days, nil
	}
	return nil, unknownCalendar(spec.Calendar)
}

func unknownCalendar(name string) error {
	return problem.Field("schedule.calendar", "there is no calendar named %.140q", name).Suggest(problem.AddCalendar, name)
}
