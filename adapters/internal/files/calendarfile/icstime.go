package calendarfile

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	ics "github.com/arran4/golang-ical"

	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/schedule"
)

var (
	icsDuration = regexp.MustCompile(`^\+?P(?:(\d{1,4})W)?(?:(\d{1,5})D)?(?:T(?:(\d{1,5})H)?(?:(\d{1,7})M)?(?:(\d{1,8})S)?)?$`)
	// Some writers put ISO 8601's separators in.
	isoSeparators = strings.NewReplacer("-", "", ":", "")
)

// icsClock reads the times of events as the wall times of the place that the calendar is for.
// A wall time is held as a time in UTC.
type icsClock struct {
	*reader
	zones zoneCache
	// occurrences counts the work done on the dates of series.
	occurrences int
}

// zoneCache holds zones by their IANA or Windows names, and nil for others.
type zoneCache map[string]*time.Location

func (z zoneCache) find(name string) *time.Location {
	loc, known := z[name]
	if !known && name != "" {
		var err error
		if loc, err = schedule.ParseZone(name); err != nil {
			loc = ics.WindowsTimezoneToIANA(name)
		}
		z[name] = loc
	}
	return loc
}

// stamp is a date or a time as it is written.
type stamp struct {
	time.Time
	isDate, isUTC bool
}

func parseStamp(text, zone string) (stamp, error) {
	digits, utc := strings.CutSuffix(isoSeparators.Replace(strings.ToUpper(strings.TrimSpace(text))), "Z")
	const layout = "20060102T150405"
	if n := len(digits); n == 8 || n == 13 || n == 15 {
		if t, err := time.Parse(layout[:n], digits); err == nil && t.Year() > 1 {
			return stamp{t, n == 8, n > 8 && (utc || strings.EqualFold(zone, "UTC"))}, nil
		}
	}
	return stamp{}, invalid("%.40q is not an iCalendar date or time", text).Try("write 20310305, 20310305T090000 or 20310305T090000Z")
}

func wallIn(t time.Time, loc *time.Location) time.Time {
	_, offset := t.In(loc).Zone()
	return t.Add(time.Duration(offset) * time.Second)
}

func isMidnight(t time.Time) bool { return t.Equal(dateOf(t)) }

func (e *event) flaggedAllDay() bool {
	return e.is("X-MICROSOFT-CDO-ALLDAYEVENT", "TRUE") || e.is("X-MICROSOFT-MSNCALENDAR-ALLDAYEVENT", "TRUE") || e.is("X-FUNAMBOL-ALLDAY", "1")
}

// fileZone is the zone that the event or its calendar names, or nil.
func (c *icsClock) fileZone(e *event) *time.Location {
	names := []string{e.get("DTSTART").zone, e.file.zone}
	if len(e.file.zones) == 1 {
		names = append(names, e.file.zones[0])
	}
	for _, name := range names {
		if loc := c.zones.find(name); loc != nil && loc != time.UTC {
			return loc
		}
	}
	return nil
}

// wall reads one of an event's times. One with a zone of its own stands as written: a day off is the same date everywhere.
func (c *icsClock) wall(e *event, p property, text string) (time.Time, error) {
	s, err := parseStamp(text, p.zone)
	if err != nil {
		return time.Time{}, within(p.name, err)
	}
	if !s.isUTC {
		return s.Time, nil
	}
	if e.flaggedAllDay() {
		return c.localMidnight(e, s.Time)
	}
	start, _ := parseStamp(e.get("DTSTART").value, "") // it is refused where it is read
	if start.isDate && p.name == "DTEND" {
		return s.Time, nil
	} else if start.isDate {
		return nearestMidnight(s.Time), nil
	}
	if own := c.zones.find(e.get("DTSTART").zone); own != nil && own != time.UTC {
		return wallIn(s.Time, own), nil
	}
	if c.zone == nil && isMidnight(start.Time) && c.endsADay(e, time.UTC) {
		return s.Time, nil // whole days, from a writer that knows no zones
	}
	loc := cmp.Or(c.zone, c.fileZone(e))
	if loc == nil && c.home != nil && isMidnight(wallIn(start.Time, c.home)) && c.endsADay(e, c.home) {
		loc = c.home
	}
	return wallIn(s.Time, cmp.Or(loc, time.UTC)), nil
}

