package calendarfile

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/belfry/belfry/domain/schedule"
)

const thisAndFuture = "THISANDFUTURE"

var untilPart = regexp.MustCompile(`UNTIL=[^;]*`)

// series is the occurrences of an event, each known by the date on which it would start.
type series struct {
	start time.Time
	rules []string
	// dates are listed one by one. Those of periods have days of their own.
	dates   []time.Time
	periods map[time.Time]extent
	except  []time.Time
	// stretches are in order. The first is the event's own, and each RANGE=THISANDFUTURE starts another.
	stretches []stretch
}

// stretch is the occurrences from a date on, and the days that each takes.
type stretch struct {
	from        time.Time
	shift, days int
	dropped     bool
}

func stretchOf(from time.Time, x extent) (s stretch, whole bool) {
	days, whole := x.days()
	return stretch{from: from, shift: daysFrom(from, days.first), days: days.days}, whole
}

// addDays gives an entry the days of an event.
func (c *icsClock) addDays(found *entry, e *event) error {
	x, err := c.extentOf(e)
	if err != nil {
		return err
	}
	own, whole := stretchOf(dateOf(x.start), x)
	s := series{start: own.from, stretches: []stretch{own}, periods: map[time.Time]extent{}}
	if e.get("RECURRENCE-ID").value != "" {
		s.dates = []time.Time{s.start}
	} else if err := c.readSeries(&s, e, x); err != nil {
		return err
	}
	for _, period := range s.periods {
		if days, ok := period.days(); ok {
			found.spans = append(found.spans, days)
		} else {
			c.note("a period that takes only part of a day was left out of " + tidy(found.title))
		}
	}
	// An event of some hours may still have periods, or a later stretch, of whole days.
	if !whole && (len(found.spans) > 0 || slices.ContainsFunc(s.stretches[1:], func(s stretch) bool { return !s.dropped })) {
		s.stretches[0].dropped = true
	} else if !whole {
		found.mark = cmp.Or(found.mark, partOfADay)
	}
	for i := range s.stretches {
		if err := c.addStretch(found, &s, i); err != nil {
			return err
		}
	}
	return nil
}

func (c *icsClock) readSeries(s *series, e *event, x extent) error {
	if len(e.all("EXRULE")) > 0 {
		return invalid("EXRULE is not supported in a calendar").Try("use EXDATE")
	}
	for _, p := range e.all("RRULE") {
		rule, err := c.ruleByDates(e, p, x.start)
		if err != nil {
			return err
		}
		s.rules = append(s.rules, rule)
	}
	if len(s.rules) == 0 {
		s.dates = append(s.dates, s.start)
	}
	for _, p := range slices.Concat(e.all("RDATE"), e.all("EXDATE")) {
		for text := range strings.SplitSeq(strings.Trim(p.value, ","), ",") {
			if err := c.readDate(s, e, p, text); err != nil {
				return err
			}
		}
	}
	for _, override := range e.file.overrides[e.get("UID").value] {
		if err := c.readOverride(s, e, override); err != nil {
			return err
		}
	}
	slices.SortFunc(s.except, time.Time.Compare)
	slices.SortStableFunc(s.stretches[1:], func(a, b stretch) int { return a.from.Compare(b.from) })
	for _, date := range s.except {
		delete(s.periods, date)
	}
	return nil
}

func (c *icsClock) readDate(s *series, e *event, p property, text string) error {
	c.occurrences++
	from, to, isPeriod := strings.Cut(text, "/")
	start, err := c.wall(e, p, from)
	switch {
	case err != nil:
	case p.name == "EXDATE":
		s.except = append(s.except, dateOf(start))
	case isPeriod:
		s.periods[dateOf(start)], err = c.periodOf(e, p, from, to)
	default:
		s.dates = append(s.dates, dateOf(start))
	}
	return err
}

// periodOf reads an RDATE's period as an event of its own, since it has times even where its event has dates.
func (c *icsClock) periodOf(e *event, p property, from, to string) (extent, error) {
	end := property{name: "DTEND", value: to, zone: p.zone}
	if strings.Contains(strings.ToUpper(to), "P") {
		end.name = "DURATION"
	}
	start := property{name: "DTSTART", value: from, zone: cmp.Or(p.zone, e.get("DTSTART").zone)}
	x, err := c.extentOf(&event{file: e.file, properties: []property{start, end}})
	if err != nil {
		return x, within("RDATE", err)
	}
	return x, nil
}

