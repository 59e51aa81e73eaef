// Package times works out the times that a caller asks about, for the server and the command line alike.
package times

import (
	"cmp"
	"slices"
	"time"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/schedule"
)

// Preview works a preview out. It needs no server: zone is for a schedule
// that names none, and days is the calendar that the schedule names.
func Preview(p api.Preview, now time.Time, zone string, days *schedule.Calendar) (api.Occurrences, error) {
	spec := p.Schedule
	if p.From != "" && spec.Start == "" {
		// A schedule with no start of its own starts where the preview does.
		loc, err := schedule.ParseZone(cmp.Or(spec.Timezone, zone))
		if err != nil {
			return api.Occurrences{}, problem.From(err).At("schedule.timezone")
		}
		if now, err = ParseTime("from", p.From, loc); err != nil {
			return api.Occurrences{}, err
		}
	}
	spec = schedule.WithDefaults(spec, now, zone, nil)
	plan, err := schedule.Compile(spec, days)
	if err != nil {
		return api.Occurrences{}, err
	}
	if spec.Start != p.Schedule.Start {
		now = plan.Start()
	}
	last, limited, err := plan.LastOfCount()
	if err != nil {
		return api.Occurrences{}, err
	}
	all, err := List(plan, p.From, p.Count, now)
	all.Occurrences = slices.DeleteFunc(all.Occurrences, func(o schedule.Occurrence) bool { return limited && o.At.After(last) })
	return all, err
}

// List returns count times of a schedule at or after from, which is now if empty.
func List(plan *schedule.Schedule, from string, count int, now time.Time) (all api.Occurrences, err error) {
	if count < 0 || count > api.MaxPreview {
		return all, problem.Field("count", "must be from 1 to 10,000")
	}
	if from != "" {
		if now, err = ParseTime("from", from, plan.Location()); err != nil {
			return all, err
		}
	}
	all = api.Occurrences{
		Description: plan.Describe(), Occurrences: append([]schedule.Occurrence{}, plan.Preview(now, cmp.Or(count, api.DefaultPreview))...),
	}
	if n := len(all.Occurrences); n > 0 {
		all.Warning = plan.Warning(all.Occurrences[n-1].At)
	}
	return all, nil
}

// ParseTime reads a time that a caller typed into a field.
func ParseTime(field, text string, loc *time.Location) (time.Time, error) {
	from, _, err := ParseWindow(field, text, loc)
	return from, err
}

// ParseWindow reads a time as all that it could mean: a date is its whole day,
// and 09:00 its whole minute. Both ends are included.
func ParseWindow(field, text string, loc *time.Location) (from, to time.Time, err error) {
	from, precision, err := schedule.ParseTime(text, loc)
	switch {
	case err != nil:
		return from, to, problem.From(err).At(field)
	case precision == 0:
		return from, from, nil
	case precision >= 24*time.Hour:
		year, month, day := from.In(loc).Date()
		to, _, err = schedule.ParseTime(time.Date(year, month, day+1, 0, 0, 0, 0, time.UTC).Format(time.DateOnly), loc)
		if err == nil {
			break
		}
		fallthrough // the last day of year 9999
	default:
		to = from.Add(precision)
	}
	return from, to.Add(-time.Microsecond), nil
}
