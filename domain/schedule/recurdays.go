package schedule

import (
	"slices"
	"strconv"
	"time"

	"github.com/teambition/rrule-go"
)

// dayParts holds the parts of an RRULE that choose days, whatever its interval.
type dayParts struct {
	months, monthDays, yearDays, weeks []int
	// The library ANDs plain and numbered weekdays, so they are asked for apart.
	plain, numbered []rrule.Weekday
	weekStart       time.Weekday
}

// dayParts also returns a key for sharedPattern, which is empty for every day.
func (r *recur) dayParts() (dayParts, string) {
	d := dayParts{months: r.Bymonth, monthDays: r.Bymonthday, yearDays: r.Byyearday, weeks: r.Byweekno, weekStart: goWeekday(r.Wkst)}
	if len(d.months)+len(d.monthDays)+len(d.yearDays)+len(d.weeks)+len(r.Byweekday) == 0 {
		return d, ""
	}
	codes := []int{int(d.weekStart)}
	for _, day := range r.Byweekday {
		codes = append(codes, day.N()*7+day.Day())
		if day.N() == 0 {
			d.plain = append(d.plain, day)
		} else {
			d.numbered = append(d.numbered, day)
		}
	}
	// With BYMONTH, a yearly rule numbers weekdays within the month too.
	if r.Freq == rrule.MONTHLY && d.months == nil {
		d.months = []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}
	}
	return d, listKey(d.months, d.monthDays, d.yearDays, d.weeks, codes)
}

func listKey(lists ...[]int) string {
	key := make([]byte, 0, 64)
	for _, list := range lists {
		for _, n := range list {
			key = append(strconv.AppendInt(key, int64(n), 10), ',')
		}
		key = append(key, ';')
	}
	return string(key)
}

func (d dayParts) in(year int) (days yearSet) {
	switch {
	case d.plain != nil:
		days = d.expand(year, d.plain)
	case d.numbered == nil:
		days = d.expand(year, ruleDays)
	}
	if d.numbered != nil {
		days = days.or(d.expand(year, d.numbered))
	}
	if d.weeks != nil {
		days = days.and(daysWhere(year, d.inWeeks))
	}
	return days
}

// expand asks rrule-go for one year's dates, in UTC. The interval carries it past
// its last year after that one, so it ends even if no date matches.
func (d dayParts) expand(year int, weekdays []rrule.Weekday) (days yearSet) {
	r, err := rrule.NewRRule(rrule.ROption{
		Freq: rrule.YEARLY, Interval: 10_000, Dtstart: dateOf(newYear(year)),
		Bymonth: d.months, Bymonthday: d.monthDays, Byyearday: d.yearDays, Byweekday: weekdays,
	})
	if err != nil {
		panic("schedule: parseRecur let a value out of range through: " + err.Error())
	}
	next := r.Iterator()
	for date, ok := next(); ok; date, ok = next() {
		days.add(int64(date.YearDay() - 1))
	}
	return days
}

// inWeeks is BYWEEKNO, which the library gets wrong in the first days of some
// years. A week belongs to the year that holds its fourth day.
func (d dayParts) inWeeks(day int64) bool {
	fourth := day - int64(weekdayOf(day)-d.weekStart+7)%7 + 3
	year := yearOf(fourth)
	return slices.Contains(d.weeks, int(fourth-newYear(year))/7+1) ||
		slices.Contains(d.weeks, -int(newYear(year+1)-1-fourth)/7-1)
}
