package schedule

import (
	"cmp"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/teambition/rrule-go"
)

// recur is the value of an RRULE or EXRULE line. Its lists are sorted and free
// of repeats. Times are left out of ROption, which cannot tell a date from a time.
type recur struct {
	rrule.ROption
	until string
}

var (
	frequencies = []string{"YEARLY", "MONTHLY", "WEEKLY", "DAILY", "HOURLY", "MINUTELY", "SECONDLY"}
	dayCodes    = []string{"MO", "TU", "WE", "TH", "FR", "SA", "SU"}
	ruleDays    = []rrule.Weekday{rrule.MO, rrule.TU, rrule.WE, rrule.TH, rrule.FR, rrule.SA, rrule.SU}
)

func goWeekday(d rrule.Weekday) time.Weekday { return time.Weekday((d.Day() + 1) % 7) }

// parseRecur checks every range itself: the library's parser lets through
// values that later make it panic or spin, and does not name the part at fault.
func parseRecur(text string) (*recur, error) {
	r := &recur{ROption: rrule.ROption{Interval: 1}}
	seen := make([]string, 0, 8)
	for part := range strings.SplitSeq(strings.ToUpper(text), ";") {
		part = strings.TrimSpace(part)
		if part == "" {
			continue
		}
		name, value, ok := strings.Cut(part, "=")
		if !ok {
			return nil, invalid("%.40q is not of the form NAME=VALUE", part)
		}
		name = strings.TrimSpace(name)
		if slices.Contains(seen, name) {
			return nil, invalid("%s is given twice", name)
		}
		seen = append(seen, name)
		if err := r.set(name, strings.TrimSpace(value)); err != nil {
			return nil, err
		}
	}
	if !slices.Contains(seen, "FREQ") {
		return nil, invalid("FREQ is missing").Try("begin with a part such as FREQ=DAILY")
	}
	if r.Count != 0 && r.until != "" {
		return nil, invalid("COUNT and UNTIL cannot be combined").Try("keep one of them")
	}
	return r, r.checkOrdinals()
}

func (r *recur) set(name, value string) (err error) {
	switch name {
	case "FREQ":
		i := slices.Index(frequencies, value)
		if i < 0 {
			return invalid("FREQ=%.40s is not a frequency", value).Try("use one of %s", strings.Join(frequencies, ", "))
		}
		r.Freq = rrule.Frequency(i)
	case "INTERVAL":
		r.Interval, err = parseNumber(name, value, 1, 1<<31-1)
	case "COUNT":
		r.Count, err = parseNumber(name, value, 1, 1<<31-1)
	case "UNTIL":
		r.until = value
		_, err = parseStamp(value, time.UTC)
	case "WKST":
		i := slices.Index(dayCodes, value)
		if i < 0 {
			return invalid("WKST=%.40s is not a weekday", value).Try("use one of %s", strings.Join(dayCodes, ", "))
		}
		r.Wkst = ruleDays[i]
	case "BYDAY":
		r.Byweekday, err = parseByDay(value)
	case "BYSECOND":
		r.Bysecond, err = parseNumbers(name, value, 0, 59)
	case "BYMINUTE":
		r.Byminute, err = parseNumbers(name, value, 0, 59)
	case "BYHOUR":
		r.Byhour, err = parseNumbers(name, value, 0, 23)
	case "BYMONTH":
		r.Bymonth, err = parseNumbers(name, value, 1, 12)
	case "BYMONTHDAY":
		r.Bymonthday, err = parseNumbers(name, value, -31, 31)
	case "BYYEARDAY":
		r.Byyearday, err = parseNumbers(name, value, -366, 366)
	case "BYWEEKNO":
		r.Byweekno, err = parseNumbers(name, value, -53, 53)
	case "BYSETPOS":
		r.Bysetpos, err = parseNumbers(name, value, -366, 366)
	default:
		return invalid("%.40q is not a part of an RFC 5545 rule", name)
	}
	return err
}

// parseNumber refuses 0 in a range that counts from both ends.
func parseNumber(name, text string, lo, hi int) (int, error) {
	n, err := strconv.Atoi(strings.TrimSpace(text))
	switch {
	case err == nil && lo <= n && n <= hi && (n != 0 || lo == 0):
		return n, nil
	case lo < 0:
		return 0, invalid("%s takes 1 to %d or -1 to %d, not %.40q", name, hi, lo, text)
	default:
		return 0, invalid("%s takes %d to %d, not %.40q", name, lo, hi, text)
	}
}

func parseNumbers(name, list string, lo, hi int) (numbers []int, err error) {
	for text := range strings.SplitSeq(list, ",") {
		n, err := parseNumber(name, text, lo, hi)
		if err != nil {
			return nil, err
		}
		numbers = append(numbers, n)
	}
	slices.Sort(numbers)
	return slices.Compact(numbers), nil
}

