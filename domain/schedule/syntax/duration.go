package syntax

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/belfry/belfry/domain/problem"
)

// Period is a length of time. Days and months follow the wall clock.
type Period struct {
	Elapsed      time.Duration
	Days, Months int64
}

var periodUnits = func() map[string]Period {
	units := map[string]Period{}
	for names, unit := range map[string]Period{
		"ms millisecond milliseconds": {Elapsed: time.Millisecond},
		"s sec secs second seconds":   {Elapsed: time.Second},
		"m min mins minute minutes":   {Elapsed: time.Minute},
		"h hr hrs hour hours":         {Elapsed: time.Hour},
		"d day days":                  {Days: 1},
		"w wk week weeks":             {Days: 7},
		"mo month months":             {Months: 1},
		"y yr year years":             {Months: 12},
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

// ParsePeriod reads a length of time in any units.
func ParsePeriod(text string) (Period, error) {
	var sum Period
	var total float64
	for rest := WithoutISO(strings.TrimSpace(text)); ; {
		term := periodTerm.FindStringSubmatch(rest)
		if term == nil {
			return sum, problem.New(problem.Invalid, "%.60q is not a duration", text).
				Try("write a number and a unit, as in 90s, 15m, 1h30m, 2d or PT10M")
		}
		if term[2] == "M" {
			return sum, problem.New(problem.Invalid, "M in %.60q could mean minutes or months", text).Try("write m or mo")
		}
		unit, ok := periodUnits[strings.ToLower(term[2])]
		if !ok {
			return sum, problem.New(problem.Invalid, "%.20q is not a unit of time", term[2]).Try("use ms, s, m, h, d, w, mo or y")
		}
		n, _ := strconv.ParseFloat(term[1], 64) // too many digits give infinity, refused next
		total += n * float64(unit.Elapsed+time.Duration(unit.Days*24+unit.Months*732)*time.Hour)
		if total > float64(longestPeriod) {
			return sum, problem.New(problem.Invalid, "%.60q is longer than 200 years", text)
		}
		if unit.Elapsed == 0 && n != math.Trunc(n) {
			return sum, problem.New(problem.Invalid, "%.60q has a fraction of a day, week, month or year", text).Try("use a smaller unit, as in 36h")
		}
		sum.Elapsed += time.Duration(math.Round(n*float64(unit.Elapsed/time.Microsecond))) * time.Microsecond
		sum.Days += int64(n) * unit.Days
		sum.Months += int64(n) * unit.Months
		rest = rest[len(term[0]):]
		if rest == "" {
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
	p, err := ParsePeriod(text)
	if err != nil {
		return 0, err
	}
	if p.Months != 0 {
		return 0, problem.New(problem.Invalid, "%.60q has months or years, whose length varies", text).Try("use days, as in 30d")
	}
	return p.Elapsed + time.Duration(p.Days)*24*time.Hour, nil
}
