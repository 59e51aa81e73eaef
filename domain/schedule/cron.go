package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"
)

const maxCronText = 1024

const (
	cronSecond = iota
	cronMinute
	cronHour
	cronDay
	cronMonth
	cronWeekday
)

var (
	cronParser = cron.MustNewParser(cron.Second | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Extended)

	cronFields = [...]struct {
		name, values string
		// last is the greatest value and size the number of distinct ones.
		first, last, size int
	}{
		{"second", "0-59", 0, 59, 60}, {"minute", "0-59", 0, 59, 60}, {"hour", "0-23", 0, 23, 24},
		{"day of the month", "1-31, L, L-3, LW or 15W", 1, 31, 31}, {"month", "1-12 or JAN-DEC", 1, 12, 12},
		{"weekday", "0-7, SUN-SAT, 5L or 5#3", 0, 7, 7},
	}
	cronMacros = map[string]string{
		"@yearly": "0 0 1 1 *", "@annually": "0 0 1 1 *", "@monthly": "0 0 1 * *", "@weekly": "0 0 * * 0",
		"@daily": "0 0 * * *", "@midnight": "0 0 * * *", "@hourly": "0 * * * *",
	}
	lastWeekday = regexp.MustCompile(`\b([0-7]|sun|mon|tue|wed|thu|fri|sat)l\b`)
	// fullName finds the tail of a name written out, which the library does not know.
	fullName = regexp.MustCompile(`\b(?:(sun|mon|fri)day|(tue)sday|(wed)nesday|(thu)rsday|(sat)urday|(jan|feb)r?uary|` +
		`(mar)ch|(apr)il|(jun)e|(jul)y|(aug)ust|(sep)tember|(oct)ober|(nov|dec)ember)\b`)
)

// cronLine is a parsed cron line.
type cronLine struct {
	fields []string // always six
	sets   *cron.SpecSchedule
}

func parseCron(text string) (cronLine, error) {
	if len(text) > maxCronText {
		return cronLine{}, invalid("the line is longer than %d characters", maxCronText)
	}
	text = keyword(text)
	if strings.HasPrefix(text, "@") {
		line, ok := cronMacros[text]
		if !ok {
			return cronLine{}, invalid("%.40q is not a known macro", text).
				Try("use @yearly, @monthly, @weekly, @daily or @hourly; for an interval, set every")
		}
		text = line
	}
	if strings.Contains(text, "@") {
		return cronLine{}, invalid("a macro such as @daily must be the whole line")
	}
	if strings.Contains(text, "tz=") {
		return cronLine{}, invalid("the line names a time zone").Try("put the zone in timezone")
	}
	fields := strings.Fields(text)
	if len(fields) == 5 {
		fields = slices.Insert(fields, 0, "0")
	}
	if len(fields) != 6 {
		return cronLine{}, invalid("a cron line has 5 fields, or 6 with seconds first, but this has %d", len(fields)).
			Try("write minute, hour, day of the month, month and weekday, as in 0 9 * * MON")
	}
	plain := make([]string, len(fields))
	for i, field := range fields {
		var err error
		if plain[i], err = librarySpelling(i, field); err != nil {
			return cronLine{}, cronFieldError(i, field, err)
		}
	}
	parsed, err := cronParser.Parse(strings.Join(plain, " "))
	if err == nil {
		return cronLine{fields, parsed.(*cron.SpecSchedule)}, nil
	}
	for i, field := range plain {
		if _, err := fieldValues(i, field); err != nil {
			return cronLine{}, cronFieldError(i, fields[i], err)
		}
	}
	return cronLine{}, invalid("%.200s", err.Error())
}

