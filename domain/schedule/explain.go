package schedule

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Preview lists up to n due times at or after from. It does not apply Spec.Count.
func (s *Schedule) Preview(from time.Time, n int) []Occurrence {
	occurrences := []Occurrence{}
	for micro := ceilMicro(from); len(occurrences) < n; micro++ {
		var ok bool
		if micro, ok = s.next(micro); !ok {
			break
		}
		t := instant(micro)
		occurrences = append(occurrences, Occurrence{At: t, Local: t.In(s.loc).Format(time.RFC3339Nano), Note: s.note(micro)})
	}
	return occurrences
}

// Warning says what is doubtful about the schedule's times up to the given one: an
// ambiguous cron line, or a calendar that has run out of dates. It is usually empty.
func (s *Schedule) Warning(upTo time.Time) string {
	if s.plan == nil {
		return ""
	}
	warnings := []string{s.CalendarWarning(upTo), CronWarning(s.plan.spec)}
	return strings.Join(slices.DeleteFunc(warnings, func(text string) bool { return text == "" }), "; also, ")
}

func clockText(wall int64) string {
	return strings.TrimSuffix(time.Unix(wall, 0).UTC().Format(time.TimeOnly), ":00")
}

func gapNote(meant, shown int64) string {
	return fmt.Sprintf("the clock skips %s on %s, so this runs at %s", clockText(meant), dateText(dayOf(meant)), clockText(shown))
}

func (s *Schedule) note(micro int64) string {
	p, second := s.plan, floorDiv(micro, micros)
	wall := wallAt(s.loc, second)
	switch {
	case s.gap != 0 && micro == s.at:
		return gapNote(wall-int64(s.gap), wall)
	case p == nil:
		return ""
	case s.kind == kindAfterFinish:
		if due := p.period.after(p.origin, 1, s.loc); due != micro {
			return fmt.Sprintf("moved from %s, a day on which it may not run", dateText(localDay(s.loc, due)))
		}
		return ""
	case p.bareGrid():
		return ""
	case slices.ContainsFunc(p.memo.owed(), instant(micro).Equal):
		return fmt.Sprintf("an edit of the calendar %s moved a time into the past, so it runs at once", p.spec.Calendar)
	}
	w := p.walk(unlimited)
	defer w.release()
	var notes []string
	for day := dayOf(wall) - 1; day <= dayOf(wall); day++ {
		if w.isClosed(day) {
			continue
		}
		views, _ := w.views(day)
		for _, v := range views {
			v = v.within(second, second)
			if v.empty() {
				continue
			}
			w.due(&w.times, v)
			if w.times.count() == 0 {
				continue
			}
			notes = append(notes, w.moveNotes(v)...)
			twice := views[1]
			if v.pass == skipped {
				notes = append(notes, gapNote(day*daySeconds+v.lo, wall))
			} else if twice.pass == repeated && v.pass == shown && !twice.between(v.lo, v.hi).empty() {
				w.due(&w.times, twice.between(v.lo, v.hi))
				if w.times.count() == 0 {
					notes = append(notes, fmt.Sprintf("the clock shows %s twice on %s; this runs only the first time", clockText(wall), dateText(day)))
				}
			}
		}
	}
	return strings.Join(notes, "; ")
}

// moveNotes names the days from which a time was moved into v.
func (w *walker) moveNotes(v view) []string {
	var days []string
	for from := range w.sources(v.day) {
		w.times.reset()
		w.addOriginals(&w.times, from, v.lo, v.hi)
		if w.times.count() > 0 && v.pass != repeated {
			days = append(days, w.cal.namedDate(from))
		}
	}
	if days == nil {
		return nil
	}
	slices.Sort(days)
	verb, off := "moved", "a day off"
	w.originals(&w.times, v)
	if w.times.count() > 0 {
		verb = "also stands for the time moved"
	}
	if len(days) > 1 {
		off = "days off"
	}
	return []string{fmt.Sprintf("%s from %s, %s in the calendar %s", verb, joinWords(days), off, w.spec.Calendar)}
}

// Exclusion is a time that was dropped or moved, and a clause that says by what.
type Exclusion struct {
	At, MovedTo time.Time
	Why         string
}

// String is Why with the new time, if there is one.
func (e Exclusion) String() string {
	if e.MovedTo.IsZero() {
		return e.Why
	}
	return e.Why + " to " + e.MovedTo.Format(time.RFC3339Nano)
}

// Excluded finds the first time of the bare rule, from one instant to another,
// that a day rule, an EXDATE, an EXRULE or the calendar dropped or moved.
// A search of centuries may give up.
func (s *Schedule) Excluded(from, to time.Time) (first Exclusion, ok bool) {
	p := s.plan
	if p == nil || s.kind == kindAfterFinish || !p.spec.FiltersDays() && p.exrules == nil && p.dates == nil {
		return first, false
	}
	w := p.walk(heavyBudget)
	defer w.release()
	lo, hi := p.seconds(ceilMicro(from), floorMicro(to))
	var ruleDays yearCache
	last := min(dayOf(hi)+1, p.lastDay)
	for day := max(dayOf(lo)-2, p.firstDay); day <= last && !w.spent(); day++ {
		ruleDays.cover(day, p.ruleDays)
		if !ruleDays.days.has(day - ruleDays.first) {
			continue
		}
		views, _ := w.views(day)
		for _, v := range views {
			if second, found := w.firstExcluded(v.within(lo, hi)); found.Why != "" {
				hi, first, last = second, found, min(last, day+1)
			}
		}
	}
	first.At, ok = maybeInstant(p.exact(hi), first.Why != "")
	return first, ok
}

func (w *walker) firstExcluded(v view) (second int64, e Exclusion) {
	w.bare(&w.spare, v)
	first, ok := w.spare.first()
	if !ok {
		return 0, e
	}
	if why := w.whyNotOn(v.day); why != "" {
		return v.base + first, Exclusion{Why: why}
	}
	w.unexcluded(&w.times, v)
	w.spare.removeAll(&w.times)
	dropped, anyDropped := w.spare.first()
	if w.isClosed(v.day) && (!anyDropped || dropped > first) {
		e.Why = fmt.Sprintf("%s is a day off in the calendar %s", w.cal.namedDate(v.day), w.spec.Calendar)
		if to, ok := w.target(v.day); ok {
			moved := w.exact(resolve(w.loc, to*daySeconds+first))
			e.Why, e.MovedTo = e.Why+", so it was moved", instant(moved)
		}
		return v.base + first, e
	}
	switch {
	case !anyDropped:
		return 0, e
	case w.dates != nil && slices.Contains(w.dates.dropped, v.base+dropped):
		return v.base + dropped, Exclusion{Why: "an EXDATE excludes that time"}
	default:
		return v.base + dropped, Exclusion{Why: "an EXRULE excludes that time"}
	}
}

func (p *plan) whyNotOn(day int64) string {
	if i := p.except.picker(day); i >= 0 {
		return fmt.Sprintf("the rule except[%d] (%s) excludes that day", i, oneRuleWords(p.spec.Except[i]))
	}
	if p.only != nil && p.only.picker(day) < 0 {
		return fmt.Sprintf("it runs only on %s, which leaves out that day", dayRuleWords(p.spec.Only))
	}
	if p.dates != nil && p.dates.droppedDays.has(day) {
		return "an EXDATE excludes that day"
	}
	return ""
}
