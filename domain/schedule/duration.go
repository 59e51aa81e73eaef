package schedule

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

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

// isoPeriod is an ISO 8601 duration. Its groups are in the units isoUnits.
var (
	isoPeriod = regexp.MustCompile(strings.ReplaceAll(`(?i)^P(?:#Y)?(?:#M)?(?:#W)?(?:#D)?(?:T(?:#H)?(?:#M)?(?:#S)?)?$`,
		"#", `(\d+(?:[.,]\d+)?)`))
	isoUnits = [...]string{"y", "mo", "w", "d", "h", "m", "s"}
)

// WithoutISO respells an ISO 8601 duration, PT1H30M as 1h30m, and leaves other text as it is.
func WithoutISO(text string) string {
	parts := isoPeriod.FindStringSubmatch(text)
	if parts == nil || !strings.ContainsAny(text, "0123456789") {
		return text
	}
	var terms strings.Builder
	for i, number := range parts[1:] {
		if strings.Trim(number, "0.,") != "" {
			terms.WriteString(strings.Replace(number, ",", ".", 1) + isoUnits[i])
		}
	}
	return cmp.Or(terms.String(), "0s")
}

// longestPeriod keeps every sum within a time.Duration.
const longestPeriod = 200 * 366 * 24 * time.Hour

func parsePeriod(text string) (period, error) {
	var sum period
	var total float64
	for rest := WithoutISO(strings.TrimSpace(text)); ; {
		term := periodTerm.FindStringSubmatch(rest)
		if term == nil {
			return sum, invalid("%.60q is not a duration", text).Try("write a number and a unit, as in 90s, 15m, 1h30m, 2d or PT10M")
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

// ParseDuration reads elapsed time such as 500ms, 90s, 1h30m, 2d, 1w or the ISO 8601
// PT10M. Here a day is 24 hours.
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
