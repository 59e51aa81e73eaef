package schedule

import (
	"regexp"
	"slices"
	"strings"
)

const maxCronText = 1024

// The fields of a cron line, in Quartz's order.
const (
	cronSecond = iota
	cronMinute
	cronHour
	cronDay
	cronMonth
	cronWeekday
	cronYear
)

// cronText is a line's fields in lower case, with those that it leaves out filled in.
type cronText [cronYear + 1]string

func (t *cronText) starred(field int) bool { return t[field][0] == '*' || t[field][0] == '?' }

var cronMacros = map[string]string{
	"@yearly": "0 0 0 1 1 *", "@annually": "0 0 0 1 1 *", "@monthly": "0 0 0 1 * *", "@weekly": "0 0 0 * * 0",
	"@daily": "0 0 0 * * *", "@midnight": "0 0 0 * * *", "@hourly": "0 0 * * * *",
}

// cronLine is a parsed cron line.
type cronLine struct {
	seconds, minutes, hours, months uint64
	days                            cronDays
	years                           []int // sorted, or nil for all
	// frequent means that the hour field starts with a star.
	frequent bool
	// daysKey is the same for lines that have the same days and months.
	daysKey string
	// stray refuses a range that passes its field's end, such as the hours 24-6. Only a stored line may have one.
	stray error
}

// parseCron reads a line as one dialect does. No dialect is Vixie's reading, less
// the steps that are longer than their field.
func parseCron(text string, d Dialect) (cronLine, error) {
	if len(text) > maxCronText {
		return cronLine{}, invalid("the line is longer than %d characters", maxCronText)
	}
	text = keyword(text)
	fields, err := splitCron(text, d)
	var line cronLine
	if err == nil {
		line, err = fields.parse(d)
	}
	if err != nil {
		return line, nameForeignCron(text, err)
	}
	return line, nil
}

func splitCron(text string, d Dialect) (t cronText, err error) {
	if d == AWS {
		text = awsWrapper.ReplaceAllString(text, "$1")
	}
	macro, isMacro := cronMacros[text]
	switch {
	case isMacro && quartzLike(d):
		return t, invalid("%s has no macros such as %s", dialectTitle(d), text).Try("leave dialect out")
	case isMacro:
		text = macro
	case strings.HasPrefix(text, "@"):
		return t, invalid("%.40q is not a known macro", text).
			Try("use @yearly, @monthly, @weekly, @daily or @hourly; for an interval, set every")
	case strings.Contains(text, "@"):
		return t, invalid("a macro such as @daily must be the whole line")
	case strings.Contains(text, "tz="):
		return t, invalid("the line names a time zone").Try("put the zone in timezone")
	}
	fields := strings.Fields(text)
	switch n := len(fields); {
	case d == AWS && n != 6:
		return t, invalid("an AWS cron line has 6 fields, but this has %d", n).
			Try("write minute, hour, day of the month, month, weekday and year, as in 0 9 ? * MON *, or change dialect")
	case d == Quartz && n != 6 && n != 7:
		return t, invalid("a Quartz cron line has 6 fields, or 7 with a year last, but this has %d", n).
			Try("write second, minute, hour, day of the month, month and weekday, as in 0 0 9 ? * MON, or change dialect")
	case d == Spring && n != 6:
		return t, invalid("a Spring cron line has 6 fields, but this has %d", n).
			Try("write second, minute, hour, day of the month, month and weekday, as in 0 0 9 * * MON, or change dialect")
	case d != Quartz && n != 5 && n != 6:
		return t, invalid("a cron line has 5 fields, or 6 with seconds first, but this has %d", n).
			Try("write minute, hour, day of the month, month and weekday, as in 0 9 * * MON")
	case d == AWS || n == 5:
		fields = slices.Insert(fields, 0, "0")
	}
	t[cronYear] = "*"
	copy(t[:], fields)
	return t, nil
}

func (t *cronText) parse(d Dialect) (cronLine, error) {
	line := cronLine{frequent: t.starred(cronHour)}
	for i, text := range t {
		field := cronFieldOf(i, d)
		if err := line.setField(field, text); err != nil {
			return line, field.refuse(text, err)
		}
	}
	switch d {
	case Quartz, AWS:
		if (t[cronDay] == "?") == (t[cronWeekday] == "?") {
			return line, invalid("%s needs a ? in exactly one of the day of the month and the weekday", dialectTitle(d)).
				Try("write ? in the one that does not matter")
		}
		line.days.keepEarliestNth()
	case Spring:
		line.days.skipsClosingSunday = true
	case Vixie:
		line.days.either = !t.starred(cronDay) && !t.starred(cronWeekday)
	default:
		line.days.either = !t.starred(cronDay) && !t.starred(cronWeekday) && !listsStar(t[cronDay]) && !listsStar(t[cronWeekday])
	}
	if !t.everyDay() {
		line.daysKey = "cron " + string(d) + " " + strings.Join(t[cronDay:cronYear], " ")
	}
	return line, nil
}

func (t *cronText) everyDay() bool {
	return !slices.ContainsFunc(t[cronDay:cronYear], func(field string) bool { return field != "*" && field != "?" })
}

// listsStar finds a whole star later in a list, as in 5,*. With no dialect, that too leaves the day to the other field.
var listsStar = regexp.MustCompile(`,[*?](/\+?0*1)?(,|$)`).MatchString

func (c *cronLine) setField(f cronField, text string) error {
	if f.index == cronYear && text == "*" {
		return nil
	}
	if err := f.checkList(text); err != nil {
		return err
	}
	sets := [...]*uint64{&c.seconds, &c.minutes, &c.hours, &c.days.dates, &c.months, &c.days.weekdays}
	for item := range strings.SplitSeq(text, ",") {
		var err error
		switch {
		case f.index == cronDay && isSpecialDate(item):
			err = c.days.addSpecialDate(f, item)
		case f.index == cronWeekday && isSpecialWeekday(item):
			err = c.days.addSpecialWeekday(f, item)
		case f.index == cronYear:
			err = f.expand(item, func(year int) { c.years = append(c.years, year) })
		default:
			add := func(value int) { *sets[f.index] |= 1 << f.bit(value) }
			err = f.expand(item, add)
			if err != nil && f.dialect == "" && f.expandStray(item, add) {
				c.stray, err = f.refuse(text, err), nil
			}
		}
		if err != nil {
			return err
		}
	}
	slices.Sort(c.years)
	c.years = slices.Compact(c.years)
	return nil
}

// sameTimes reports whether two lines mean the same, however they are written.
func (c cronLine) sameTimes(o cronLine) bool {
	return c.seconds == o.seconds && c.minutes == o.minutes && c.hours == o.hours && c.months == o.months &&
		slices.Equal(c.years, o.years) && c.days.same(o.days, c.months)
}

func (c cronLine) rule() *rule {
	r := newRule()
	r.hours, r.minutes, r.seconds = c.hours, c.minutes, c.seconds
	if c.frequent {
		r.timing = byReading
	}
	if c.daysKey != "" {
		r.dates = sharedPattern(c.daysKey, func(year int) yearSet { return c.days.inYear(year, c.months) })
	}
	if c.years != nil {
		r.years = c.years
		r.firstWall, r.lastWall = newYear(c.years[0])*daySeconds, newYear(c.years[len(c.years)-1]+1)*daySeconds-1
	}
	return r
}
