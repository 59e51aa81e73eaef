package schedule

import (
	"strconv"
	"strings"
	"time"
)

const (
	everyMonth = 1<<13 - 2
	everyDate  = 1<<32 - 2
)

func (c cronLine) words() string {
	times, listed := (&rule{hours: c.hours, minutes: c.minutes, seconds: c.seconds}).timeWords()
	months := "every month"
	if c.months != everyMonth {
		months = monthWords(c.months)
	}
	inMonths := strings.TrimSuffix("in "+months, "in every month")
	dates, weekdays := c.days.dateWords(), c.days.weekdayWords()
	var days string
	switch anyDate, anyWeekday := c.days.dates == everyDate, c.days.weekdays == everyWeekday; {
	case anyDate && anyWeekday, c.days.either && (anyDate || anyWeekday):
		days = inMonths
		if listed {
			days = phrase("every day", inMonths)
		}
	case anyDate && c.days.nthWeekdays == [6]uint64{}:
		days = phrase("on", weekdays, inMonths)
	case anyDate:
		days = phrase("on", weekdays, "of", months)
	case anyWeekday:
		days = phrase("on", dates, "of", months)
	case c.days.either:
		days = phrase("on", dates, "of", months, "and also on", weekdays, inMonths)
	default:
		days = phrase("on", dates, "of", months, "if that falls on", weekdays)
	}
	return phrase(times, days, yearWords(c.years))
}

func (d cronDays) dateWords() string {
	var items []string
	if d.dates != 0 {
		items = append(items, "the "+rangeWords(d.dates, ordinal))
	}
	for date := range eachBit(d.nearDates) {
		item := "the weekday nearest the " + ordinal(int(date))
		if d.skipsClosingSunday && date >= 28 {
			item += " (unless that is a Sunday and the last day)"
		}
		items = append(items, item)
	}
	for back := range eachBit(d.fromEnd) {
		items = append(items, "the "+ordinal(-1-int(back))+" day")
	}
	for back := range eachBit(d.nearFromEnd) {
		if back == 0 {
			items = append(items, "the last weekday")
		} else {
			items = append(items, "the weekday nearest the "+ordinal(-1-int(back))+" day")
		}
	}
	return joinWords(items)
}

func (d cronDays) weekdayWords() string {
	var items []string
	if d.weekdays != 0 {
		items = append(items, weekdayWords(d.weekdays))
	}
	for _, nth := range []int{1, 2, 3, 4, 5, nthLast} {
		for weekday := range eachBit(d.nthWeekdays[max(nth, 0)]) {
			items = append(items, phrase("the", ordinal(nth), time.Weekday(weekday).String()))
		}
	}
	return joinWords(items)
}

func yearWords(years []int) string {
	switch n := len(years); {
	case n == 0:
		return ""
	case n > 2 && years[n-1]-years[0] == n-1:
		return "in " + strconv.Itoa(years[0]) + " to " + strconv.Itoa(years[n-1])
	default:
		return "in " + wordsFor(years, strconv.Itoa)
	}
}
