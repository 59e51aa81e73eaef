package calendarfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	ics "github.com/arran4/golang-ical"
)

// icsProperties is what is read of a file. A fault in any other line cannot change a day.
var icsProperties = []string{
	"BEGIN", "END", "UID", "SUMMARY", "DESCRIPTION", "CATEGORIES", "STATUS", "DTSTART", "DTEND", "DURATION", "RRULE", "EXRULE", "RDATE",
	"EXDATE", "RECURRENCE-ID", "TZID", "X-WR-TIMEZONE", "X-MICROSOFT-CDO-ALLDAYEVENT", "X-MICROSOFT-MSNCALENDAR-ALLDAYEVENT",
	"X-FUNAMBOL-ALLDAY", "X-APPLE-SPECIAL-DAY",
}

type property struct{ name, value, zone, reach string }

// event is a VEVENT.
type event struct {
	number     int
	properties []property
	file       *icsCalendar
}

// icsCalendar is a VCALENDAR. A file may hold several.
type icsCalendar struct {
	// zones is the zone that it declares, or else those that it defines.
	zone  string
	zones []string
	// marksDaysOff says that it marks its days off, so that its other events are none.
	marksDaysOff bool
	// filesDaysOff says that it has a category for statutory holidays, and so others for mere feasts.
	filesDaysOff bool
	// overrides holds, by UID, the events that change occurrences of another.
	overrides map[string][]*event
}

func (e *event) all(name string) []property {
	return slices.DeleteFunc(slices.Clone(e.properties), func(p property) bool { return p.name != name || p.value == "" })
}

func (e *event) get(name string) property {
	if i := slices.IndexFunc(e.properties, func(p property) bool { return p.name == name }); i >= 0 {
		return e.properties[i]
	}
	return property{name: name}
}

func (e *event) is(name, value string) bool { return strings.EqualFold(e.get(name).value, value) }

func (r *reader) readICS(text string) error {
	events, err := parseICS(text[icsStart.FindStringIndex(text)[0]:])
	if err != nil {
		return err
	}
	if len(events) == 0 {
		return invalid("the file has no events")
	}
	titles := map[string]string{}
	for _, e := range events {
		uid := e.get("UID").value
		if e.get("RECURRENCE-ID").value != "" {
			e.file.overrides[uid] = append(e.file.overrides[uid], e)
		} else {
			titles[uid] = e.get("SUMMARY").value
		}
		e.file.marksDaysOff = e.file.marksDaysOff || e.is("X-APPLE-SPECIAL-DAY", "WORK-HOLIDAY")
		e.file.filesDaysOff = e.file.filesDaysOff || statutoryParts.partOf(fold(e.categories()))
	}
	clock := &icsClock{reader: r, zones: zoneCache{}}
	for _, e := range events {
		found := entry{where: fmt.Sprintf("event %d", e.number), title: e.get("SUMMARY").value}
		if e.get("RECURRENCE-ID").value != "" {
			found.title = cmp.Or(found.title, titles[e.get("UID").value])
		}
		found.mark, found.scopes = e.marks()
		if e.get("DTSTART").value == "" {
			found.mark = cmp.Or(found.mark, undated)
		} else {
			found.err = clock.addDays(&found, e)
		}
		if clock.occurrences > maxEntries {
			return tooMuch()
		}
		if err := r.add(found); err != nil {
			return err
		}
	}
	return nil
}

