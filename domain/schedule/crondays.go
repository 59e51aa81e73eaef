package schedule

import (
	"errors"
	"fmt"
	"math/bits"
	"strconv"
	"strings"
	"time"
)

// cronDays is the two day fields of a cron line.
type cronDays struct {
	// dates and nearDates hold days of the month: 15 and 15W.
	dates, nearDates uint64
	// fromEnd and nearFromEnd hold days before the month's last: L-2 and L-2W.
	fromEnd, nearFromEnd uint64
	weekdays             uint64
	// nthWeekdays holds the weekdays of #1 to #5, and at 0 those of L.
	nthWeekdays [6]uint64
	// either is Vixie cron's rule: a day need match only one of the two fields.
	either bool
	// skipsClosingSunday is Spring's: 31W does not run in a month whose last day is Sunday the 31st.
	skipsClosingSunday bool
}

func isSpecialDate(item string) bool {
	return strings.HasPrefix(item, "l") || strings.HasSuffix(item, "w")
}

func isSpecialWeekday(item string) bool {
	return strings.Contains(item, "#") || strings.HasSuffix(item, "l")
}

var errStepAfterSpecial = errors.New("a step cannot follow L, W or #")

// addSpecialDate reads L, L-3, LW, L-3W or 15W.
func (d *cronDays) addSpecialDate(f cronField, item string) error {
	if strings.Contains(item, "/") {
		return errStepAfterSpecial
	}
	day, near := strings.CutSuffix(item, "w")
	back, fromEnd := strings.CutPrefix(day, "l")
	if !fromEnd {
		date, err := f.value(day)
		d.nearDates |= 1 << date
		return err
	}
	offset, err := offsetFromEnd(back, near, f.dialect)
	if near {
		d.nearFromEnd |= 1 << offset
	} else {
		d.fromEnd |= 1 << offset
	}
	return err
}

// offsetFromEnd reads what follows the L of L-3.
func offsetFromEnd(text string, near bool, d Dialect) (int, error) {
	if text == "" {
		return 0, nil
	}
	least, most := 0, 30
	if d == Spring {
		least, most = 1, 27 // further back than February reaches, Spring's times depend on when it is asked
	}
	digits, hyphen := strings.CutPrefix(text, "-")
	offset, err := strconv.Atoi(digits)
	switch {
	case !hyphen || err != nil || offset < least || offset > most:
		return 0, fmt.Errorf("an L stands alone, or is followed by W or by -%d to -%d", least, most)
	case near && d == Spring:
		return 0, errors.New("in Spring a W cannot follow an offset from L")
	}
	return offset, nil
}

// addSpecialWeekday reads FRI#3, FRIL or FRI#L, and Quartz's bare L.
func (d *cronDays) addSpecialWeekday(f cronField, item string) error {
	switch {
	case strings.Contains(item, "/"):
		return errStepAfterSpecial
	case item == "l" && quartzLike(f.dialect):
		d.weekdays |= 1 << time.Saturday
		return nil
	}
	name, rank, numbered := strings.Cut(item, "#")
	nth := 0
	if !numbered {
		name = strings.TrimSuffix(item, "l")
	} else if rank != "l" || f.dialect == Spring || quartzLike(f.dialect) {
		var err error
		if nth, err = strconv.Atoi(rank); err != nil || nth < 1 || nth > 5 {
			return errors.New("a # is followed by 1 to 5")
		}
	}
	weekday, err := f.value(name)
	if err != nil {
		return err
	}
	if _, named := f.named(name); named && len(name) > 3 && quartzLike(f.dialect) {
		return fmt.Errorf("%s takes only a name of three letters before L or #", dialectTitle(f.dialect))
	}
	d.nthWeekdays[nth] |= 1 << f.bit(weekday)
	return nil
}

// keepEarliestNth reads a list with a # as Quartz does: MON,FRI#2 is the second Monday alone.
func (d *cronDays) keepEarliestNth() {
	for nth, weekdays := range d.nthWeekdays {
		if weekdays != 0 {
			d.nthWeekdays[nth], d.weekdays = 1<<bits.TrailingZeros64(weekdays|d.weekdays), 0
		}
	}
}

// monthShape is all that the day fields need to know of a month.
type monthShape struct {
	length int
	first  time.Weekday
}

func (m monthShape) weekday(date int) time.Weekday { return (m.first + time.Weekday(date-1)) % 7 }

// nearestWeekday never leaves the month.
func (m monthShape) nearestWeekday(date int) int {
	switch weekday := m.weekday(date); {
	case weekday == time.Saturday && date == 1:
		return 3
	case weekday == time.Saturday:
		return date - 1
	case weekday == time.Sunday && date == m.length:
		return date - 2
	case weekday == time.Sunday:
		return date + 1
	}
	return date
}

// in is the set of a month's dates that the fields pick.
func (d cronDays) in(m monthShape) uint64 {
	has := func(set uint64, n int) bool { return set>>n&1 != 0 }
	var byDate, byWeekday uint64
	for date := 1; date <= m.length; date++ {
		weekday, left := int(m.weekday(date)), m.length-date
		if has(d.dates, date) || has(d.fromEnd, left) {
			byDate |= 1 << date
		}
		skipped := d.skipsClosingSunday && left == 0 && m.weekday(date) == time.Sunday
		if has(d.nearDates, date) && !skipped || has(d.nearFromEnd, left) {
			byDate |= 1 << m.nearestWeekday(date)
		}
		if has(d.weekdays|d.nthWeekdays[(date+6)/7], weekday) || left < 7 && has(d.nthWeekdays[0], weekday) {
			byWeekday |= 1 << date
		}
	}
	if d.either {
		return byDate | byWeekday
	}
	return byDate & byWeekday
}

func (d cronDays) inYear(year int, months uint64) (days yearSet) {
	for month := range eachBit(months) {
		first := dayOn(year, time.Month(month), 1)
		for date := range eachBit(d.in(monthShape{monthLength(year, time.Month(month)), weekdayOf(first)})) {
			days.add(first + date - 1 - newYear(year))
		}
	}
	return days
}

// same reports whether two pairs of fields pick the same days in the given months.
func (d cronDays) same(o cronDays, months uint64) bool {
	const leapYear, commonYear = 2000, 2001
	var lengths uint64
	for month := range eachBit(months) {
		lengths |= 1<<monthLength(leapYear, time.Month(month)) | 1<<monthLength(commonYear, time.Month(month))
	}
	for length := range eachBit(lengths) {
		for first := range time.Weekday(7) {
			if m := (monthShape{int(length), first}); d != o && d.in(m) != o.in(m) {
				return false
			}
		}
	}
	return true
}