// endsADay reports whether an event ends as a day does in a zone, or gives no end.
func (c *icsClock) endsADay(e *event, loc *time.Location) bool {
	end, err := parseStamp(e.get("DTEND").value, "")
	return err != nil || isMidnight(roundEnd(wallIn(end.Time, loc)))
}

// roundEnd takes 23:59 as the end of the day.
func roundEnd(end time.Time) time.Time {
	if next := dateOf(end.Add(time.Minute)); next.After(end) {
		return next
	}
	return end
}

func nearestMidnight(t time.Time) time.Time {
	if t.Hour() == 23 && t.Minute() == 59 {
		return dateOf(t) // the end of that day
	}
	return dateOf(t.Add(oneDay / 2))
}

// localMidnight finds the day that starts at t somewhere, as Outlook writes an all-day event.
// Only 10:00 and 11:00 UTC are midnight on both sides of the date line.
func (c *icsClock) localMidnight(e *event, t time.Time) (time.Time, error) {
	today, tomorrow := dateOf(t), dateOf(t).AddDate(0, 0, 1)
	switch clock := t.Sub(today); {
	case clock < 10*time.Hour:
		return today, nil
	case clock != 10*time.Hour && clock != 11*time.Hour:
		return tomorrow, nil
	}
	for _, loc := range []*time.Location{c.zone, c.fileZone(e), c.home} {
		if loc == nil {
			continue
		}
		if wall := wallIn(t, loc); wall.Sub(today).Abs() <= time.Hour {
			return today, nil
		} else if wall.Sub(tomorrow).Abs() <= time.Hour {
			return tomorrow, nil
		}
	}
	return today, problem.Field("timezone", "%s starts %s east of the date line, as in Hawaii, and %s west of it, as in New Zealand",
		t.Format("20060102T150405Z"), dateText(today), dateText(tomorrow)).Try("set timezone to the calendar's zone, such as Pacific/Auckland")
}

// extent is the wall times from which and until which an event takes place.
type extent struct{ start, end time.Time }

func (c *icsClock) extentOf(e *event) (x extent, err error) {
	start, end := e.get("DTSTART"), e.get("DTEND")
	if x.start, err = c.wall(e, start, start.value); err != nil {
		return x, err
	}
	x.end = x.start
	duration := e.get("DURATION").value
	if end.value != "" {
		x.end, err = c.wall(e, end, end.value)
	} else if duration != "" {
		x.end, err = after(x.start, duration)
	}
	if err != nil {
		return x, err
	}
	if x.end.Before(x.start) {
		return x, invalid("DTEND is before DTSTART")
	}
	x.end = roundEnd(x.end)
	if written, _ := parseStamp(start.value, ""); written.isDate || e.flaggedAllDay() {
		x.start = dateOf(x.start)
		x.end = x.start.AddDate(0, 0, max(daysFrom(x.start, x.end), 1))
	}
	return x, nil
}

func after(start time.Time, duration string) (time.Time, error) {
	m := icsDuration.FindStringSubmatch(strings.ToUpper(duration))
	if m == nil {
		return start, invalid("%.40q is not a duration such as P1D", duration)
	}
	seconds := number(m[3])*3600 + number(m[4])*60 + number(m[5])
	return start.AddDate(0, 0, 7*number(m[1])+number(m[2])).Add(time.Duration(seconds) * time.Second), nil
}

// days gives the whole days within x. If there are none, it gives the days that x touches.
func (x extent) days() (s span, whole bool) {
	first := dateOf(x.start.Add(oneDay - time.Second))
	if n := daysFrom(first, dateOf(x.end)); n > 0 {
		return span{first, n}, true
	}
	s = spanOf(dateOf(x.start), dateOf(x.end.Add(-time.Second)))
	return span{s.first, max(s.days, 1)}, false
}
