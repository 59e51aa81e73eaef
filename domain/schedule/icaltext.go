package schedule

import (
	"strings"
	"time"
)

const (
	maxRuleText = 64 << 10
	// maxRules bounds the RRULE and EXRULE lines, each of which adds to every step.
	maxRules = 32
)

// contentLine is an iCalendar line such as DTSTART;TZID=Europe/Lisbon:20310305T090000.
type contentLine struct{ name, zone, valueType, value string }

var lineNames = []string{"DTSTART", "RRULE", "EXRULE", "RDATE", "EXDATE"}

// startsLine tells an indented line from the folded tail of the one before.
func startsLine(text string) bool {
	if end := strings.IndexAny(text, ":;"); end >= 0 {
		for _, name := range lineNames {
			if strings.EqualFold(text[:end], name) {
				return true
			}
		}
	}
	return false
}

func contentLines(text string) (lines []contentLine) {
	var pieces []string
	flush := func() {
		if len(pieces) > 0 {
			lines, pieces = append(lines, splitLine(strings.Join(pieces, ""))), pieces[:0]
		}
	}
	text = strings.TrimPrefix(text, "\ufeff")
	for raw := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		line := strings.TrimSpace(raw)
		if line == "" {
			continue
		}
		if indented := raw[0] == ' ' || raw[0] == '\t'; !indented || startsLine(line) {
			flush()
		}
		pieces = append(pieces, line)
	}
	flush()
	return lines
}

func splitLine(text string) contentLine {
	// The last colon, since a TZID can be an offset and no value here has one.
	colon := strings.LastIndexByte(text, ':')
	if first := strings.IndexAny(text, ":;="); first >= 0 && text[first] == '=' {
		return contentLine{name: "RRULE", value: text}
	} else if first >= 0 && text[first] == ':' {
		colon = first
	}
	if colon < 0 {
		return contentLine{name: text}
	}
	name, params, _ := strings.Cut(text[:colon], ";")
	line := contentLine{name: strings.ToUpper(strings.TrimSpace(name)), value: strings.TrimSpace(text[colon+1:])}
	for param := range strings.SplitSeq(params, ";") {
		key, value, _ := strings.Cut(param, "=")
		switch value = strings.Trim(value, `" `); keyword(key) {
		case "tzid":
			line.zone = value
		case "value":
			line.valueType = keyword(value)
		}
	}
	return line
}

// ownZone is the zone that the line names, if it names one.
func (l contentLine) ownZone() string {
	if l.zone == "" && strings.HasSuffix(keyword(l.value), "z") {
		return "UTC"
	}
	return l.zone
}

// dtstartOf finds the DTSTART of rule text and the zone, if any, that it names.
func dtstartOf(text string) (zone string, found bool) {
	if text == "" || len(text) > maxRuleText {
		return "", false
	}
	for _, line := range contentLines(text) {
		if line.name == "DTSTART" {
			return line.ownZone(), true
		}
	}
	return "", false
}

// parseStamp reads an iCalendar date or time. One without a Z is read in loc.
func parseStamp(text string, loc *time.Location) (moment, error) {
	digits, utc := strings.CutSuffix(strings.ToUpper(strings.TrimSpace(text)), "Z")
	layout, precision := "20060102T150405", time.Second
	if len(digits) == 8 && !utc {
		layout, precision = layout[:8], dayPrecision
	}
	t, err := time.Parse(layout, digits)
	if err != nil || len(digits) != len(layout) || t.Year() < 1 {
		return moment{}, invalid("%.40q is not an iCalendar date or time", text).
			Try("write 20310305, 20310305T090000 or 20310305T090000Z")
	}
	if utc {
		return moment{t.Unix() * micros, wallAt(loc, t.Unix()), precision}, nil
	}
	return moment{resolve(loc, t.Unix()) * micros, t.Unix(), precision}, nil
}

// stamps reads the line's list of dates or times.
func (l contentLine) stamps(loc *time.Location) (stamps []moment, err error) {
	if l.zone != "" {
		if loc, err = ParseZone(l.zone); err != nil {
			return nil, err
		}
	}
	for text := range strings.SplitSeq(l.value, ",") {
		if l.valueType == "period" {
			text, _, _ = strings.Cut(text, "/") // a run has a start but no length
		}
		m, err := parseStamp(text, loc)
		if err != nil {
			return nil, err
		}
		stamps = append(stamps, m)
	}
	return stamps, nil
}

// recurrenceSet is the whole text of an rrule schedule.
type recurrenceSet struct {
	loc             *time.Location
	start           moment
	rules, exrules  []*recur
	rdates, exdates []moment
}

// parseRecurrenceSet reads spec.RRule. loc is the zone that spec.Timezone names.
func parseRecurrenceSet(spec *Spec, loc *time.Location) (*recurrenceSet, error) {
	if len(spec.RRule) > maxRuleText {
		return nil, invalid("the rule text is longer than 64 KiB").Try("put long lists of days off in a calendar")
	}
	set := &recurrenceSet{loc: loc}
	lines := contentLines(spec.RRule)
	if len(lines) == 0 {
		return nil, invalid("the rule text is blank")
	}
	if err := set.findStart(lines, spec); err != nil {
		return nil, err
	}
	for _, line := range lines {
		if err := set.add(line); err != nil {
			return nil, err
		}
	}
	if len(set.rules)+len(set.exrules) > maxRules {
		return nil, invalid("there are more than %d RRULE and EXRULE lines", maxRules)
	}
	return set, nil
}

func (s *recurrenceSet) findStart(lines []contentLine, spec *Spec) (err error) {
	found := false
	for _, line := range lines {
		if line.name != "DTSTART" {
			continue
		}
		if found {
			return invalid("DTSTART is given twice")
		}
		found = true
		if line.zone != "" {
			own, err := ParseZone(line.zone)
			if err != nil {
				return inPart("DTSTART", err)
			}
			if spec.Timezone != "" && own.String() != s.loc.String() {
				return invalid("DTSTART is in %s, but timezone is %s", own, s.loc).Try("leave timezone out, or make them agree")
			}
			s.loc = own
		}
		if s.start, err = parseStamp(line.value, s.loc); err != nil {
			return inPart("DTSTART", err)
		}
	}
	if found {
		return nil
	}
	if spec.Start == "" {
		return invalid("the rule has no DTSTART").Try("add a DTSTART line, or set start")
	}
	if s.start, err = parseMoment(spec.Start, s.loc); err != nil {
		return at("schedule.start", err)
	}
	return nil
}

func (s *recurrenceSet) add(line contentLine) error {
	switch line.name {
	case "DTSTART":
	case "RRULE", "EXRULE":
		r, err := parseRecur(line.value)
		if err != nil {
			return inPart(line.name, err)
		}
		if line.name == "RRULE" {
			s.rules = append(s.rules, r)
		} else {
			s.exrules = append(s.exrules, r)
		}
	case "RDATE", "EXDATE":
		stamps, err := line.stamps(s.loc)
		if err != nil {
			return inPart(line.name, err)
		}
		if line.name == "RDATE" {
			s.rdates = append(s.rdates, stamps...)
		} else {
			s.exdates = append(s.exdates, stamps...)
		}
	default:
		return invalid("%.40q is not a line that a schedule takes", line.name).
			Try("use %s, each on its own line", strings.Join(lineNames, ", "))
	}
	return nil
}
