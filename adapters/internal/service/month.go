package service

import (
	"math"
	"slices"
	"time"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/times"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/task"
)

// MonthLayout is how a month is named.
const MonthLayout = "2006-01"

// monthNext is how many due times a month lists.
const monthNext = 5

// outlook is what is still to come of a schedule.
type outlook struct {
	plan *schedule.Schedule
	// from is the earliest time that can run, and left how many can.
	from time.Time
	left int64
}

// Month lays a schedule over a month, as it would be if it were saved: as an
// edit of the task ref, if that is given. With no month it shows the next due time's.
func (s *Service) Month(c *Caller, spec schedule.Spec, ref, month string) (v api.Month, err error) {
	days, err := c.state.DaysOf(&spec)
	if err != nil {
		return v, err
	}
	o, err := s.outlook(c, spec, ref, days)
	if err != nil {
		return v, err
	}
	loc, shown := o.plan.Location(), s.Now()
	next := o.plan.Preview(o.from, int(min(o.left, monthNext)))
	if len(next) > 0 {
		shown = later(shown, next[0].At)
	}
	if v, err = s.layMonth(month, shown, loc, days); err != nil {
		return v, err
	}
	v.Next, v.Description = next, o.plan.Describe()
	for i := range v.Days {
		o.mark(&v.Days[i])
	}
	v.Warning = o.plan.Warning(v.Days[len(v.Days)-1].Date)
	return v, nil
}

// CalendarMonth lays a calendar's days off over a month: this one, if none is given.
func (s *Service) CalendarMonth(c *Caller, name, month string, loc *time.Location) (api.Month, error) {
	calendar := c.state.Calendar(name)
	if calendar == nil {
		return api.Month{}, ledger.Missing("calendar", name)
	}
	return s.layMonth(month, s.Now(), loc, calendar.Days)
}

func (s *Service) outlook(c *Caller, spec schedule.Spec, ref string, days *schedule.Calendar) (o outlook, err error) {
	var previous *schedule.Spec
	o.from, o.left = s.Now().Truncate(time.Millisecond), runsLeft(int(spec.Count), 0)
	var t *task.Task
	if ref != "" {
		if t, err = c.task(ref); err != nil {
			return o, err
		}
		previous, o.left = new(t.Spec().Schedule), runsLeft(int(spec.Count), t.Used)
	}
	spec = schedule.WithDefaults(spec, o.from, s.cfg.Zone, previous)
	if previous == nil || !previous.Equal(spec) {
		if o.plan, err = schedule.CompileEdit(spec, previous, days); err == nil && o.plan.Once() {
			o.from = time.Time{} // it runs even if its time has passed
		}
		return o, err
	}
	o.plan, err = c.state.ScheduleOf(t)
	return o, err
}

func (o *outlook) mark(d *api.Day) {
	loc := o.plan.Location()
	from, to := dayBounds(d.Date, loc)
	from = later(from, o.from)
	if to.Before(from) {
		return
	}
	left := o.left
	if left != math.MaxInt64 && from.After(o.from) {
		earlier, _ := o.plan.Span(o.from, from.Add(-time.Microsecond))
		left -= earlier
	}
	if left <= 0 {
		return
	}
	exclusion, _ := o.plan.Excluded(from, to)
	d.Excluded = exclusion.String()
	count, _ := o.plan.Span(from, to)
	if first := o.plan.Preview(from, int(min(count, 1))); len(first) > 0 {
		d.Runs, d.At, d.Note = min(count, left), first[0].At.In(loc), first[0].Note
	}
}

// dayBounds gives a date's first and last instant in a zone.
func dayBounds(date time.Time, loc *time.Location) (from, to time.Time) {
	from, to, _ = times.ParseWindow("month", date.Format(time.DateOnly), loc) // layMonth has bounded the year
	return from, to
}

func (s *Service) layMonth(month string, otherwise time.Time, loc *time.Location, days *schedule.Calendar) (v api.Month, err error) {
	if month == "" {
		month = otherwise.In(loc).Format(MonthLayout)
	}
	if v.First, err = time.Parse(MonthLayout, month); err != nil || v.First.Year() < 1900 {
		return v, problem.Field("month", "write a month from 1900 on like 2031-03")
	}
	v.Zone = loc.String()
	for date, now := v.First, s.Now(); date.Month() == v.First.Month(); date = date.AddDate(0, 0, 1) {
		from, to := dayBounds(date, loc)
		_, before := from.Add(-time.Second).In(loc).Zone()
		_, after := to.In(loc).Zone()
		d := api.Day{
			Date: date, Past: to.Before(now), Today: !to.Before(now) && !from.After(now), Shift: time.Duration(after-before) * time.Second,
		}
		if days != nil {
			off := days.Off(date.Date())
			d.Name = days.DayName(date.Date())
			d.Weekend = off && api.Calendar{CalendarSpec: days.Spec()}.HasWeekend(date.Weekday())
			d.Holiday = off && (!d.Weekend || d.Name != "")
			_, d.Working = slices.BinarySearch(days.Spec().Working, date.Format(time.DateOnly))
		}
		v.Days = append(v.Days, d)
	}
	return v, nil
}