func parseByDay(list string) (days []rrule.Weekday, err error) {
	for text := range strings.SplitSeq(list, ",") {
		text = strings.TrimSpace(text)
		split := max(len(text)-2, 0)
		i, n := slices.Index(dayCodes, text[split:]), 0
		if i >= 0 && split > 0 {
			n, err = parseNumber("BYDAY", text[:split], -53, 53)
		}
		if i < 0 || err != nil {
			return nil, invalid("BYDAY takes weekdays such as MO, 2TU or -1FR, not %.40q", text)
		}
		days = append(days, ruleDays[i].Nth(n))
	}
	slices.SortFunc(days, func(a, b rrule.Weekday) int { return cmp.Or(a.N()-b.N(), a.Day()-b.Day()) })
	return slices.Compact(days), nil
}

func (r *recur) checkOrdinals() error {
	for _, day := range r.Byweekday {
		switch n := day.N(); {
		case n != 0 && r.Freq > rrule.MONTHLY:
			return invalid("BYDAY=%s has a number, which needs FREQ=MONTHLY or FREQ=YEARLY", day)
		case max(n, -n) > 5 && (r.Freq == rrule.MONTHLY || r.Bymonth != nil):
			return invalid("BYDAY=%s never fires: a month has at most five of each weekday", day)
		}
	}
	return nil
}

// freeze writes out the parts that RFC 5545 takes from DTSTART.
func (r *recur) freeze(wall int64) {
	start := time.Unix(wall, 0).UTC()
	if len(r.Byweekno)+len(r.Byyearday)+len(r.Bymonthday)+len(r.Byweekday) == 0 {
		if r.Freq == rrule.YEARLY && r.Bymonth == nil {
			r.Bymonth = []int{int(start.Month())}
		}
		if r.Freq <= rrule.MONTHLY {
			r.Bymonthday = []int{start.Day()}
		}
		if r.Freq == rrule.WEEKLY {
			r.Byweekday = []rrule.Weekday{ruleDays[(start.Weekday()+6)%7]}
		}
	}
	if r.Byhour == nil && r.Freq < rrule.HOURLY {
		r.Byhour = []int{start.Hour()}
	}
	if r.Byminute == nil && r.Freq < rrule.MINUTELY {
		r.Byminute = []int{start.Minute()}
	}
	if r.Bysecond == nil && r.Freq < rrule.SECONDLY {
		r.Bysecond = []int{start.Second()}
	}
}

func maskOf(values []int, all uint64) (mask uint64) {
	for _, n := range values {
		mask |= 1 << n
	}
	return cmp.Or(mask, all)
}

// rule builds the recurrence from start. COUNT is left to the caller.
func (r *recur) rule(start moment, loc *time.Location) *rule {
	r.freeze(start.wall)
	out := newRule()
	out.hours, out.minutes, out.seconds = maskOf(r.Byhour, everyHour), maskOf(r.Byminute, wholeMinute), maskOf(r.Bysecond, wholeMinute)
	days, key := r.dayParts()
	if key != "" {
		out.dates = sharedPattern(key, days.in)
	}
	if r.Freq >= rrule.HOURLY {
		r.addGrid(out, start)
	} else {
		out.cycle = cycle{r.Freq, goWeekday(r.Wkst)}
		out.interval, out.anchor = int64(r.Interval), out.cycle.number(dayOf(start.wall))
		if r.Bysetpos != nil {
			p := &positions{ranks: r.Bysetpos, among: out.dates, cycle: out.cycle, timesADay: out.timesADay()}
			key = "ranked " + listKey([]int{int(r.Freq), r.Wkst.Day(), int(p.timesADay)}, r.Bysetpos) + key
			out.dates = sharedPattern(key, p.days)
			if p.timesADay > 1 {
				out.positions = p
			}
		}
	}
	if out.timing == byElapsed {
		out.first = start.second()
	} else {
		out.firstWall = start.wall
	}
	if r.until != "" {
		if until, _ := parseStamp(r.until, loc); until.precision == dayPrecision { // parseRecur has checked it
			out.lastWall = until.wall + daySeconds - 1
		} else {
			out.last = until.second()
		}
	}
	return out
}

// addGrid steps a rule shorter than a day. The parts finer than its frequency
// place times within each step; the others filter.
func (r *recur) addGrid(out *rule, start moment) {
	unit, minutes, seconds := int64(1), uint64(1), uint64(1)
	if r.Freq <= rrule.MINUTELY {
		unit, seconds, out.seconds = 60, out.seconds, wholeMinute
	}
	if r.Freq == rrule.HOURLY {
		unit, minutes, out.minutes = 3600, out.minutes, wholeMinute
	}
	g := &grid{origin: start.wall - floorMod(start.wall, unit), step: unit * int64(r.Interval)}
	if r.Byhour == nil && g.step%daySeconds != 0 {
		out.timing = byElapsed
		g.origin += start.second() - start.wall
	}
	perMinute := int64(bits.OnesCount64(seconds))
	var ranked [60]uint64
	for _, rank := range r.Bysetpos {
		if i, ok := rankIndex(rank, perMinute*int64(bits.OnesCount64(minutes))); ok {
			ranked[nthBit(minutes, i/perMinute)] |= 1 << nthBit(seconds, i%perMinute)
		}
	}
	for minute := range eachBit(minutes) {
		if r.Bysetpos == nil {
			g.within = append(g.within, minuteSeconds{minute, seconds})
		} else if ranked[minute] != 0 {
			g.within = append(g.within, minuteSeconds{minute, ranked[minute]})
		}
	}
	out.grid = g
}