// librarySpelling rewrites what the library would refuse or misread.
func librarySpelling(i int, field string) (string, error) {
	if i >= cronMonth && len(field) > 3 {
		field = fullName.ReplaceAllStringFunc(field, func(name string) string { return name[:3] })
	}
	if i == cronWeekday && strings.Contains(field, "l") {
		field = lastWeekday.ReplaceAllString(field, "$1#L")
	}
	items := strings.Split(field, ",")
	for n, item := range items {
		span, step, stepped := strings.Cut(item, "/")
		var err error
		switch {
		case span == "":
			err = errors.New("a value is missing")
		case len(span) > 1 && strings.ContainsAny(span, "*?"):
			err = errors.New("a star cannot be part of a range")
		case stepped:
			items[n], err = listSteps(i, span, step)
		}
		if err != nil {
			return "", err
		}
	}
	return strings.Join(items, ","), nil
}

// listSteps writes out a stepped range. The library refuses one with a single
// value, such as */60 or 45/15, and counts Sunday twice in FRI-TUE/2.
func listSteps(i int, span, stepText string) (string, error) {
	field := cronFields[i]
	step, err := strconv.Atoi(stepText)
	if err != nil || step < 1 || step > field.size {
		return "", fmt.Errorf("a step is 1 to %d and starts afresh in each cycle, so a longer interval needs every", field.size)
	}
	from, _, isRange := strings.Cut(span, "-")
	switch {
	case (span == "*" || span == "?") && step < field.size:
		return "*/" + stepText, nil
	case span == "*" || span == "?":
		return strconv.Itoa(field.first), nil
	case !isRange:
		span += "-" + strconv.Itoa(field.last)
	}
	start, startErr := fieldValues(i, from)
	values, spanErr := fieldValues(i, span)
	if err := cmp.Or(startErr, spanErr); err != nil {
		return "", err
	}
	if start == 0 {
		return "", errors.New("a step cannot follow L, W or #")
	}
	var list []string
	for n := 0; n < field.size; n += step {
		if value := (bits.TrailingZeros64(start)-field.first+n)%field.size + field.first; values>>value&1 != 0 {
			list = append(list, strconv.Itoa(value))
		}
	}
	return strings.Join(list, ","), nil
}

// fieldValues parses one field alone.
func fieldValues(i int, field string) (uint64, error) {
	parsed, err := cronParser.Parse(strings.Repeat("* ", i) + field + strings.Repeat(" *", cronWeekday-i))
	if err != nil {
		return 0, err
	}
	sets := parsed.(*cron.SpecSchedule)
	return [...]uint64{sets.Second, sets.Minute, sets.Hour, sets.Dom, sets.Month, cron.NormalizeDOW(sets.Dow)}[i], nil
}

func cronFieldError(i int, field string, why error) error {
	return invalid("the %s field %.40q is wrong: %.200s", cronFields[i].name, field, why.Error()).
		Try("it takes %s, with lists, ranges and steps", cronFields[i].values)
}

func (c cronLine) starred(field int) bool { return strings.ContainsAny(c.fields[field][:1], "*?") }

// eitherDay is Vixie cron's rule: a day need match only one of the two day
// fields, unless one of them starts with a star.
func (c cronLine) eitherDay() bool { return !c.starred(cronDay) && !c.starred(cronWeekday) }

func (c cronLine) rule() *rule {
	r := newRule()
	r.hours, r.minutes, r.seconds = c.sets.Hour&everyHour, c.sets.Minute&wholeMinute, c.sets.Second&wholeMinute
	if c.starred(cronHour) {
		r.timing = byReading
	}
	if days := strings.Join(c.fields[cronDay:], " "); days != "* * *" {
		r.dates = sharedPattern("cron "+days, c.days)
	}
	return r
}

// days asks the library for midnights in UTC, where no clock changes.
func (c cronLine) days(year int) (days yearSet) {
	midnights := *c.sets
	midnights.Hour, midnights.Minute, midnights.Second = 1, 1, 1
	midnights.Location, midnights.MaxSearchYears, midnights.DowOrDom = time.UTC, 1, c.eitherDay()
	t := dateOf(newYear(year)).Add(-time.Second)
	for t = midnights.Next(t); t.Year() == year; t = midnights.Next(t) {
		days.add(int64(t.YearDay() - 1))
	}
	return days
}
