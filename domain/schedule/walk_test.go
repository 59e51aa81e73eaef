package schedule_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/belfry/belfry/domain/schedule"
)

// model is a random schedule in a form that a naive walk can follow without any
// of the package's code. Wall times are time.Time values in UTC.
type model struct {
	form       string // cron, rrule or every
	loc        *time.Location
	start, end time.Time // wall times

	freq                      string
	interval                  int
	monthDays, hours, minutes []int
	weekdays                  []time.Weekday
	position                  int

	exceptWeekday time.Weekday // or -1
	off           []string
	roll          string // empty for no calendar
}

// changes lists a date shortly before a clock change in each zone.
var changes = [][2]string{
	{"UTC", "2028-02-20"}, {"America/New_York", "2027-03-08"}, {"America/New_York", "2040-10-30"},
	{"Europe/Dublin", "2027-10-25"}, {"Australia/Lord_Howe", "2027-03-30"}, {"Australia/Lord_Howe", "2027-09-28"},
	{"America/Santiago", "2027-08-30"}, {"America/Santiago", "2027-03-30"}, {"America/Nuuk", "2027-03-22"},
	{"America/St_Johns", "2006-10-24"}, {"Pacific/Apia", "2011-12-25"}, {"Europe/Berlin", "2040-12-25"},
}

const day = 24 * time.Hour

func pick[T any](r *rand.Rand, values ...T) T { return values[r.IntN(len(values))] }

func some[T any](r *rand.Rand, values ...T) (chosen []T) {
	if r.IntN(2) == 0 {
		return nil
	}
	for _, value := range values {
		if r.IntN(2) == 0 {
			chosen = append(chosen, value)
		}
	}
	return chosen
}

func randomDates(r *rand.Rand, from time.Time) (dates []string) {
	for range r.IntN(12) {
		dates = append(dates, from.AddDate(0, 0, r.IntN(25)).Format(time.DateOnly))
	}
	return dates
}

func randomModel(r *rand.Rand) model {
	change := pick(r, changes...)
	m := model{
		form: pick(r, "cron", "rrule", "rrule", "every"), loc: must(time.LoadLocation(change[0])),
		freq: pick(r, "MONTHLY", "WEEKLY", "DAILY", "DAILY", "HOURLY", "MINUTELY"), interval: pick(r, 1, 1, 2, 3, 5),
		hours: some(r, 0, 1, 2, 3, 23), minutes: some(r, 0, 15, 30, 45), weekdays: some[time.Weekday](r, 0, 1, 3, 5, 6),
		exceptWeekday: pick[time.Weekday](r, -1, -1, -1, 0, 1, 5), roll: pick(r, "", "skip", "previous", "next"),
	}
	m.start = must(time.Parse(time.DateOnly, change[1])).Add(time.Duration(pick(r, 0, 90, 135, 150, 1410)) * time.Minute)
	m.end = m.start.Add(14 * day)
	m.off = randomDates(r, m.start)
	switch m.freq {
	case "MONTHLY":
		m.end, m.monthDays = m.start.Add(200*day), some(r, 1, 14, 28, 31)
		fallthrough
	case "WEEKLY":
		m.position = pick(r, 0, 0, 1, 2, -1, -3)
	case "HOURLY":
		m.interval = pick(r, 1, 2, 5, 24, 31)
	case "MINUTELY":
		m.interval = pick(r, 45, 75, 105, 1440)
	}
	return m
}

func list[T any](values []T, none string, text func(T) string) string {
	if len(values) == 0 {
		return none
	}
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = text(value)
	}
	return strings.Join(texts, ",")
}

func numbers(values []int, none string) string {
	return list(values, none, func(n int) string { return fmt.Sprint(n) })
}

func (m model) spec() schedule.Spec {
	spec := schedule.Spec{Timezone: m.loc.String(), Start: m.start.Format(time.DateTime), End: m.end.Format(time.DateTime), Roll: m.roll}
	if m.roll != "" {
		spec.Calendar = "off"
	}
	if m.exceptWeekday >= 0 {
		spec.Except = []schedule.DayRule{{Weekday: m.exceptWeekday.String()}}
	}
	switch m.form {
	case "cron":
		spec.Cron = fmt.Sprintf("%s %s %s * %s", numbers(m.minutes, "30"), numbers(m.hours, "*"), numbers(m.monthDays, "*"),
			list(m.weekdays, "*", func(d time.Weekday) string { return d.String()[:3] }))
	case "every":
		spec.Every = fmt.Sprint(m.interval,
			map[string]string{"MONTHLY": "mo", "WEEKLY": "w", "DAILY": "d", "HOURLY": "h", "MINUTELY": "m"}[m.freq])
	default:
		spec.RRule = fmt.Sprintf("FREQ=%s;INTERVAL=%d", m.freq, m.interval)
		for _, part := range [][2]string{
			{"BYHOUR", numbers(m.hours, "")}, {"BYMINUTE", numbers(m.minutes, "")}, {"BYMONTHDAY", numbers(m.monthDays, "")},
			{"BYDAY", list(m.weekdays, "", func(d time.Weekday) string { return d.String()[:2] })},
			{"BYSETPOS", strings.TrimPrefix(fmt.Sprint(m.position), "0")},
		} {
			if part[1] != "" {
				spec.RRule += ";" + part[0] + "=" + part[1]
			}
		}
	}
	return spec
}