// marks reads what the publisher says of an event.
func (e *event) marks() (mark, []scope) {
	kind, advice, _ := strings.Cut(e.get("DESCRIPTION").value, "\n")
	switch {
	case e.is("STATUS", "CANCELLED"):
		return cancelled, nil
	case e.is("X-APPLE-SPECIAL-DAY", "ALTERNATE-WORKDAY"):
		return markedWorking, nil
	case e.is("X-APPLE-SPECIAL-DAY", "WORK-HOLIDAY"):
		return mark{}, nil
	case e.file.marksDaysOff:
		return leftOut("the file marks its days off, and not this one"), nil
	// In every language, Google tells where in its settings to hide an observance: "Google … > Holidays in …".
	case fold(kind) == "observance", strings.HasPrefix(kind, "Observance in "),
		strings.Contains(advice, "Google") && strings.Count(advice, ">") == 1 && !strings.Contains(advice, "<") &&
			!strings.Contains(strings.TrimSpace(advice), "\n"):
		return markedObservance, nil
	}
	if regions, ok := strings.CutPrefix(kind, "Public holiday in"); ok && strings.HasSuffix(e.get("UID").value, "@google.com") {
		return mark{}, []scope{scopeOf("region", strings.TrimPrefix(regions, ":"))}
	}
	categories := e.categories()
	switch m := markOf(categories); {
	case m == markedObservance, e.file.filesDaysOff && m == markedWorking: // elsewhere, people file their own events under Work
		return m, nil
	case e.file.filesDaysOff && categories != "" && !dayOffParts.partOf(fold(categories)):
		return leftOut("the file has a category for days off, and this is in another"), nil
	}
	return mark{}, nil
}

func (e *event) categories() string {
	var names []string
	for _, p := range e.all("CATEGORIES") {
		names = append(names, p.value)
	}
	return strings.Join(names, ",")
}

// parseICS follows the components itself, since the library's parser stops at
// a second calendar, and at a property that follows an event.
func parseICS(text string) (events []*event, err error) {
	var open []string
	var file *icsCalendar
	lines, values := ics.NewCalendarStream(strings.NewReader(strings.TrimSpace(text)+"\n")), 0
	for {
		line, _, err := lines.ReadLine()
		if line == nil && errors.Is(err, io.EOF) {
			break
		} else if line == nil {
			return nil, invalid("the iCalendar file cannot be read: %v", err)
		}
		p, err := parseProperty(strings.TrimSpace(string(*line)))
		if err != nil {
			return nil, err
		}
		values++
		if values > maxValues || len(events) > maxEntries {
			return nil, tooMuch()
		}
		component, inner := strings.ToUpper(p.value), ""
		if len(open) > 0 {
			inner = open[len(open)-1]
		}
		switch {
		case p.name == "BEGIN" && inner == "" && component != "VCALENDAR":
			return nil, invalid("after event %d, BEGIN:%.40s stands outside any VCALENDAR", len(events), component)
		case p.name == "BEGIN" && component == "VEVENT" && inner != "VCALENDAR", p.name == "END" && component != inner && inner != "":
			return nil, invalid("after event %d, %s:%.40s comes where END:%.40s is due", len(events), p.name, component, inner)
		case p.name == "BEGIN":
			open = append(open, component)
			switch component {
			case "VCALENDAR":
				file = &icsCalendar{overrides: map[string][]*event{}}
			case "VEVENT":
				events = append(events, &event{number: len(events) + 1, file: file})
			}
		case p.name == "END" && inner != "":
			open = open[:len(open)-1]
		case inner == "VEVENT" && p.name != "":
			events[len(events)-1].properties = append(events[len(events)-1].properties, p)
		case inner == "VCALENDAR" && p.name == "X-WR-TIMEZONE":
			file.zone = p.value
		case inner == "VTIMEZONE" && p.name == "TZID":
			file.zones = append(file.zones, p.value)
		}
	}
	if len(open) > 0 {
		return nil, invalid("the file does not end with END:VCALENDAR").Try("check that it was not cut short")
	}
	return events, nil
}

// parseProperty gives a property with no name for a line that does not matter.
func parseProperty(line string) (property, error) {
	end := strings.IndexAny(line, ":;")
	if end < 0 {
		return property{}, nil
	}
	name := strings.ToUpper(strings.TrimSpace(line[:end]))
	if !slices.Contains(icsProperties, name) {
		return property{}, nil
	}
	parsed, err := ics.ParseProperty(ics.ContentLine(name + line[end:]))
	if err != nil || parsed == nil {
		if name == "DESCRIPTION" {
			return property{}, nil
		}
		return property{}, invalid("%.80q is not a valid iCalendar line", line)
	}
	p := property{name: name, value: strings.TrimSpace(parsed.Value)}
	for key, values := range parsed.ICalParameters {
		switch strings.ToUpper(key) {
		case "TZID":
			p.zone = strings.Join(values, ",")
		case "RANGE":
			p.reach = strings.ToUpper(strings.Join(values, ","))
		}
	}
	return p, nil
}
