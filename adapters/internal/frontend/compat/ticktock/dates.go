package ticktock

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/belfry/belfry/domain/schedule"
)

var (
	// typedDate is a date in either order, and whatever follows it.
	typedDate = regexp.MustCompile(`^(\d{4}|\d\d?)([-/])(\d\d?)([-/])(\d{4}|\d\d?)(?:\s+(\d\d?):(\d\d?):(\d\d?)(.*)|(T.+))?$`)
	hasOffset = regexp.MustCompile(`(?i):.*(Z|UTC|[+-][\d:]+)$`)

	errDate = errors.New("must be a date that exists, such as 2035-06-16 15:00:00 or 16/06/2035 15:00:00")
	errGap  = errors.New("a clock change skips this time in the task's zone")
)

// readClock reads a date as its clock reading, held in UTC. One with an offset
// is exact instead: the instant itself.
func readClock(text string) (t time.Time, timed, exact bool, err error) {
	p := typedDate.FindStringSubmatch(strings.TrimSpace(text))
	if p == nil || p[2] != p[4] {
		return t, false, false, errDate
	}
	if len(p[1]) != 4 {
		p[1], p[5] = p[5], p[1]
	}
	iso := p[1] + "-" + p[3] + "-" + p[5] + p[10]
	if p[6] != "" {
		iso += fmt.Sprintf("T%s:%02s:%02s%s", p[6], p[7], p[8], p[9])
	}
	t, precision, err := schedule.ParseTime(iso, time.UTC)
	if err != nil {
		return t, false, false, errDate
	}
	return t, precision < 24*time.Hour, hasOffset.MatchString(iso), nil
}

// readInstant reads a start or an end. As in Java, a time that the clock shows
// twice is the later one.
func readInstant(text string, zone *time.Location) (time.Time, error) {
	clock, timed, exact, err := readClock(text)
	switch {
	case err != nil || !timed:
		return clock, errDate
	case exact:
		return clock.In(zone), nil
	}
	// A clock that repeats an hour has the later of the two offsets around it the second time.
	for _, nearby := range [...]time.Duration{24 * time.Hour, 0, -24 * time.Hour} {
		_, offset := clock.Add(nearby).In(zone).Zone()
		t := clock.Add(-time.Duration(offset) * time.Second).In(zone)
		if _, actual := t.Zone(); actual == offset {
			return t, nil
		}
	}
	return clock, errGap
}

// readDay reads an entry's date as 2036-05-14.
func readDay(text string, zone *time.Location) (string, error) {
	t, _, exact, err := readClock(text)
	if exact {
		t = t.In(zone)
	}
	return t.Format(time.DateOnly), err
}

// javaDate prints an instant as java.util.Date does.
func javaDate(t time.Time, zone *time.Location) string {
	if t.IsZero() {
		return ""
	}
	t = t.In(zone)
	if name, _ := t.Zone(); name[0] == '+' || name[0] == '-' {
		return t.Format("Mon Jan 02 15:04:05 GMT-07:00 2006")
	}
	return t.Format("Mon Jan 02 15:04:05 MST 2006")
}