func (m model) reading(t time.Time) time.Time {
	_, offset := t.In(m.loc).Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// instant tries the offset from before any clock change first, which gives the
// first of two showings and shifts a skipped time by the gap.
func (m model) instant(wall time.Time) time.Time {
	with := func(near time.Time) time.Time { return wall.Add(near.Sub(m.reading(near))) }
	before, after := with(wall.Add(-2*day)), with(wall.Add(2*day))
	if !m.reading(before).Equal(wall) && m.reading(after).Equal(wall) {
		return after
	}
	return before
}

func allows[T comparable](values []T, value T) bool {
	return len(values) == 0 || slices.Contains(values, value)
}

// is tests a part that takes its default from the start.
func is[T comparable](values []T, fallback, value T) bool {
	return slices.Contains(values, value) || len(values) == 0 && value == fallback
}

func (m model) step() time.Duration {
	return time.Duration(m.interval) * map[string]time.Duration{"HOURLY": time.Hour, "MINUTELY": time.Minute}[m.freq]
}

// followsInstants reports whether the schedule is matched against each real
// instant, as opposed to each wall time.
func (m model) followsInstants() bool {
	switch m.form {
	case "cron":
		return len(m.hours) == 0
	case "every":
		return m.step() != 0
	default:
		return m.step()%day != 0 && len(m.hours) == 0
	}
}

func (m model) period(wall time.Time) int {
	switch m.freq {
	case "MONTHLY":
		return wall.Year()*12 + int(wall.Month())
	case "WEEKLY":
		return int(wall.Unix()/86400+3) / 7
	default:
		return int(wall.Unix() / 86400)
	}
}

// matches is given a wall time and the time since the start, by the rule's own measure.
func (m model) matches(wall time.Time, since time.Duration) bool {
	inStep := (m.period(wall)-m.period(m.start))%m.interval == 0
	switch {
	case m.form == "cron":
		onDay := allows(m.monthDays, wall.Day()) && allows(m.weekdays, wall.Weekday()) ||
			slices.Contains(m.monthDays, wall.Day()) || slices.Contains(m.weekdays, wall.Weekday())
		return onDay && allows(m.hours, wall.Hour()) && is(m.minutes, 30, wall.Minute())
	case m.form == "every" && m.step() != 0:
		return since%m.step() == 0
	case m.form == "every" && m.freq == "MONTHLY":
		clamped := wall.AddDate(0, 0, 1).Day() == 1 && wall.Day() < m.start.Day()
		return inStep && since%day == 0 && (wall.Day() == m.start.Day() || clamped)
	case m.form == "every":
		return inStep && since%day == 0 && (m.freq == "DAILY" || wall.Weekday() == m.start.Weekday())
	case !allows(m.weekdays, wall.Weekday()) || !allows(m.monthDays, wall.Day()):
		return false
	case m.freq == "MINUTELY":
		return since%m.step() == 0 && allows(m.hours, wall.Hour()) && allows(m.minutes, wall.Minute())
	case m.freq == "HOURLY":
		into := int((since + time.Duration(m.start.Minute())*time.Minute) % m.step() / time.Minute)
		return is(m.minutes, m.start.Minute(), into) && allows(m.hours, wall.Hour())
	case len(m.weekdays)+len(m.monthDays) == 0 &&
		(m.freq == "MONTHLY" && wall.Day() != m.start.Day() || m.freq == "WEEKLY" && wall.Weekday() != m.start.Weekday()):
		return false
	default:
		return inStep && is(m.hours, m.start.Hour(), wall.Hour()) && is(m.minutes, m.start.Minute(), wall.Minute())
	}
}

type original struct{ wall, at time.Time }

// originals tries every quarter of an hour, from well before the start to well after the end.
func (m model) originals() (all []original) {
	first, last := m.instant(m.start), m.instant(m.end)
	ranked := m.form == "rrule" && m.position != 0
	margin := 2 * day
	if ranked {
		margin = 35 * day
	}
	periods := map[int][]original{}
	for t := m.start.Add(-margin); t.Before(m.end.Add(margin)); t = t.Add(15 * time.Minute) {
		if m.followsInstants() {
			if wall := m.reading(t); m.matches(wall, t.Sub(first)) {
				all = append(all, original{wall, t})
			}
		} else if m.matches(t, t.Sub(m.start)) {
			all = append(all, original{t, m.instant(t)})
			periods[m.period(t)] = append(periods[m.period(t)], all[len(all)-1])
		}
	}
	return slices.DeleteFunc(all, func(o original) bool {
		peers := periods[m.period(o.wall)]
		if ranked {
			if i := slices.Index(peers, o); i+1 != m.position && i-len(peers) != m.position {
				return true
			}
		}
		return o.at.Before(first) || o.at.After(last) || o.wall.Weekday() == m.exceptWeekday
	})
}

// due is when an original runs, given the days off.
func (m model) due(o original, off []string) (time.Time, bool) {
	closed := func(t time.Time) bool {
		weekday := t.Weekday()
		return weekday%6 == 0 || weekday == m.exceptWeekday || slices.Contains(off, t.Format(time.DateOnly))
	}
	if m.roll == "" || !closed(o.wall) {
		return o.at, true
	}
	if m.roll == "skip" {
		return time.Time{}, false
	}
	wall := o.wall
	for closed(wall) {
		wall = wall.Add(map[string]time.Duration{"next": day, "previous": -day}[m.roll])
	}
	return m.instant(wall), true
}

func (m model) walk() (times []time.Time) {
	for _, o := range m.originals() {
		if t, ok := m.due(o, m.off); ok {
			times = append(times, t)
		}
	}
	return sortedOnce(times)
}

func sortedOnce(times []time.Time) []time.Time {
	slices.SortFunc(times, time.Time.Compare)
	return slices.CompactFunc(times, time.Time.Equal)
}
