package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// cronField is one field of a cron line, as one dialect reads it.
type cronField struct {
	name, takes string
	// A star is first to last. cycle is the number of distinct values, after which a range wraps.
	first, last, cycle int
	// names are written in full, from the value first on.
	names   []string
	index   int
	dialect Dialect
}

var cronFields = [...]cronField{
	cronSecond: {name: "second", takes: "0-59", last: 59, cycle: 60},
	cronMinute: {name: "minute", takes: "0-59", last: 59, cycle: 60},
	cronHour:   {name: "hour", takes: "0-23", last: 23, cycle: 24},
	cronDay:    {name: "day of the month", takes: "1-31, L, L-3, LW or 15W", first: 1, last: 31, cycle: 31},
	cronMonth: {
		name: "month", takes: "1-12 or JAN-DEC", first: 1, last: 12, cycle: 12,
		names: strings.Fields("january february march april may june july august september october november december"),
	},
	cronWeekday: {
		name: "weekday", takes: "0-7, SUN-SAT, 5L or 5#3", last: 7, cycle: 7,
		names: strings.Fields("sunday monday tuesday wednesday thursday friday saturday"),
	},
	cronYear: {name: "year", takes: "1970-2199", first: 1970, last: 2199, cycle: 230},
}

var springWeekdays = strings.Fields("monday tuesday wednesday thursday friday saturday sunday")

func cronFieldOf(index int, d Dialect) cronField {
	f := cronFields[index]
	f.index, f.dialect = index, d
	switch {
	case index == cronWeekday && quartzLike(d):
		f.first, f.takes = 1, "1-7 from Sunday, SUN-SAT, 6L or 6#3"
	case index == cronWeekday && d == Spring:
		f.first, f.names = 1, springWeekdays // so */2 starts on Monday
	}
	return f
}

func (f cronField) refuse(text string, why error) error {
	return invalid("the %s field %.40q is wrong: %s", f.name, text, why.Error()).Try("it takes %s, with lists, ranges and steps", f.takes)
}

// bit is a value's place in a set. Weekdays count from Sunday as 0.
func (f cronField) bit(value int) int {
	switch {
	case f.index != cronWeekday:
		return value
	case quartzLike(f.dialect):
		return value - 1
	default:
		return value % 7
	}
}

// checkList refuses what the dialect does not allow in this field, or beside other items.
func (f cronField) checkList(text string) error {
	strict := f.dialect == Spring || quartzLike(f.dialect)
	switch {
	case strict && strings.Contains(text, "?") && (text != "?" || f.index != cronDay && f.index != cronWeekday):
		return fmt.Errorf("%s takes ? only as the whole day of the month or weekday", dialectTitle(f.dialect))
	case !quartzLike(f.dialect) || f.index != cronWeekday || !strings.Contains(text, ","):
	case strings.Contains(text, "l"), strings.Count(text, "#") > 1, f.dialect == AWS && strings.Contains(text, "#"):
		return fmt.Errorf("%s cannot list a weekday that has L or # beside others", dialectTitle(f.dialect))
	}
	return nil
}

// named gives the value of a month's or weekday's name, in full or of three letters.
func (f cronField) named(text string) (int, bool) {
	if text == "febuary" { //nolint:misspell // stored lines may have it
		text = "feb"
	}
	i := slices.IndexFunc(f.names, func(name string) bool { return text == name || text == name[:3] })
	return f.first + i, i >= 0
}

func (f cronField) value(text string) (int, error) {
	if n, ok := f.named(text); ok {
		return n, nil
	}
	least := f.first
	if f.index == cronWeekday && f.dialect == Spring {
		least = 0
	}
	n, err := strconv.Atoi(text)
	switch {
	case text == "":
		return 0, errors.New("a value is missing")
	case err != nil && f.names != nil:
		return 0, fmt.Errorf("%.40q is neither a number nor the name of a %s", text, f.name)
	case err != nil || n < least || n > f.last:
		return 0, fmt.Errorf("%.40q is not a number from %d to %d", text, least, f.last)
	}
	return n, nil
}

