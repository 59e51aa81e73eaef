package schedule

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/teambition/rrule-go"

	"github.com/belfry/belfry/domain/problem"
)

const (
	// MaxCalendarDates bounds a calendar's days off and working dates together.
	MaxCalendarDates = 30_000
	// MaxRecurring bounds its recurring days.
	MaxRecurring = 500
	// MaxDayName is the most characters in a day's name.
	MaxDayName = 200

	// maxCalendarBytes leaves room in a frame of the log, where a calendar is one event.
	// Stored calendars are checked again when they load, so no limit here may be lowered.
	maxCalendarBytes = 400_000
	maxEventDays     = 366
)

// Calendar says which days are off. It is immutable and safe for concurrent use.
type Calendar struct {
	spec      CalendarSpec
	weekend   *datePattern
	dates     dateSet
	working   dateSet
	recurring []recurringDays
	// lastListed is the last day off that is not part of an endless rule, or
	// maxDay if there is none.
	lastListed int64
	years      sync.Map // int to yearSet
}

type recurringDays struct {
	rule   *rule
	days   int64
	shift  int64
	except dateSet
}

// NewCalendar checks a spec and prepares it for use.
func NewCalendar(spec CalendarSpec) (*Calendar, error) {
	if max(len(spec.Dates)+len(spec.Working), len(spec.Names)) > MaxCalendarDates {
		return nil, CalendarTooLarge().At("dates")
	}
	if len(spec.Recurring) > MaxRecurring {
		return nil, CalendarTooLarge().At("recurring")
	}
	c := &Calendar{lastListed: minDay - 1}
	var err error
	if c.spec.Dates, c.dates, err = parseDates("dates", spec.Dates); err != nil {
		return nil, err
	}
	if n := len(c.spec.Dates); n > 0 {
		c.lastListed, _ = parseDate(c.spec.Dates[n-1])
	}
	if err := c.setWorking(spec.Working); err != nil {
		return nil, err
	}
	if err := c.setNames(spec.Names); err != nil {
		return nil, err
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
		return nil, CalendarTooLarge()
	}
	return c, nil
}

