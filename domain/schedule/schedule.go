package schedule

import (
	"time"

	"github.com/belfry/belfry/domain/problem"
)

// Schedule gives the due times of a compiled [Spec]. It is immutable and safe for
// concurrent use. Its instants are whole microseconds, in UTC.
type Schedule struct {
	plan *plan // nil for a plain one-shot, of which there may be millions
	loc  *time.Location
	at   int64 // a one-shot's microsecond
	gap  int32 // the seconds by which a clock change shifted it
	kind kind
}

// Once reports whether the schedule is an `at`.
func (s *Schedule) Once() bool { return s.kind == kindAt }

// AfterFinish reports whether each time but the first comes from [Schedule.Following].
func (s *Schedule) AfterFinish() bool { return s.kind == kindAfterFinish }

// Location is the zone of the schedule's wall times and days.
func (s *Schedule) Location() *time.Location { return s.loc }

// Start is the later of start and DTSTART, or zero if there is neither.
func (s *Schedule) Start() time.Time {
	if s.plan == nil {
		return time.Time{}
	}
	return instant(s.plan.began()) // minMicro is the zero time
}

// Next is the first due time strictly after the given one. It does not apply
// Spec.Count, which counts runs. Of an after_finish schedule it knows only the
// first time.
func (s *Schedule) Next(after time.Time) (time.Time, bool) {
	return maybeInstant(s.next(floorMicro(after) + 1))
}

func maybeInstant(micro int64, ok bool) (time.Time, bool) {
	if !ok {
		return time.Time{}, false
	}
	return instant(micro), true
}

// next is the first due microsecond at or after from.
func (s *Schedule) next(from int64) (int64, bool) {
	p := s.plan
	from = max(from, minMicro)
	switch {
	case from > maxMicro:
		return 0, false
	case p == nil:
		return s.at, s.at >= from
	case s.kind == kindAfterFinish:
		t, ok := p.following(p.origin)
		return t, ok && t >= from
	case p.bareGrid():
		t := alignUp(max(from, p.start), p.start, p.period.Elapsed.Microseconds())
		return t, t <= p.end
	}
	w := p.walk(unlimited)
	defer w.release()
	t, ok := w.first(from)
	for _, owed := range p.memo.owed() {
		if micro := owed.UnixMicro(); micro >= from && (!ok || micro < t) {
			t, ok = micro, true
		}
	}
	return t, ok
}

// Following is when an after_finish schedule is due after a run that ended at
// the given time. A time on an excluded day moves to the same time of the next
// day that is allowed. Other kinds of schedule give their Next.
func (s *Schedule) Following(ended time.Time) (time.Time, bool) {
	if s.kind != kindAfterFinish {
		return s.Next(ended)
	}
	from := s.plan.origin // a manual run before the start does not bring it forward
	if micro := ceilMicro(ended); micro > from.micro {
		from = moment{micro: micro, wall: wallAt(s.loc, floorDiv(micro, micros))}
	}
	return maybeInstant(s.plan.following(from))
}

func (p *plan) following(from moment) (int64, bool) {
	t := p.period.after(from, 1, p.loc)
	if t > p.end || !p.spec.FiltersDays() {
		return t, t <= p.end
	}
	due := moment{micro: t, wall: wallAt(p.loc, floorDiv(t, micros))}
	day := dayOf(due.wall)
	w := p.walk(unlimited)
	defer w.release()
	if w.isCandidate(day) && p.roll == rollPrevious {
		if to, ok := w.target(day); ok && to != day && sameTimeOn(to, due, p.loc) > from.micro {
			return sameTimeOn(to, due, p.loc), true
		}
	}
	// Dropping the time would end the schedule, so it always moves.
	onward := *p
	onward.roll = rollSkip
	w.plan, w.candidates = &onward, yearCache{}
	to, ok := w.nextCandidate(day, maxDay)
	if ok && to != day {
		t = sameTimeOn(to, due, p.loc)
	}
	return t, ok && t <= p.end
}

// Span counts the due times from one instant to another, both included, and
// gives the last of them. Its cost grows with the days spanned, not the times.
func (s *Schedule) Span(from, to time.Time) (count int64, last time.Time) {
	count, micro, _ := s.span(ceilMicro(from), floorMicro(to), unlimited)
	last, _ = maybeInstant(micro, count > 0)
	return count, last
}

// span also returns what is left of the budget. If that is negative, the count is short.
func (s *Schedule) span(from, to, budget int64) (count, last, left int64) {
	p := s.plan
	from, to = max(from, minMicro), min(to, maxMicro)
	if from > to {
		return 0, 0, budget
	}
	if p == nil || s.kind == kindAfterFinish || p.bareGrid() {
		first, ok := s.next(from)
		if !ok || first > to {
			return 0, 0, budget
		}
		if s.kind != kindEvery {
			return 1, first, budget
		}
		step := p.period.Elapsed.Microseconds()
		steps := (min(to, p.end) - first) / step
		return steps + 1, first + steps*step, budget
	}
	w := p.walk(budget)
	defer w.release()
	count, last = w.span(from, to)
	for _, owed := range p.memo.owed() {
		if micro := owed.UnixMicro(); from <= micro && micro <= to {
			dueAnyway, _ := w.span(micro, micro)
			count, last = count+1-dueAnyway, max(last, micro)
		}
	}
	return count, last, w.work
}

// LastOfCount is the Spec.Count-th time from the start. It reports false if
// Count is 0 or the schedule has fewer times, and an error if that time is too
// far off to find.
func (s *Schedule) LastOfCount() (time.Time, bool, error) {
	if s.plan == nil || s.plan.spec.Count == 0 {
		return time.Time{}, false, nil
	}
	if s.kind == kindCron && s.plan.spec.Start == "" {
		return time.Time{}, false, problem.Field("schedule.start", "count runs from start, and there is none")
	}
	from, ok := s.next(minMicro)
	wanted, budget := int64(s.plan.spec.Count), 2*heavyBudget
	// Widen the window until it overshoots, then halve it onto the wanted time.
	width, overshot := int64(daySeconds*micros), false
	for ok && from <= maxMicro {
		var count, last int64
		count, last, budget = s.span(from, from+width-1, budget)
		switch {
		case budget < 0:
			return time.Time{}, false, problem.Field("schedule.count", "the last of %d times is too far off to find", s.plan.spec.Count).
				Try("use end in place of count")
		case count == wanted:
			return instant(last), true, nil
		case count > wanted:
			width, overshot = (width+1)/2, true
		default:
			from, wanted = from+width, wanted-count
			if !overshot {
				width *= 2
			}
		}
	}
	return time.Time{}, false, nil
}
