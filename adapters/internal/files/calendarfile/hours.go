package calendarfile

import (
	"regexp"
	"strings"
	"time"
)

// endOfDay is how files write the end of a whole day without naming the next.
const endOfDay = oneDay - time.Minute

var clockForm = regexp.MustCompile(`(?i)^(?:T|,? *)(\d{1,2}):(\d\d)(?::\d\d(?:\.\d+)?)?(?:\s?([ap])m)?`)

// readClock takes the time of day from the start of text, if there is one.
func (w *written) readClock(text string) {
	m := clockForm.FindStringSubmatch(text)
	if m == nil {
		return
	}
	hour := number(m[1])
	if m[3] != "" {
		hour %= 12
	}
	if strings.EqualFold(m[3], "p") {
		hour += 12
	}
	w.timed, w.clock = true, time.Duration(hour)*time.Hour+time.Duration(number(m[2]))*time.Minute
}

// clock is w's local time of day, if that is known.
func (d *dating) clock(w written) (clock time.Duration, known bool) {
	if w.inUTC == 0 {
		return w.clock, w.timed
	}
	orders := d.candidates(w)
	if d.zone == nil || len(orders) == 0 {
		return 0, false
	}
	hour, minute, _ := w.readings[orders[0]].Add(w.inUTC).In(d.zone).Clock()
	return time.Duration(hour)*time.Hour + time.Duration(minute)*time.Minute, true
}

func (d *dating) atMidnight(w written) bool {
	clock, known := d.clock(w)
	return known && clock == 0
}

// wholeDays narrows the days that a row touches to those that it fills, which may be none. A row is not timed
// if it starts and ends at the same time of day, since that is how programs write plain dates.
func (d *dating) wholeDays(p period, touched span) (whole span, timed bool) {
	from, fromKnown := d.clock(p.from)
	to, toKnown := d.clock(p.to)
	if !fromKnown || !toKnown || from == to {
		return touched, false
	}
	whole = touched
	if from > 0 {
		whole = span{whole.first.AddDate(0, 0, 1), whole.days - 1}
	}
	if to < endOfDay {
		whole.days--
	}
	return whole, true
}