// CalendarTooLarge is the refusal of a calendar that passes a limit.
func CalendarTooLarge() *problem.Error {
	return invalid("a calendar holds at most %d dates and %d recurring events, in 400 KB with their names", MaxCalendarDates, MaxRecurring).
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

func (c *Calendar) setWorking(texts []string) (err error) {
	if len(texts) == 0 {
		return nil
	}
	if c.spec.Working, c.working, err = parseDates("working", texts); err != nil {
		return err
	}
	for _, date := range c.spec.Working {
		if _, off := slices.BinarySearch(c.spec.Dates, date); off {
			return problem.Field("working", "%s is both a day off and a working day", date).Try("take it out of one list")
		}
	}
	return nil
}

func (c *Calendar) setNames(names map[string]string) error {
	tidied := make(map[string]string, len(names))
	for _, text := range slices.Sorted(maps.Keys(names)) {
		day, err := parseDate(text)
		if err != nil {
			return at("names", err)
		}
		date := dateText(day)
		if !c.dates.has(day) && !c.working.has(day) {
			return problem.Field("names", "%s has a name, but is in neither dates nor working", date).Try("add the date, or remove its name")
		}
		name, err := dayName(names[text])
		if err != nil {
			return at("names."+date, err)
		}
		if name != "" {
			tidied[date] = name
		}
	}
	if len(tidied) > 0 {
		c.spec.Names = tidied
	}
	return nil
}

// dayName puts a name on one line, since it becomes part of sentences.
func dayName(text string) (string, error) {
	name := strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
	if utf8.RuneCountInString(name) > MaxDayName {
		return "", invalid("a day's name has at most %d characters", MaxDayName)
	}
	return name, nil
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
	if event.Shift < -maxEventDays || event.Shift > maxEventDays {
		return problem.Field(field+".shift", "an occurrence moves by at most %d days, not %d", maxEventDays, event.Shift)
	}
	name, err := dayName(event.Name)
	if err != nil {
		return at(field+".name", err)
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
	days := recurringDays{rule: r.rule(midnight, time.UTC), days: int64(max(event.Days, 1)), shift: int64(event.Shift)}
	if r.Count != 0 && !w.resolveCount(countedRule{days.rule, int64(r.Count)}) {
		return problem.Field(field+".rrule", "COUNT=%d takes too long to reach", r.Count).Try("use UNTIL")
	}
	// In UTC instants are wall times, which makes the rule's days exact.
	days.rule.lastWall = min(days.rule.lastWall, days.rule.last)
	if last := days.rule.lastDay(); last < maxDay {
		c.lastListed = max(c.lastListed, min(last+days.shift+days.days-1, maxDay))
	}
	stored := RecurringDays{Name: name, Start: dateText(start), RRule: text, Shift: event.Shift}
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

// DayName is what a day off or a working date is called, if anything.
func (c *Calendar) DayName(year int, month time.Month, day int) string {
	return c.nameOf(dayOn(year, month, day))
}

func (c *Calendar) nameOf(day int64) string {
	if name := c.spec.Names[dateText(day)]; name != "" || c.working.has(day) {
		return name
	}
	year := yearOf(day)
	for i, event := range c.recurring {
		if name := c.spec.Recurring[i].Name; name != "" && event.in(year).has(day-newYear(year)) {
			return name
		}
	}
	return ""
}

// namedDate writes a date for a sentence, with its name if it has one.
func (c *Calendar) namedDate(day int64) string {
	if name := c.nameOf(day); name != "" {
		return fmt.Sprintf("%s (%s)", dateText(day), name)
	}
	return dateText(day)
}

func (c *Calendar) yearCost() int64 { return 100 + 300*int64(len(c.recurring)) }

func (c *Calendar) in(year int) yearSet {
	off := c.weekend.in(year).or(c.dates[year]).without(c.working[year])
	if len(c.recurring) == 0 {
		return off
	}
	if known, ok := c.years.Load(year); ok {
		return known.(yearSet)
	}
	for _, event := range c.recurring {
		off = off.or(event.in(year))
	}
	off = off.and(wholeYear(year)).without(c.working[year])
	c.years.Store(year, off)
	return off
}

func (e recurringDays) in(year int) yearSet {
	starts := func(year int) yearSet { return e.rule.days(year).without(e.except[year]) }
	if e.days == 1 && e.shift == 0 {
		return starts(year)
	}
	var off yearSet
	first, last := yearOf(newYear(year)-e.shift-e.days+1), yearOf(newYear(year+1)-1-e.shift)
	for from := first; from <= last; from++ {
		days, shift := starts(from), newYear(from)-newYear(year)+e.shift
		for i := days.next(0); i < 366; i = days.next(i + 1) {
			off.addRange(i+shift, i+shift+e.days)
		}
	}
	return off
}

// RuleDates lists the dates that the rule gives, before Shift and without Except, up to
// and including through. If through is zero it lists all, and refuses a rule that never ends.
func RuleDates(r RecurringDays, through time.Time) ([]time.Time, error) {
	c, err := NewCalendar(CalendarSpec{Recurring: []RecurringDays{r}})
	if err != nil {
		return nil, problem.From(err).At("")
	}
	event := c.recurring[0]
	last := event.rule.lastDay()
	if !through.IsZero() {
		last = min(last, dayOn(through.Date()))
	} else if last >= maxDay {
		return nil, invalid("it repeats without end, so its dates cannot be listed")
	}
	var dates []time.Time
	for year := yearOf(event.rule.firstDay()); year <= yearOf(last); year++ {
		days := event.rule.days(year).without(event.except[year]).and(wholeYear(year))
		for i := days.next(0); i < 366 && newYear(year)+i <= last; i = days.next(i + 1) {
			dates = append(dates, dateOf(newYear(year)+i))
		}
		if len(dates) > MaxCalendarDates {
			return nil, CalendarTooLarge()
		}
	}
	return dates, nil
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
