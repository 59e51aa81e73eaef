package schedule

import (
	"fmt"
	"math/bits"
	"strconv"
	"strings"
	"time"
)

// joinWords lists items, cutting a long list short.
func joinWords(items []string) string {
	const most = 12
	if len(items) > most {
		items = append(items[:most-1:most-1], fmt.Sprintf("%d more", len(items)-most+1))
	}
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " and " + items[len(items)-1]
}

func wordsFor[T any](values []T, word func(T) string) string {
	items := make([]string, len(values))
	for i, value := range values {
		items[i] = word(value)
	}
	return joinWords(items)
}

// phrase joins the parts that are not empty.
func phrase(parts ...string) string {
	return strings.Join(strings.Fields(strings.Join(parts, " ")), " ")
}

func quantity(n int64, unit string) string {
	if n != 1 {
		unit += "s"
	}
	return fmt.Sprint(n, " ", unit)
}

// every turns "1 day" into "every day" and "3 days" into "every 3 days".
func every(amount string) string {
	if strings.Count(amount, " ") == 1 {
		amount = strings.TrimPrefix(amount, "1 ")
	}
	return "every " + amount
}

// ordinal counts back from the end if n is negative.
func ordinal(n int) string {
	switch {
	case n == -1:
		return "last"
	case n < 0:
		return ordinal(-n) + " to last"
	case n%10 >= 1 && n%10 <= 3 && n%100/10 != 1:
		return strconv.Itoa(n) + [...]string{"st", "nd", "rd"}[n%10-1]
	default:
		return strconv.Itoa(n) + "th"
	}
}

// rangeWords names a set's members, writing three or more in a row as a range.
func rangeWords(set uint64, name func(int) string) string {
	var items []string
	for set != 0 {
		first := bits.TrailingZeros64(set)
		run := bits.TrailingZeros64(^(set >> first))
		if run < 3 {
			run, items = 1, append(items, name(first))
		} else {
			items = append(items, name(first)+" to "+name(first+run-1))
		}
		set &^= (1<<run - 1) << first
	}
	return joinWords(items)
}

func monthWords(months uint64) string {
	return rangeWords(months, func(n int) string { return time.Month(n).String() })
}

func weekdayWords(weekdays uint64) string {
	mondayFirst := weekdays&^1 | weekdays&1<<7
	return rangeWords(mondayFirst, func(n int) string { return time.Weekday(n % 7).String() })
}

// evenStep finds the step of a set such as 0, 15, 30, 45 that divides size.
func evenStep(set uint64, size int) (int64, bool) {
	n := bits.OnesCount64(set)
	if n < 2 || size%n != 0 {
		return 0, false
	}
	for i := range n {
		if set>>(i*size/n)&1 == 0 {
			return 0, false
		}
	}
	return int64(size / n), true
}

func hourWords(hours uint64) string {
	first := bits.TrailingZeros64(hours)
	switch run := hours >> first; {
	case hours == everyHour:
		return ""
	case run&(run+1) == 0:
		return fmt.Sprintf("from %02d:00 to %02d:59", first, bits.Len64(hours)-1)
	default:
		return "in hours " + rangeWords(hours, strconv.Itoa)
	}
}

func unitWords(unit string, set uint64) string {
	if bits.OnesCount64(set) > 1 {
		unit += "s"
	}
	return unit + " " + rangeWords(set, strconv.Itoa)
}

// timeWords describes the product of a rule's hours, minutes and seconds.
// listed reports that it names each time, as in "at 09:00 and 17:00".
func (r *rule) timeWords() (words string, listed bool) {
	if n := r.timesADay(); n <= 6 {
		times := make([]string, n)
		for i := range n {
			minute, second := r.timeNumber(i)
			times[i] = clockText(minute*60 + nthBit(second, 0))
		}
		return "at " + joinWords(times), true
	}
	hours, seconds := hourWords(r.hours), ""
	if step, ok := evenStep(r.seconds, 60); ok {
		if r.minutes != wholeMinute {
			hours = phrase("in", unitWords("minute", r.minutes), hours)
		}
		return phrase(every(quantity(step, "second")), hours), false
	}
	if r.seconds != 1 {
		seconds = "at " + unitWords("second", r.seconds)
	}
	if step, ok := evenStep(r.minutes, 60); ok {
		return phrase(every(quantity(step, "minute")), seconds, hours), false
	}
	hourly := phrase("every hour", hours)
	if step, ok := evenStep(r.hours, 24); ok {
		hourly = every(quantity(step, "hour"))
	}
	if r.minutes == 1 && r.seconds == 1 {
		return strings.Replace(hourly, ":59", ":00", 1), false
	}
	return phrase(hourly, "at", unitWords("minute", r.minutes), seconds), false
}

func (p period) words() string {
	switch {
	case p.Months%12 == 0 && p.Months != 0:
		return quantity(p.Months/12, "year")
	case p.Months != 0:
		return quantity(p.Months, "month")
	case p.Days%7 == 0 && p.Days != 0:
		return quantity(p.Days/7, "week")
	case p.Days != 0:
		return quantity(p.Days, "day")
	case p.Elapsed%time.Hour == 0:
		return quantity(int64(p.Elapsed/time.Hour), "hour")
	case p.Elapsed%time.Minute == 0:
		return quantity(int64(p.Elapsed/time.Minute), "minute")
	case p.Elapsed == time.Second:
		return "1 second"
	default:
		return strconv.FormatFloat(p.Elapsed.Seconds(), 'f', -1, 64) + " seconds"
	}
}

func dayRuleWords(rules []DayRule) string { return wordsFor(rules, oneRuleWords) }

func oneRuleWords(r DayRule) string {
	m, _ := matchOf(r) // only a compiled schedule's rules are described
	if r.Date != "" {
		return dateText(dayOn(m.year, time.Month(m.month), m.day))
	}
	noun := "day"
	switch {
	case bits.OnesCount64(m.weekdays) == 1:
		noun = weekdayWords(m.weekdays)
	case m.weekdays == weekendDays && m.nth == 0 && m.day == 0:
		noun = "weekend"
	case m.weekdays == weekendDays:
		noun = "weekend day"
	case m.weekdays != everyWeekday:
		noun = "weekday"
	}
	var within string
	if m.month != 0 {
		within = time.Month(m.month).String()
	}
	if m.year != 0 {
		within = phrase(within, strconv.Itoa(m.year))
	}
	if within != "" {
		within = "in " + within
	}
	switch {
	case m.day != 0 && noun == "day":
		noun = "the " + ordinal(m.day)
	case m.day != 0:
		noun = noun + " the " + ordinal(m.day)
	case m.nth == 0:
		noun += "s"
	}
	switch {
	case m.nth == 0:
		return phrase(noun, within)
	case m.day == 0:
		return phrase("the schedule's", ordinal(m.nth), noun, within)
	default:
		times := map[int]string{1: "first", 2: "second", 3: "third", 4: "fourth", nthLast: "last"}
		return phrase(noun, within, "(only the", times[m.nth], "time that it comes)")
	}
}
