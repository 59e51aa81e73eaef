package schedule

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/belfry/belfry/domain/problem"
)

const (
	maxDayRules = 1000

	everyWeekday = 1<<7 - 1
	weekendDays  = 1<<time.Saturday | 1<<time.Sunday
	nthLast      = -1
)

// dayMatch is a parsed DayRule. A zero year, month, day or nth is unset.
type dayMatch struct {
	year, month, day, nth int
	weekdays              uint64
}

// named finds the one of n names that text is, or begins with three letters or more.
func named(text string, n int, name func(int) string) (int, bool) {
	text = keyword(text)
	for i := range n {
		if len(text) >= 3 && strings.HasPrefix(strings.ToLower(name(i)), text) {
			return i, true
		}
	}
	return 0, false
}

func parseWeekday(text string) (time.Weekday, error) {
	i, ok := named(text, 7, func(i int) string { return time.Weekday(i).String() })
	if !ok {
		return 0, invalid("%.40q is not a weekday", text).Try("write its name, as in monday or mon")
	}
	return time.Weekday(i), nil
}

func parseMonth(text string) (int, bool) {
	if n, err := strconv.Atoi(keyword(text)); err == nil {
		return n, 1 <= n && n <= 12
	}
	i, ok := named(text, 12, func(i int) string { return time.Month(i + 1).String() })
	return i + 1, ok
}

func matchDate(day int64) dayMatch {
	year, month, date := dateOf(day).Date()
	return dayMatch{year: year, month: int(month), day: date, weekdays: everyWeekday}
}

// parse leaves in an error's location only the field within the rule.
func matchOf(r DayRule) (dayMatch, error) {
	m := dayMatch{year: int(r.Year), day: int(r.Day), weekdays: everyWeekday}
	switch {
	case r == DayRule{Nth: r.Nth}:
		return m, invalid("the rule picks no days").Try("set date, or any of day, weekday, day_type, month and year")
	case r.Date != "" && r != DayRule{Date: r.Date}:
		return m, problem.Field(".date", "a date cannot be combined with other fields").Try("give it a rule of its own")
	case r.Date != "":
		day, err := parseDate(r.Date)
		if err != nil {
			return m, at(".date", err)
		}
		return matchDate(day), nil
	case r.Day < 0 || r.Day > 31:
		return m, problem.Field(".day", "%d is not a day of the month, 1 to 31", r.Day)
	case r.Year < 0 || r.Year > 9999:
		return m, problem.Field(".year", "%d is not a year from 1 to 9999", r.Year)
	}
	if r.Month != "" {
		var ok bool
		if m.month, ok = parseMonth(string(r.Month)); !ok {
			return m, problem.Field(".month", "%.40q is not a month", r.Month).Try("write its name, or 1 to 12")
		}
	}
	if r.Weekday != "" {
		weekday, err := parseWeekday(r.Weekday)
		if err != nil {
			return m, at(".weekday", err)
		}
		m.weekdays = 1 << weekday
	}
	switch keyword(r.DayType) {
	case "":
	case "weekday", "weekdays":
		m.weekdays &^= weekendDays
	case "weekend", "weekends":
		m.weekdays &= weekendDays
	default:
		return m, problem.Field(".day_type", "%.40q is neither weekday nor weekend", r.DayType)
	}
	switch nth := keyword(string(r.Nth)); nth {
	case "":
	case "1", "2", "3", "4":
		m.nth = int(nth[0] - '0')
	case "last":
		m.nth = nthLast
	default:
		return m, problem.Field(".nth", "%.40q is not 1, 2, 3, 4 or last", r.Nth)
	}
	return m, nil
}

// in lists the matching days of a year, without regard to nth.
func (m dayMatch) in(year int) (days yearSet) {
	if m.year != 0 && m.year != year {
		return days
	}
	first := newYear(year)
	for month := cmp.Or(m.month, 1); month <= cmp.Or(m.month, 12); month++ {
		day, end := dayOn(year, time.Month(month), cmp.Or(m.day, 1)), dayOn(year, time.Month(month+1), 1)
		if m.day != 0 {
			end = min(end, day+1)
		}
		for ; day < end; day++ {
			if m.weekdays>>weekdayOf(day)&1 != 0 {
				days.add(day - first)
			}
		}
	}
	return days
}

