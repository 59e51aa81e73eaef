package schedule

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	ics "github.com/arran4/golang-ical"
)

var (
	// The library knows names and components only in upper case, with nothing around them.
	icsStructure = regexp.MustCompile(`(?im)^(?:(?:begin|end):.*|[a-z][a-z0-9-]*[;:])`)
	icsDuration  = regexp.MustCompile(`^\+?P(?:(\d{1,5})W)?(?:(\d{1,5})D)?(?:T(?:(\d{1,5})H)?(?:0+M)?(?:0+S)?)?$`)
	icsNewlines  = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

// ParseICS reads the all-day events of an iCalendar file as days off. Cancelled
// events, and those that take only part of a day, are left out.
func ParseICS(data []byte) (CalendarSpec, error) {
	text := icsNewlines.Replace(string(bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff")))))
	text = icsStructure.ReplaceAllStringFunc(text, func(s string) string { return strings.ToUpper(strings.TrimSpace(s)) })
	if !strings.HasPrefix(text, "BEGIN:VCALENDAR") {
		return CalendarSpec{}, invalid("this is not an iCalendar file in UTF-8: it does not start with BEGIN:VCALENDAR")
	}
	if !strings.HasSuffix(text, "END:VCALENDAR") {
		return CalendarSpec{}, invalid("the file does not end with END:VCALENDAR").Try("check that it was not cut short")
	}
	file, err := ics.ParseCalendar(strings.NewReader(text))
	if err != nil {
		return CalendarSpec{}, invalid("the iCalendar file cannot be read: %.200s", err.Error())
	}
	events := file.Events()
	reader := icsReader{replaced: map[string][]string{}}
	for _, step := range []func(icsEvent) error{reader.noteReplacement, reader.add} {
		for i, event := range events {
			e := icsEvent{event}
			if err := step(e); err != nil {
				return CalendarSpec{}, inPart(fmt.Sprintf("event %d (%.60q)", i+1, e.text(ics.ComponentPropertySummary)), err)
			}
		}
	}
	if len(reader.spec.Dates)+len(reader.spec.Recurring) == 0 {
		return CalendarSpec{}, invalid("none of the file's %d events is an all-day event that takes place", len(events)).
			Try("mark the days off as all-day events")
	}
	cal, err := NewCalendar(reader.spec)
	if err != nil {
		return CalendarSpec{}, err
	}
	return cal.Spec(), nil
}

type icsReader struct {
	spec CalendarSpec
	// replaced lists, by UID, the occurrences that another event moves or cancels.
	replaced map[string][]string
}

type icsEvent struct{ *ics.VEvent }

func (e icsEvent) text(name ics.ComponentProperty) string {
	if p := e.GetProperty(name); p != nil {
		return strings.TrimSpace(p.Value)
	}
	return ""
}

// flaggedAllDay finds Outlook's all-day events, which it may write as times.
func (e icsEvent) flaggedAllDay() bool {
	return keyword(e.text("X-MICROSOFT-CDO-ALLDAYEVENT")) == "true"
}

// day reads a date or time as written, whatever its zone: a day off is the same
// date everywhere. whole reports a date or a midnight.
func (e icsEvent) day(text string) (day int64, whole bool, err error) {
	m, err := parseStamp(text, time.UTC)
	if e.flaggedAllDay() && strings.HasSuffix(keyword(text), "z") {
		return dayOf(m.wall + daySeconds/2), true, err // a local midnight, given in UTC
	}
	return dayOf(m.wall), floorMod(m.wall, daySeconds) == 0, err
}

func (e icsEvent) days(name ics.ComponentProperty) (days []int64, err error) {
	for _, p := range e.GetProperties(name) {
		for text := range strings.SplitSeq(p.Value, ",") {
			day, _, err := e.day(text)
			if err != nil {
				return nil, inPart(string(name), err)
			}
			days = append(days, day)
		}
	}
	return days, nil
}

// extent gives the event's first day and its length, which is 0 unless it takes whole days.
func (e icsEvent) extent() (first, length int64, err error) {
	start := e.text(ics.ComponentPropertyDtStart)
	first, whole, err := e.day(start)
	if err != nil {
		return 0, 0, inPart("DTSTART", err)
	}
	if end := e.text(ics.ComponentPropertyDtEnd); end != "" {
		last, wholeEnd, err := e.day(end)
		if err != nil {
			return 0, 0, inPart("DTEND", err)
		}
		if last < first {
			return 0, 0, invalid("DTEND is before DTSTART")
		}
		length = last - first // DTEND is the day after
		if strings.Contains(keyword(end), "t2359") && !wholeEnd {
			length++
		} else if !wholeEnd {
			whole = false
		}
	} else if duration := strings.ToUpper(e.text(ics.ComponentPropertyDuration)); duration != "" {
		parts := icsDuration.FindStringSubmatch(duration)
		if parts == nil && len(start) == len("20060102") {
			return 0, 0, invalid("DURATION %.40q is not a number of days or weeks", duration)
		}
		for i, hours := range [...]int64{7 * 24, 24, 1} {
			if parts != nil {
				n, _ := strconv.ParseInt(parts[i+1], 10, 64) // absent is zero
				length += n * hours / 24
			}
		}
	}
	if len(start) == len("20060102") || e.flaggedAllDay() {
		return first, max(length, 1), nil
	}
	if !whole {
		return first, 0, nil
	}
	return first, length, nil
}

func (r *icsReader) noteReplacement(e icsEvent) error {
	days, err := e.days(ics.ComponentPropertyRecurrenceId)
	for _, day := range days {
		uid := e.Id()
		r.replaced[uid] = append(r.replaced[uid], dateText(day))
	}
	return err
}

func (r *icsReader) add(e icsEvent) error {
	if keyword(e.text(ics.ComponentPropertyStatus)) == "cancelled" {
		return nil
	}
	first, length, err := e.extent()
	if err != nil || length == 0 {
		return err
	}
	if e.HasProperty(ics.ComponentPropertyExrule) {
		return invalid("EXRULE is not supported in a calendar").Try("use EXDATE")
	}
	exdates, exErr := e.days(ics.ComponentPropertyExdate)
	starts, rErr := e.days(ics.ComponentPropertyRdate)
	if err := cmp.Or(exErr, rErr); err != nil {
		return err
	}
	var except []string
	if !e.HasProperty(ics.ComponentPropertyRecurrenceId) {
		except = append(except, r.replaced[e.Id()]...)
	}
	for _, day := range exdates {
		except = append(except, dateText(day))
	}
	for _, rule := range e.GetProperties(ics.ComponentPropertyRrule) {
		text := strings.ReplaceAll(rule.Value, " ", "")
		if _, err := parseRecur(text); err != nil {
			return inPart("RRULE", err)
		}
		r.spec.Recurring = append(r.spec.Recurring, RecurringDays{Start: dateText(first), RRule: untilAsDate(text), Days: int(length), Except: except})
	}
	if !e.HasProperty(ics.ComponentPropertyRrule) {
		starts = append(starts, first)
	}
	_, dropped, err := parseDates("EXDATE", except)
	if err != nil {
		return err
	}
	for _, start := range starts {
		if dropped.has(start) {
			continue
		}
		if int64(len(r.spec.Dates))+length > MaxCalendarDates {
			return CalendarTooLarge()
		}
		for day := start; day < start+length; day++ {
			r.spec.Dates = append(r.spec.Dates, dateText(day))
		}
	}
	return nil
}

var midnightUntil = regexp.MustCompile(`(?i)UNTIL=\d{8}T\d\d[03]000Z`)

// untilAsDate mends Outlook's UNTIL, the last day's local midnight in UTC, which
// east of Greenwich is on the day before.
func untilAsDate(rule string) string {
	return midnightUntil.ReplaceAllStringFunc(rule, func(part string) string {
		until, _ := parseStamp(part[len("UNTIL="):], time.UTC) // parseRecur has checked it
		return "UNTIL=" + dateOf(min(dayOf(until.wall+daySeconds/2), maxDay)).Format("20060102")
	})
}
