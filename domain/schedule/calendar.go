package schedule

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/teambition/rrule-go"

	"github.com/belfry/belfry/domain/problem"
)

const (
	maxCalendarBytes = 400_000
	maxCalendarDates = 30_000
	maxRecurring     = 500
	maxEventDays     = 366
)

// CalendarSpec is a calendar of days off as it is stored.
type CalendarSpec struct {
	Dates     []string        `json:"dates" required:"false" doc:"Days off, such as 2031-12-25."`
	Weekend   []string        `json:"weekend,omitzero" doc:"The weekdays that are always off. Saturday and Sunday if left out; none if empty."`
	Recurring []RecurringDays `json:"recurring,omitempty" doc:"Days off that repeat, such as the yearly events of an .ics file."`
}

// RecurringDays is a day off, or several in a row, that repeats.
type RecurringDays struct {
	Start  string   `json:"start" doc:"The date from which the rule counts."`
	RRule  string   `json:"rrule" doc:"A rule that gives dates, such as FREQ=YEARLY;BYMONTH=11;BYDAY=4TH."`
	Days   int      `json:"days,omitempty" doc:"How many days each occurrence lasts; 1 if left out."`
	Except []string `json:"except,omitempty" doc:"Dates on which an occurrence does not begin after all."`
}

// Calendar says which days are off. It is immutable and safe for concurrent use.
type Calendar struct {
	spec      CalendarSpec
	weekend   *datePattern
	dates     dateSet
	recurring []recurringDays
	// lastListed is the last day off that is not part of an endless rule, or
	// maxDay if there is none.
	lastListed int64
	years      sync.Map // int to yearSet
}

type recurringDays struct {
	rule   *rule
	days   int64
	except dateSet
}

// NewCalendar checks a spec and prepares it for use.
func NewCalendar(spec CalendarSpec) (*Calendar, error) {
	if len(spec.Dates) > maxCalendarDates {
		return nil, calendarTooLarge("dates")
	}
	if len(spec.Recurring) > maxRecurring {
		return nil, calendarTooLarge("recurring")
	}
	c := &Calendar{lastListed: minDay - 1}
	var err error
	if c.spec.Dates, c.dates, err = parseDates("dates", spec.Dates); err != nil {
		return nil, err
	}
	if n := len(c.spec.Dates); n > 0 {
		c.lastListed, _ = parseDate(c.spec.Dates[n-1])
	}
	if err := c.setWeekend(spec.Weekend); err != nil {
		return nil, err
	}
	w := (&plan{loc: time.UTC}).walk(heavyBudget)
	defer w.release()
	for i, event := range spec.Recurring {
		if err := c.addRecurring(fmt.Sprintf("recurring[%d]", i), event, w); err != nil {
			return nil, err
		}
	}
	if c.lastListed < minDay {
		c.lastListed = maxDay
	}
	if stored, _ := json.Marshal(c.spec); len(stored) > maxCalendarBytes { // strings always marshal
		return nil, calendarTooLarge("")
	}
	return c, nil
}

func calendarTooLarge(location string) error {
	return problem.Field(location, "a calendar holds at most %d dates and %d recurring events, in 400 KB", maxCalendarDates, maxRecurring).
		Try("leave out the years that have passed")
}

// parseDates returns the dates both as sorted, canonical text and as a set.
func parseDates(field string, texts []string) (sorted []string, set dateSet, err error) {
	sorted = make([]string, len(texts))
	for i, text := range texts {
		day, err := parseDate(text)
		if err != nil {
			return nil, nil, at(fmt.Sprintf("%s[%d]", field, i), err)
		}
		sorted[i] = dateText(day)
		set.add(day)
	}
	slices.Sort(sorted)
	return slices.Compact(sorted), set, nil
}

func (c *Calendar) setWeekend(names []string) error {
	var weekend uint64 = weekendDays
	if names != nil {
		weekend, c.spec.Weekend = 0, []string{}
		for i, name := range names {
			day, err := parseWeekday(name)
			if err != nil {
				return at(fmt.Sprintf("weekend[%d]", i), err)
			}
			weekend |= 1 << day
		}
		for _, day := range ruleDays {
			if weekend>>goWeekday(day)&1 != 0 {
				c.spec.Weekend = append(c.spec.Weekend, strings.ToLower(goWeekday(day).String()))
			}
		}
	}
	if weekend == everyWeekday {
		return problem.Field("weekend", "all seven days are off, which leaves no working day")
	}
	c.weekend = sharedPattern(fmt.Sprint("weekend ", weekend), dayMatch{weekdays: weekend}.in)
	return nil
}

