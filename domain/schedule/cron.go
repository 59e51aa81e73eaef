package schedule

import (
	"regexp"
	"slices"
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"
)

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

	cronFields = [...]struct{ name, values string }{
		{"second", "0-59"}, {"minute", "0-59"}, {"hour", "0-23"},
		{"day of the month", "1-31, L, L-3, LW or 15W"}, {"month", "1-12 or JAN-DEC"},
		{"weekday", "0-7, SUN-SAT, 5L or 5#3"},
	}
	cronMacros = map[string]string{
		"@yearly": "0 0 1 1 *", "@annually": "0 0 1 1 *", "@monthly": "0 0 1 * *", "@weekly": "0 0 * * 0",
		"@daily": "0 0 * * *", "@midnight": "0 0 * * *", "@hourly": "0 * * * *",
	}
	lastWeekday = regexp.MustCompile(`\b([0-7]|sun|mon|tue|wed|thu|fri|sat)l\b`)
	// fullName finds the tail of a name written out, which the library does not know.
	fullName = regexp.MustCompile(`\b(?:(sun|mon|fri)day|(tue)sday|(wed)nesday|(thu)rsday|(sat)urday|(jan|feb)r?uary|` +
		`(mar)ch|(apr)il|(jun)e|(jul)y|(aug)ust|(sep)tember|(oct)ober|(nov|dec)ember)\b`)
	// wholeStep finds steps as long as their field, common in crontabs but
	// refused by the library. They mean the field's first value.
	wholeStep = [...]string{cronSecond: "*/60", cronMinute: "*/60", cronHour: "*/24"}
)

// cronLine is a parsed cron line.
type cronLine struct {
	fields []string // always six
	sets   *cron.SpecSchedule
}

func parseCron(text string) (cronLine, error) {
	text = keyword(text)
	if strings.HasPrefix(text, "@") {
		line, ok := cronMacros[text]
		if !ok {
			return cronLine{}, invalid("%.40q is not a known macro", text).
				Try("use @yearly, @monthly, @weekly, @daily or @hourly; for an interval, set every")
		}
		text = line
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
		if slices.Contains(strings.Split(field, ","), "") {
			return cronLine{}, cronFieldError(i, field, "the list has an empty item")
		}
		plain[i] = librarySpelling(i, field)
	}
	parsed, err := cronParser.Parse(strings.Join(plain, " "))
	if err != nil {
		return cronLine{}, blameField(fields, plain, err)
	}
	return cronLine{fields, parsed.(*cron.SpecSchedule)}, nil
}

func librarySpelling(i int, field string) string {
	if i <= cronHour && field == wholeStep[i] {
		return "0"
	}
	if i >= cronMonth && len(field) > 3 {
		field = fullName.ReplaceAllStringFunc(field, func(name string) string { return name[:3] })
	}
	if i == cronWeekday && strings.Contains(field, "l") {
		field = lastWeekday.ReplaceAllString(field, "$1#L")
	}
	return field
}

// blameField finds the field at fault by parsing each alone.
func blameField(fields, plain []string, whole error) error {
	for i, field := range plain {
		alone := strings.Repeat("* ", i) + field + strings.Repeat(" *", len(plain)-1-i)
		if _, err := cronParser.Parse(alone); err != nil {
			return cronFieldError(i, fields[i], err.Error())
		}
	}
	return invalid("%.200s", whole.Error())
}

func cronFieldError(i int, field, why string) error {
	return invalid("the %s field %.40q is wrong: %.200s", cronFields[i].name, field, why).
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
