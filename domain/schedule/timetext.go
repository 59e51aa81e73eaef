package schedule

import (
	"math"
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
	parts := timeForm.FindStringSubmatch(strings.ToUpper(strings.TrimSpace(text)))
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
		var err error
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

// period is a length of time. Days and months follow the wall clock.
type period struct {
	elapsed      time.Duration
	days, months int64
}

var periodUnits = func() map[string]period {
	units := map[string]period{}
	for names, unit := range map[string]period{
		"ms millisecond milliseconds": {elapsed: time.Millisecond},
		"s sec secs second seconds":   {elapsed: time.Second},
		"m min mins minute minutes":   {elapsed: time.Minute},
		"h hr hrs hour hours":         {elapsed: time.Hour},
		"d day days":                  {days: 1},
		"w wk week weeks":             {days: 7},
		"mo month months":             {months: 1},
		"y yr year years":             {months: 12},
	} {
		for name := range strings.FieldsSeq(names) {
			units[name] = unit
		}
	}
	return units
}()

var periodTerm = regexp.MustCompile(`^(\d+(?:\.\d+)?)\s*([A-Za-z]+)\s*`)

// longestPeriod keeps every sum within a time.Duration.
const longestPeriod = 200 * 366 * 24 * time.Hour

func parsePeriod(text string) (period, error) {
	var sum period
	var total float64
	for rest := strings.TrimSpace(text); ; {
		term := periodTerm.FindStringSubmatch(rest)
		if term == nil {
			return sum, invalid("%.60q is not a duration", text).Try("write a number and a unit, as in 90s, 15m, 1h30m or 2d")
		}
		if term[2] == "M" {
			return sum, invalid("M in %.60q could mean minutes or months", text).Try("write m or mo")
		}
		unit, ok := periodUnits[strings.ToLower(term[2])]
		if !ok {
			return sum, invalid("%.20q is not a unit of time", term[2]).Try("use ms, s, m, h, d, w, mo or y")
		}
		n, _ := strconv.ParseFloat(term[1], 64) // too many digits give infinity, refused next
		total += n * float64(unit.elapsed+time.Duration(unit.days*24+unit.months*732)*time.Hour)
		if total > float64(longestPeriod) {
			return sum, invalid("%.60q is longer than 200 years", text)
		}
		if unit.elapsed == 0 && n != math.Trunc(n) {
			return sum, invalid("%.60q has a fraction of a day, week, month or year", text).Try("use a smaller unit, as in 36h")
		}
		sum.elapsed += time.Duration(math.Round(n*float64(unit.elapsed/time.Microsecond))) * time.Microsecond
		sum.days += int64(n) * unit.days
		sum.months += int64(n) * unit.months
		if rest = rest[len(term[0]):]; rest == "" {
			return sum, nil
		}
	}
}

// ParseDuration reads elapsed time such as 500ms, 90s, 1h30m, 2d or 1w. Here a
// day is 24 hours.
func ParseDuration(text string) (time.Duration, error) {
	if strings.TrimSpace(text) == "0" {
		return 0, nil
	}
	p, err := parsePeriod(text)
	if err != nil {
		return 0, err
	}
	if p.months != 0 {
		return 0, invalid("%.60q has months or years, whose length varies", text).Try("use days, as in 30d")
	}
	return p.elapsed + time.Duration(p.days)*24*time.Hour, nil
}

// parseInterval reads the value of every or after_finish.
func parseInterval(text string) (period, error) {
	p, err := parsePeriod(text)
	switch {
	case err != nil:
		return p, err
	case p.elapsed != 0 && p.days+p.months != 0:
		return p, invalid("%.60q mixes elapsed time with calendar days, which differ when the clock changes", text).
			Try("use one of the two, as in 36h or 2d")
	case p.days != 0 && p.months != 0:
		return p, invalid("%.60q mixes months with days", text).Try("use one of the two, as in 1mo or 45d")
	case p.days+p.months == 0 && p.elapsed < time.Second:
		return p, invalid("%.60q is shorter than the least interval, 1s", text)
	}
	return p, nil
}

// after is the instant n periods after from, with the day clamped to the end of
// a short month. A result past year 9999 is only known to be so.
func (p period) after(from moment, n int64, loc *time.Location) int64 {
	step := p.elapsed.Microseconds()
	if n > (maxMicro-minMicro)/(step+(p.days+28*p.months)*daySeconds*micros) {
		return maxMicro + 1
	}
	if step != 0 {
		return from.micro + n*step
	}
	year, month, day := dateOf(dayOf(from.wall)).Date()
	month += time.Month(n * p.months)
	target := dayOn(year, month, min(day, monthLength(year, month))) + n*p.days
	return sameTimeOn(target, from, loc)
}

// sameTimeOn is the instant at which another day has m's time of day.
func sameTimeOn(day int64, m moment, loc *time.Location) int64 {
	return resolve(loc, day*daySeconds+floorMod(m.wall, daySeconds))*micros + floorMod(m.micro, micros)
}