// expand gives add each value of one item of a list: a star, a value or a range, with or without a step.
func (f cronField) expand(item string, add func(value int)) (err error) {
	if quartzLike(f.dialect) {
		if item, err = f.asQuartzReads(item); err != nil {
			return err
		}
	}
	span, stepText, stepped := strings.Cut(item, "/")
	from, to, err := f.bounds(span, stepped)
	if err != nil {
		return err
	}
	step := 1
	if stepped {
		if step, err = f.step(stepText, strings.Contains(span, "-")); err != nil {
			return err
		}
	}
	for value := from; value <= to; value += step {
		if value > f.last {
			add(value - f.cycle)
		} else {
			add(value)
		}
	}
	return nil
}

// expandStray reads a wrapping range with an end outside the field, such as the hours 24-6 or
// the days 25-0. Formats 1 and 2 could store one, and it keeps its times.
func (f cronField) expandStray(item string, add func(value int)) bool {
	span, stepText, stepped := strings.Cut(item, "/")
	fromText, toText, _ := strings.Cut(span, "-")
	wide := f
	wide.last = math.MaxInt
	from, fromErr := wide.value(fromText)
	to, toErr := f.value(toText)
	if n, err := strconv.Atoi(toText); err == nil && n == 0 {
		to, toErr = 0, nil
	}
	step, stepErr := f.step(cmp.Or(stepText, "1"), true)
	if cmp.Or(fromErr, toErr, stepErr) != nil || from <= to || stepped && (stepText == "" || from > f.last) {
		return false
	}
	size := f.last - f.first + 1
	for value := from; value <= to+size; value += step {
		add((value-f.first)%size + f.first)
	}
	return true
}

// bounds gives a span's ends. The end of one that wraps lies in the next cycle.
func (f cronField) bounds(span string, stepped bool) (from, to int, err error) {
	if span == "*" || span == "?" {
		return f.first, f.last, nil
	}
	if strings.ContainsAny(span, "*?") {
		return 0, 0, errors.New("a star cannot be part of a range")
	}
	fromText, toText, isRange := strings.Cut(span, "-")
	from, err = f.value(fromText)
	switch {
	case err != nil || !isRange && !stepped:
		return from, from, err
	case !isRange:
		return from, f.last, nil
	}
	if to, err = f.value(toText); err != nil {
		return 0, 0, err
	}
	if f.dialect == Spring && f.index == cronWeekday && from == 7 {
		from = 0
	}
	switch {
	case from <= to:
		return from, to, nil
	case f.dialect == Spring:
		return 0, 0, errors.New("in Spring a range cannot wrap, so list its two parts")
	case f.index == cronYear:
		return 0, 0, errors.New("the range ends before it starts")
	}
	return from, to + f.cycle, nil
}

func (f cronField) step(text string, afterRange bool) (int, error) {
	longest := f.cycle
	switch {
	case f.dialect == Vixie, f.dialect == Spring, f.dialect == Quartz && afterRange:
		longest = math.MaxInt // these run at the first value only
	case f.dialect == Quartz:
		longest = min(f.last, f.cycle)
	}
	step, err := strconv.Atoi(text)
	switch {
	case err != nil || step < 1:
		return 0, fmt.Errorf("the step %.40q is not a whole number, 1 or more", text)
	case step > longest:
		return 0, fmt.Errorf("a step is 1 to %d and starts afresh in each cycle, so a longer interval needs every", longest)
	}
	return min(step, f.cycle+1), nil
}

var (
	// quartzNames is what Quartz reads of an item that starts with a name: three letters,
	// and three more only if a hyphen follows at once.
	quartzNames = regexp.MustCompile(`^([a-z]{3}(?:-[a-z]{3})?)[a-z]*(-[a-z]+)?(/\d+)?$`)
	zeroStep    = regexp.MustCompile(`^(\*|\d+)(?:-\d+)?/0+$`)
)

// asQuartzReads respells the items that Quartz accepts and reads in a way of its own.
func (f cronField) asQuartzReads(item string) (string, error) {
	if strings.HasPrefix(item, "/") {
		item = "*" + item
	}
	if parts := zeroStep.FindStringSubmatch(item); parts != nil && f.dialect == Quartz {
		return parts[1], nil
	}
	parts := quartzNames.FindStringSubmatch(item)
	if parts == nil || f.names == nil {
		return item, nil
	}
	span, _, _ := strings.Cut(item, "/")
	if _, _, err := f.bounds(span, false); err != nil {
		return "", err
	}
	if f.dialect == AWS && parts[2]+parts[3] != "" {
		return "", errors.New("AWS does not say what it makes of a step after a name, or a range of full names, so write numbers")
	}
	return parts[1], nil
}
