package schedule

import (
	"slices"
	"time"

	"github.com/belfry/belfry/domain/problem"
)

// Budgets are in the rough nanoseconds of walker.work.
const (
	// heavyBudget bounds each of the things that Compile does once.
	heavyBudget = int64(150 * time.Millisecond)
	// stepBudget bounds the search from any one of checkFires' probes.
	stepBudget = int64(8 * time.Millisecond)
)

// A search from any instant costs at most a walk to the next probe and then that
// probe's search. Probes are close for the 400 years after which the calendar
// repeats, or for half the budget. From there to year 9999 they are only a
// sample, enough to catch a rule that falls silent for good.
const (
	closeProbes  = 134
	closeSpacing = 3 * 365 * daySeconds * micros
	wideSpacing  = 140_003 * daySeconds * micros
)

// resolveCounts turns each COUNT into the rule's last time, and remembers them.
func (p *plan) resolveCounts(counted []countedRule) error {
	if len(counted) == 0 {
		return nil
	}
	w := p.walk(heavyBudget)
	defer w.release()
	p.memo = &memo{}
	for _, c := range counted {
		if !w.resolveCount(c) {
			return problem.Field("schedule.rrule", "COUNT=%d takes too long to reach, or the rule never fires", c.count).
				Try("use UNTIL, or the schedule's own count")
		}
		p.memo.Last = append(p.memo.Last, c.lastText())
	}
	return nil
}

// resolveCount counts wall times, as RFC 5545 does: two that a clock change
// merges use two. It reports false if the budget ran out.
func (w *walker) resolveCount(c countedRule) bool {
	left := c.count
	for year := yearOf(max(c.firstDay(), minDay)); year <= 9999; year++ {
		days := c.days(year).and(wholeYear(year))
		w.work -= c.yearCost()
		for i := days.next(0); i < 366; i = days.next(i + 1) {
			if w.spent() {
				return false
			}
			views, _ := w.views(newYear(year) + i)
			for _, v := range views {
				if v.empty() {
					continue
				}
				w.times.reset()
				w.work -= c.paint(v, w.times.addMinute) + 2*(w.times.hi-w.times.lo)
				second, ok := w.times.nth(left - 1)
				switch {
				case !ok:
					left -= w.times.count()
					continue
				case c.timing == byElapsed:
					c.last = v.base + second
				default:
					c.lastWall = v.day*daySeconds + second
				}
				return true
			}
		}
	}
	return true
}

// checkFires refuses a schedule that never fires, or on which a search for the
// next time could stall the caller.
func (s *Schedule) checkFires() error {
	p := s.plan
	if s.kind == kindAfterFinish || p.bareGrid() {
		if _, ok := s.next(minMicro); !ok {
			return s.neverFires()
		}
		return nil
	}
	// Most rules fire on every day that their years' sets name, so the worst
	// search reads those sets up to year 9999 and needs no proof.
	erratic := len(p.exrules) > 0 || len(p.rules) > 2 || slices.ContainsFunc(p.rules, (*rule).erratic)
	budget := heavyBudget
	if erratic {
		budget = stepBudget
	}
	w := p.walk(budget)
	defer w.release()
	total := heavyBudget
	for from, probes := int64(minMicro), 1; from <= maxMicro; probes++ {
		w.work = budget
		next, ok := w.first(from)
		total -= budget - w.work
		switch {
		case w.spent() && from == minMicro:
			return problem.Field(s.kind.location(), "the schedule never fires, or too rarely for its first time to be found").
				Try("check that its parts, its interval and its exclusions can all hold at once")
		case w.spent():
			return problem.Field(s.kind.location(), "after %s the rule never fires, or too rarely for its next time to be found",
				instant(from).Format(time.DateOnly)).
				Try("simplify it, or give it an end")
		case !ok && from == minMicro:
			return s.neverFires()
		case !ok || !erratic:
			return nil
		}
		from = next + closeSpacing
		if probes > closeProbes || total < heavyBudget/2 {
			from = next + wideSpacing
		}
	}
	return nil
}

// neverFires names the part to blame, by adding the parts back one at a time.
func (s *Schedule) neverFires() error {
	p := s.plan
	trial := *p
	trial.only, trial.except, trial.cal, trial.roll = nil, nil, nil, rollSkip
	trial.end = maxMicro
	if p.period == (period{}) { // an interval is nothing without its start
		trial.start = minMicro
	}
	for _, part := range []struct {
		location, why string
		add           func()
	}{
		{s.kind.location(), "no date and time satisfies all of the rule", func() {}},
		{"schedule.start", "its last time is before start", func() { trial.start = p.start }},
		{"schedule.end", "it has no time from start to end", func() { trial.end = p.end }},
		{"schedule.only", "none of its times is on a day that only picks", func() { trial.only = p.only }},
		{"schedule.except", "except excludes all of its times", func() { trial.except = p.except }},
	} {
		part.add()
		trial.bound()
		if !trial.mayFire() {
			return problem.Field(part.location, "the schedule never fires: %s", part.why)
		}
	}
	return problem.Field("schedule.calendar", "the schedule never fires: all of its times are on days off in the calendar %s",
		p.spec.Calendar).
		Try("set roll to move them, or change the calendar's weekend")
}

func (p *plan) mayFire() bool {
	if p.spec.AfterFinish != "" {
		_, ok := p.following(p.origin)
		return ok
	}
	w := p.walk(heavyBudget / 5)
	defer w.release()
	_, ok := w.first(minMicro)
	return ok
}
