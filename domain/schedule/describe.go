package schedule

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/teambition/rrule-go"
)

// Describe is the schedule in plain words. It parses the spec again, so that a
// million idle schedules need not hold their descriptions.
func (s *Schedule) Describe() string {
	p := s.plan
	var rule string
	switch s.kind {
	case kindAt:
		rule = "once at " + s.localText(s.at)
	case kindEvery:
		rule = p.intervalWords()
	case kindAfterFinish:
		rule = p.period.words() + " after each run ends"
	case kindCron:
		line, _ := cronLineOf(p.spec) // it compiled
		rule = line.words()
	case kindRRule:
		rule = s.recurrenceWords()
	}
	text := fmt.Sprintf("%s%s (%s)", strings.ToUpper(rule[:1]), rule[1:], s.loc)
	if p == nil {
		return text
	}
	if p.only != nil {
		text += ", only on " + dayRuleWords(p.spec.Only)
	}
	if p.except != nil {
		text += ", except on " + dayRuleWords(p.spec.Except)
	}
	switch {
	case p.cal == nil:
	case p.roll == rollSkip:
		text += ", except on days off in the calendar " + p.spec.Calendar
	default:
		text += fmt.Sprintf(", moved to the %s working day of the calendar %s", keyword(p.spec.Roll), p.spec.Calendar)
	}
	if p.spec.End != "" {
		text += ", until " + s.localText(p.end)
	}
	if p.spec.Count > 0 {
		text += ", for " + quantity(int64(p.spec.Count), "run")
	}
	return text
}

func (s *Schedule) localText(micro int64) string {
	wall := wallAt(s.loc, floorDiv(micro, micros))
	return dateText(dayOf(wall)) + " " + clockText(wall)
}

func (p *plan) intervalWords() string {
	words := every(p.period.words())
	if p.period.Elapsed != 0 {
		return words
	}
	first := dateOf(dayOf(p.origin.wall))
	switch {
	case p.period.Months%12 == 0 && p.period.Months != 0:
		words += " on " + first.Format("2 January")
	case p.period.Months != 0:
		words += " on the " + ordinal(first.Day())
		if first.Day() > 28 {
			words += ", or the last day of a shorter month,"
		}
	case p.period.Days%7 == 0:
		words += " on " + first.Weekday().String()
	}
	return words + " at " + clockText(p.origin.wall)
}

func (s *Schedule) recurrenceWords() string {
	set, _ := parseRecurrenceSet(&s.plan.spec, s.loc) // it compiled
	words := func(recurs []*recur) string {
		each := make([]string, len(recurs))
		for i, r := range recurs {
			each[i] = r.words(set.start, s.loc)
		}
		return strings.Join(each, ", and ")
	}
	text := words(set.rules)
	if text == "" {
		text = "at " + s.localText(set.start.micro)
	}
	if n := len(set.rdates); n > 0 {
		text += ", plus " + quantity(int64(n), "listed date")
	}
	if set.exrules != nil {
		text += ", but not " + words(set.exrules)
	}
	if n := len(set.exdates); n > 0 {
		text += ", less " + quantity(int64(n), "listed date")
	}
	return text
}

func (r *recur) words(start moment, loc *time.Location) string {
	built := r.rule(start, loc)
	unit := [...]string{"year", "month", "week", "day", "hour", "minute", "second"}[r.Freq]
	var times string
	if built.grid == nil {
		times, _ = built.timeWords()
	} else {
		if r.Byminute != nil && (r.Freq != rrule.HOURLY || maskOf(r.Byminute, 0) != 1) {
			times = "at " + unitWords("minute", maskOf(r.Byminute, 0))
		}
		if r.Bysecond != nil && (r.Freq == rrule.SECONDLY || maskOf(r.Bysecond, 0) != 1) {
			times = phrase(times, "at", unitWords("second", maskOf(r.Bysecond, 0)))
		}
		times = phrase(times, hourWords(built.hours))
	}
	text := phrase(every(quantity(int64(r.Interval), unit)), r.dayWords(), times)
	if r.Bysetpos != nil {
		text += fmt.Sprintf(", taking the %s of these in each %s", wordsFor(r.Bysetpos, ordinal), unit)
	}
	if r.Count != 0 {
		text += ", " + quantity(int64(r.Count), "time")
	}
	if r.until != "" {
		until, _ := parseStamp(r.until, loc) // it compiled
		text += ", until " + dateText(dayOf(until.wall))
	}
	return text
}

func (r *recur) dayWords() string {
	var conditions, weekdays []string
	var plain uint64
	for _, day := range r.Byweekday {
		if day.N() == 0 {
			plain |= 1 << goWeekday(day)
		} else {
			weekdays = append(weekdays, phrase("the", ordinal(day.N()), goWeekday(day).String()))
		}
	}
	if plain != 0 {
		weekdays = append(weekdays, weekdayWords(plain))
	}
	if weekdays != nil {
		conditions = append(conditions, joinWords(weekdays))
	}
	if r.Bymonthday != nil {
		conditions = append(conditions, "the "+wordsFor(r.Bymonthday, ordinal)+" day")
	}
	if r.Byyearday != nil {
		conditions = append(conditions, "the "+wordsFor(r.Byyearday, ordinal)+" day of the year")
	}
	var text string
	if conditions != nil {
		text = "on " + strings.Join(conditions, " if that is ")
	}
	if r.Byweekno != nil {
		text = phrase(text, "in week", wordsFor(r.Byweekno, strconv.Itoa))
	}
	if r.Bymonth != nil {
		text = phrase(text, "in", monthWords(maskOf(r.Bymonth, 0)))
	}
	return text
}