// pick finds the one day that a rule with nth means, from first to last.
func (m dayMatch) pick(first, last int64) (day int64, ok bool) {
	// Any other rule matches at least once in 40 years, which bounds the search.
	if m.weekdays == 0 || m.month != 0 && m.day > monthLength(2000, time.Month(m.month)) {
		return 0, false
	}
	if m.year != 0 {
		first, last = max(first, newYear(m.year)), min(last, newYear(m.year+1)-1)
	}
	year, step, left := yearOf(first), 1, m.nth
	if m.nth == nthLast {
		year, step = yearOf(last), -1
	}
	for ; newYear(year) <= last && newYear(year+1) > first; year += step {
		days, base := m.in(year), newYear(year)
		for i := days.next(max(first-base, 0)); i < 366 && base+i <= last; i = days.next(i + 1) {
			day, ok = base+i, true
			left--
			if left == 0 {
				return day, true
			}
		}
		if ok && m.nth == nthLast {
			return day, true
		}
	}
	return 0, false
}

// dayList is the days that a list of day rules picks.
type dayList struct {
	// matches are in the order written, with nth turned into a date.
	matches []dayMatch
	yearly  *datePattern // nil if every rule names its year
	dated   dateSet
}

// lifetime is the days among which nth counts. minDay and maxDay mean unknown.
type lifetime struct {
	first, last int64
	// lastFrom is the day from which "last" counts back. Without an end it is where count
	// would run out if no day were left out, so it must not bound any other search.
	lastFrom int64
}

func newDayList(field string, rules []DayRule, life lifetime) (*dayList, error) {
	if len(rules) == 0 {
		return nil, nil
	}
	list := &dayList{}
	var yearly []dayMatch
	var key []int
	for i, r := range rules {
		m, err := matchOf(r)
		if err == nil && m.nth != 0 {
			m, err = life.narrow(m)
		}
		if err != nil {
			refusal := problem.From(err)
			return nil, refusal.At(fmt.Sprintf("schedule.%s[%d]%s", field, i, refusal.Location))
		}
		list.matches = append(list.matches, m)
		if m.year != 0 {
			list.dated.addYear(m.year, m.in(m.year))
		} else {
			yearly, key = append(yearly, m), append(key, m.month, m.day, int(m.weekdays))
		}
	}
	if yearly != nil {
		list.yearly = sharedPattern("days "+listKey(key), func(year int) (days yearSet) {
			for _, m := range yearly {
				days = days.or(m.in(year))
			}
			return days
		})
	}
	return list, nil
}

func (l lifetime) narrow(m dayMatch) (dayMatch, error) {
	if m.nth == nthLast {
		l.last = l.lastFrom
	}
	if m.nth == nthLast && l.last == maxDay {
		return m, problem.Field(".nth", "last needs a schedule that ends").
			Try("set end; for the last such day of each month, use cron or rrule")
	}
	if m.nth != nthLast && l.first == minDay {
		return m, problem.Field(".nth", "nth counts from the start, and there is none").Try("set start")
	}
	if day, ok := m.pick(l.first, l.last); ok {
		return matchDate(day), nil
	}
	return dayMatch{year: yearOf(l.first)}, nil // no weekday, so no day
}

// in is empty for a nil list.
func (l *dayList) in(year int) yearSet {
	switch {
	case l == nil:
		return yearSet{}
	case l.yearly == nil:
		return l.dated[year]
	default:
		return l.dated[year].or(l.yearly.in(year))
	}
}

// picker is the index of the first rule that picks the day, or -1.
func (l *dayList) picker(day int64) int {
	year := yearOf(day)
	if l.in(year).has(day - newYear(year)) {
		for i, m := range l.matches {
			if m.in(year).has(day - newYear(year)) {
				return i
			}
		}
	}
	return -1
}

// reach bounds the days that the list can pick.
func (l *dayList) reach() (first, last int64) {
	if l == nil || l.yearly != nil {
		return minDay, maxDay
	}
	first, last = maxDay, minDay
	for year := range l.dated {
		first, last = min(first, newYear(year)), max(last, newYear(year+1)-1)
	}
	return first, last
}