// readOverride takes an occurrence out of the series. The event that stands in for it is an entry of its own.
func (c *icsClock) readOverride(s *series, e, override *event) error {
	c.occurrences++
	if c.occurrences > maxEntries {
		return tooMuch()
	}
	id := override.get("RECURRENCE-ID")
	original, err := c.wall(e, id, id.value)
	if err != nil {
		return err
	}
	s.except = append(s.except, dateOf(original))
	if id.reach != thisAndFuture {
		return nil
	}
	next := stretch{from: dateOf(original), dropped: true}
	if !override.is("STATUS", "CANCELLED") {
		x, err := c.extentOf(override)
		if err != nil {
			return err
		}
		var whole bool
		next, whole = stretchOf(next.from, x)
		next.dropped = !whole
	}
	s.stretches = append(s.stretches, next)
	return nil
}

// ruleByDates rewrites a rule's UNTIL as the last date on which an occurrence may start.
func (c *icsClock) ruleByDates(e *event, p property, start time.Time) (string, error) {
	rule := strings.ToUpper(strings.ReplaceAll(p.value, " ", ""))
	part := untilPart.FindString(rule)
	if part == "" {
		return rule, nil
	}
	text := strings.TrimPrefix(part, "UNTIL=")
	until, err := parseStamp(text, "")
	if err != nil {
		return "", within("RRULE", err)
	}
	last := until.Time
	written, _ := parseStamp(e.get("DTSTART").value, "") // extentOf has read it
	allDay := written.isDate || e.flaggedAllDay() || !written.isUTC && isMidnight(start)
	switch {
	case until.isDate:
	case allDay && (!until.isUTC || until.Second() != 0 || until.Minute()%15 != 0):
		// A second before a midnight ends the day before it.
		if until.isUTC && until.Second() == 59 {
			last = nearestMidnight(last.Add(time.Second)).AddDate(0, 0, -1)
		}
	case allDay && !e.flaggedAllDay():
		last = nearestMidnight(last) // Outlook gives the last day's local midnight
	default:
		if last, err = c.wall(e, property{name: "RRULE"}, text); err != nil {
			return "", err
		}
		last = last.Add(-start.Sub(dateOf(start)))
	}
	if last.Year() > 9999 {
		last = until.Time
	}
	return strings.Replace(rule, part, "UNTIL="+last.Format("20060102"), 1), nil
}

// addStretch keeps a rule as a rule where it can, and lists the dates of one that is cut short.
func (c *icsClock) addStretch(found *entry, s *series, i int) error {
	this := s.stretches[i]
	if this.dropped {
		return nil
	}
	var through time.Time
	if i+1 < len(s.stretches) {
		through = s.stretches[i+1].from.AddDate(0, 0, -1)
	}
	dates := slices.Clone(s.dates)
	for _, text := range s.rules {
		rule := schedule.RecurringDays{Start: dateText(s.start), RRule: text, Days: this.days, Shift: this.shift}
		for _, date := range s.except {
			rule.Except = append(rule.Except, dateText(date))
		}
		c.occurrences += len(s.except)
		// COUNT counts from the first occurrence, so such a rule cannot start anew.
		if through.IsZero() && (i == 0 || !strings.Contains(text, "COUNT=")) {
			rule.Start = dateText(this.from)
			found.rules = append(found.rules, rule)
			continue
		}
		listed, err := schedule.RuleDates(rule, through)
		if err != nil {
			return within("RRULE", err)
		}
		dates = append(dates, listed...)
		// Listing a rule's dates costs as much as reading many, however few it gives.
		c.occurrences += len(listed) + maxEntries/schedule.MaxRecurring
		if c.occurrences > maxEntries {
			return tooMuch()
		}
	}
	c.occurrences += len(s.dates)
	if c.occurrences > maxEntries {
		return tooMuch()
	}
	for _, date := range dates {
		_, excepted := slices.BinarySearchFunc(s.except, date, time.Time.Compare)
		if !excepted && (i == 0 || !date.Before(this.from)) && (through.IsZero() || !date.After(through)) {
			found.spans = append(found.spans, span{date.AddDate(0, 0, this.shift), this.days})
		}
	}
	return nil
}
