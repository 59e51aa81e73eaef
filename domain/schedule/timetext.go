package schedule

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

// moment is a time that a user wrote.
type moment struct {
	micro int64
	// wall is the clock reading that was meant. It differs from the instant's
	// own reading when the text names a time that the clock skips.
	wall      int64
	precision time.Duration
}

const dayPrecision = 24 * time.Hour

func (m moment) second() int64 { return floorDiv(m.micro, micros) }

func instant(micro int64) time.Time { return time.UnixMicro(micro).UTC() }

// floorMicro and ceilMicro clamp, since far times overflow UnixMicro.
func floorMicro(t time.Time) int64 {
	return min(max(t.Unix(), minSecond-1), maxSecond+1)*micros + int64(t.Nanosecond()/1000)
}

func ceilMicro(t time.Time) int64 { return floorMicro(t.Add(time.Microsecond - 1)) }

var timeForm = regexp.MustCompile(`^(\d{4})[-/](\d\d?)[-/](\d\d?)` +
	`(?:(?:T|\s+)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)?\s*(Z|UTC|[+-]\d\d(?::?\d\d)?)?)?$`)

// ParseTime reads RFC 3339, or a local time or bare date in loc, and returns it
// in UTC, rounded up to a microsecond. precision is how fine the text was: 24
// hours, a minute, a second, or 0 if it had a fraction.
func ParseTime(text string, loc *time.Location) (t time.Time, precision time.Duration, err error) {
	m, err := parseMoment(text, loc)
	if err != nil {
		return time.Time{}, 0, err
	}
	return instant(m.micro), m.precision, nil
}

func parseMoment(text string, loc *time.Location) (m moment, err error) {
	// Programs send RFC 3339 at a high rate, so it skips the regular expression.
	if t, failure := time.ParseInLocation(time.RFC3339, text, time.UTC); failure == nil {
		m.micro = ceilMicro(t)
		m.wall = wallAt(loc, m.second())
		if !strings.ContainsAny(text, ".,") {
			m.precision = time.Second
		}
	} else if m, err = parseTyped(text, loc); err != nil {
		return m, err
	}
	if m.micro < minMicro || m.micro > maxMicro || m.wall < minSecond || m.wall > maxSecond {
		return m, invalid("%q is outside the years 1 to 9999", text)
	}
	return m, nil
}

func parseTyped(text string, loc *time.Location) (moment, error) {
	spelt, err := yearFirst(strings.ToUpper(strings.TrimSpace(text)))
	if err != nil {
		return moment{}, err
	}
	parts := timeForm.FindStringSubmatch(spelt)
	if parts == nil {
		return moment{}, invalid("%.60q is not a date or time", text).
			Try("write the year first, as in 2031-03-05, 2031-03-05 09:00 or 2031-03-05T09:00:00Z")
	}
	var n [7]int
	for i := 1; i < len(n); i++ {
		n[i], _ = strconv.Atoi(parts[i]) // absent is zero
	}
	t := time.Date(n[1], time.Month(n[2]), n[3], n[4], n[5], n[6], 0, time.UTC)
	if int(t.Month()) != n[2] || t.Day() != n[3] || n[4] > 23 || n[5] > 59 || n[6] > 59 {
		return moment{}, invalid("there is no such date or time as %q", text)
	}
	written := loc
	if parts[8] != "" {
		if written, err = ParseZone(parts[8]); err != nil {
			return moment{}, err
		}
	}
	nanos, _ := strconv.ParseInt((parts[7] + "000000000")[:9], 10, 64)
	fraction := (nanos + 999) / 1000
	m := moment{wall: t.Unix() + fraction/micros}
	m.micro = resolve(written, m.wall)*micros + fraction%micros
	if parts[8] != "" {
		m.wall = wallAt(loc, m.second())
	}
	switch {
	case parts[4] == "":
		m.precision = dayPrecision
	case parts[6] == "":
		m.precision = time.Minute
	case parts[7] == "":
		m.precision = time.Second
	}
	return m, nil
}

func parseDate(text string) (day int64, err error) {
	m, err := parseMoment(text, time.UTC)
	if err != nil {
		return 0, err
	}
	if m.precision != dayPrecision {
		return 0, invalid("%q has a time of day", text).Try("write a date alone, as in 2031-03-05")
	}
	return dayOf(m.wall), nil
}

// sameTimeOn is the instant at which another day has m's time of day.
func sameTimeOn(day int64, m moment, loc *time.Location) int64 {
	return resolve(loc, day*daySeconds+floorMod(m.wall, daySeconds))*micros + floorMod(m.micro, micros)
}