func (c *Calendar) addRecurring(field string, event RecurringDays, w *walker) error {
	start, err := parseDate(event.Start)
	if err != nil {
		return at(field+".start", err)
	}
	if event.Days < 0 || event.Days > maxEventDays {
		return problem.Field(field+".days", "an occurrence lasts 1 to %d days, not %d", maxEventDays, event.Days)
	}
	text := strings.TrimPrefix(strings.ToUpper(strings.TrimSpace(event.RRule)), "RRULE:")
	r, err := parseRecur(text)
	if err != nil {
		return at(field+".rrule", err)
	}
	if r.Freq > rrule.DAILY {
		return problem.Field(field+".rrule", "a rule for days off cannot be finer than FREQ=DAILY")
	}
	r.Byhour, r.Byminute, r.Bysecond = nil, nil, nil // RFC 5545 ignores them for dates
	midnight := moment{micro: start * daySeconds * micros, wall: start * daySeconds}
	days := recurringDays{rule: r.rule(midnight, time.UTC), days: int64(max(event.Days, 1))}
	if r.Count != 0 && !w.resolveCount(countedRule{days.rule, int64(r.Count)}) {
		return problem.Field(field+".rrule", "COUNT=%d takes too long to reach", r.Count).Try("use UNTIL")
	}
	// In UTC instants are wall times, which makes the rule's days exact.
	days.rule.lastWall = min(days.rule.lastWall, days.rule.last)
	if last := days.rule.lastDay(); last < maxDay {
		c.lastListed = max(c.lastListed, min(last+days.days-1, maxDay))
	}
	stored := RecurringDays{Start: dateText(start), RRule: text}
	if days.days > 1 {
		stored.Days = event.Days
	}
	if len(event.Except) > 0 {
		if stored.Except, days.except, err = parseDates(field+".except", event.Except); err != nil {
			return err
		}
	}
	c.spec.Recurring, c.recurring = append(c.spec.Recurring, stored), append(c.recurring, days)
	return nil
}

// Spec is the calendar in its normal form: sorted, without repeats, in one
// spelling. Its slices are the calendar's own and must not be changed.
func (c *Calendar) Spec() CalendarSpec { return c.spec }

// Off reports whether a date is a day off, weekends included.
func (c *Calendar) Off(year int, month time.Month, day int) bool {
	date := dayOn(year, month, day)
	year = yearOf(date)
	return c.in(year).has(date - newYear(year))
}

func (c *Calendar) yearCost() int64 { return 100 + 300*int64(len(c.recurring)) }

func (c *Calendar) in(year int) yearSet {
	off := c.weekend.in(year).or(c.dates[year])
	if len(c.recurring) == 0 {
		return off
	}
	if known, ok := c.years.Load(year); ok {
		return known.(yearSet)
	}
	for _, event := range c.recurring {
		off = off.or(event.in(year))
	}
	off = off.and(wholeYear(year))
	c.years.Store(year, off)
	return off
}

func (e recurringDays) in(year int) yearSet {
	starts := func(year int) yearSet { return e.rule.days(year).without(e.except[year]) }
	if e.days == 1 {
		return starts(year)
	}
	var off yearSet
	for _, from := range [...]int{year - 1, year} {
		days, shift := starts(from), newYear(from)-newYear(year)
		for i := days.next(0); i < 366; i = days.next(i + 1) {
			off.addRange(i+shift, i+shift+e.days)
		}
	}
	return off
}

// CalendarWarning is not empty if the dates listed in the schedule's calendar
// have run out by the time next, so that a holiday could pass unnoticed.
func (s *Schedule) CalendarWarning(next time.Time) string {
	if s.plan == nil || s.plan.cal == nil || localDay(s.loc, floorMicro(next)) <= s.plan.cal.lastListed {
		return ""
	}
	return fmt.Sprintf("the dates of the calendar %s ran out on %s; add the later days off",
		s.plan.spec.Calendar, dateText(s.plan.cal.lastListed))
}
