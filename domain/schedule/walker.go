package schedule

import (
	"math"
	"sync"
)

// walker is the scratch space for one question to a plan. Its sets are large, so
// walkers are pooled and schedules hold none.
type walker struct {
	*plan
	// work is what is left of the budget, in rough nanoseconds. It is counted,
	// not measured, so that every machine accepts the same schedules.
	work int64

	candidates, closedDays yearCache
	times, moved, spare    clockSet
}

const unlimited = math.MaxInt64

var walkers = sync.Pool{New: func() any { return new(walker) }}

func (p *plan) walk(budget int64) *walker {
	w := walkers.Get().(*walker)
	w.plan, w.work, w.candidates, w.closedDays = p, budget, yearCache{}, yearCache{}
	return w
}

func (w *walker) release() {
	w.plan = nil
	walkers.Put(w)
}

func (w *walker) spent() bool { return w.work < 0 }

// yearCache holds the set for the last year asked about.
type yearCache struct {
	first, end int64
	days       yearSet
}

func (c *yearCache) cover(day int64, days func(year int) yearSet) {
	if day < c.first || day >= c.end {
		year := yearOf(day)
		*c = yearCache{newYear(year), newYear(year + 1), days(year)}
	}
}

// candidatesIn includes every day of the year with an original that can run.
func (w *walker) candidatesIn(year int) yearSet {
	w.work -= 120
	days := w.allowed(year)
	if days == (yearSet{}) {
		return days
	}
	for _, r := range w.rules {
		w.work -= r.yearCost()
	}
	days = days.and(w.ruleDays(year))
	if w.cal == nil || days == (yearSet{}) {
		return days
	}
	w.work -= w.cal.yearCost()
	closed := w.closed(year)
	if w.roll == rollSkip {
		return days.without(closed)
	}
	if beyond := year + int(w.roll); closed == wholeYear(year) && w.closed(beyond) == wholeYear(beyond) {
		return yearSet{}
	}
	return days
}

func (w *walker) isCandidate(day int64) bool {
	if day < w.firstDay || day > w.lastDay {
		return false
	}
	w.candidates.cover(day, w.candidatesIn)
	return w.candidates.days.has(day - w.candidates.first)
}

// nextCandidate is the first candidate day from day to limit.
func (w *walker) nextCandidate(day, limit int64) (int64, bool) {
	limit = min(limit, w.lastDay)
	for day = max(day, w.firstDay); day <= limit && !w.spent(); day = w.candidates.end {
		c := &w.candidates
		c.cover(day, w.candidatesIn)
		if found := c.first + c.days.next(day-c.first); found < c.end {
			return found, found <= limit
		}
	}
	return 0, false
}

func (w *walker) isClosed(day int64) bool {
	w.work -= 5
	w.closedDays.cover(day, w.closed)
	return w.closedDays.days.has(day - w.closedDays.first)
}

// target is the day on which a day's originals run.
func (w *walker) target(day int64) (int64, bool) {
	for moved := int64(0); moved <= maxRoll; moved++ {
		if to := day + moved*int64(w.roll); !w.isClosed(to) {
			return to, minDay <= to && to <= maxDay
		} else if w.roll == rollSkip {
			break
		}
	}
	return 0, false
}

// nextRunDay is the first day from day to limit on which something may be due.
func (w *walker) nextRunDay(day, limit int64) (int64, bool) {
	if w.roll == rollSkip {
		return w.nextCandidate(day, limit)
	}
	from := day
	for w.roll == rollNext && day-from < maxRoll && w.isClosed(from-1) {
		from--
	}
	for ; ; from++ {
		var ok bool
		if from, ok = w.nextCandidate(from, limit+maxRoll); !ok {
			return 0, false
		}
		if to, ok := w.target(from); ok && to >= day {
			return to, to <= limit
		}
	}
}

// sources ranges over the days whose originals move to a working day, nearest first.
func (w *walker) sources(day int64) func(yield func(int64) bool) {
	return func(yield func(int64) bool) {
		for moved := int64(1); w.roll != rollSkip && moved <= maxRoll; moved++ {
			from := day - moved*int64(w.roll)
			if !w.isClosed(from) || w.isCandidate(from) && !yield(from) {
				return
			}
		}
	}
}

func (w *walker) views(day int64) ([3]view, bool) {
	views, steady := viewsOf(w.loc, day)
	if w.work -= 300; !steady {
		w.work -= 3000
	}
	return views, steady
}

// bare sets into to the times of the rules in v, before any exclusion.
func (w *walker) bare(into *clockSet, v view) {
	into.reset()
	if v = v.within(w.seconds(w.start, w.end)); v.empty() {
		return
	}
	for _, r := range w.rules {
		w.work -= r.paint(v, into.addMinute)
	}
	if v.pass == skipped {
		return // what follows is instants, which the clock always shows
	}
	if w.dates != nil {
		for second := range secondsInView(w.dates.added, v) {
			into.add(second)
		}
	}
	if w.ragged() {
		for t := w.exact(v.base + v.lo); t < (v.base+v.hi)*micros; t += w.period.elapsed.Microseconds() {
			into.add(floorDiv(t, micros) - v.base)
			w.work -= 5
		}
	}
}

// unexcluded is bare less the times of EXRULEs and EXDATEs.
func (w *walker) unexcluded(into *clockSet, v view) {
	w.bare(into, v)
	if v = v.between(into.lo*60, into.hi*60); v.empty() {
		return
	}
	w.work -= 2 * (into.hi - into.lo)
	for _, r := range w.exrules {
		w.work -= r.paint(v, into.removeMinute)
	}
	if w.dates != nil {
		for second := range secondsInView(w.dates.dropped, v) {
			into.remove(second, second+1)
		}
	}
}

// originals sets into to the originals in v that are still to run.
func (w *walker) originals(into *clockSet, v view) {
	if v.empty() || !w.isCandidate(v.day) {
		into.reset()
		return
	}
	w.unexcluded(into, v)
	w.memo.settledOn(v.day).removeFrom(into)
}

// addOriginals adds a day's originals from second lo up to hi by their wall
// times alone, which is how they move to another day.
func (w *walker) addOriginals(into *clockSet, day, lo, hi int64) {
	views, _ := w.views(day)
	for _, v := range views {
		w.originals(&w.moved, v.between(lo, hi))
		into.addAll(&w.moved)
	}
}

// due sets into to the times due in a view of a working day.
func (w *walker) due(into *clockSet, v view) {
	w.originals(into, v)
	if v.empty() || v.pass == repeated {
		return
	}
	for from := range w.sources(v.day) {
		w.addOriginals(into, from, v.lo, v.hi)
	}
}

// firstIn is the first instant due in v.
func (w *walker) firstIn(v view) (int64, bool) {
	// A dense rule answers from the first minutes, without painting its whole day.
	const glance = 600
	for _, part := range [...]view{v.between(0, v.lo+glance), v.between(v.lo+glance, daySeconds)} {
		if part.empty() {
			continue
		}
		w.due(&w.times, part)
		if second, ok := w.times.first(); ok {
			return v.base + second, true
		}
	}
	return 0, false
}

// first is the first due microsecond at or after from. It is not to be trusted
// if the budget is spent.
func (w *walker) first(from int64) (int64, bool) {
	lo, hi := w.seconds(from, maxMicro)
	found := false
	// Near a clock change a day's instants mingle with its neighbours'.
	day, limit := localDay(w.loc, from)-1, int64(maxDay)
	for ; ; day++ {
		var ok bool
		if day, ok = w.nextRunDay(day, limit); !ok {
			return w.exact(hi), found
		}
		views, steady := w.views(day)
		for _, v := range views {
			if second, ok := w.firstIn(v.within(lo, hi)); ok {
				hi, found, limit = second, true, min(limit, day+1)
			}
		}
		if found && steady {
			return w.exact(hi), true
		}
	}
}

// span counts the due times from one microsecond to another and finds the last.
func (w *walker) span(from, to int64) (count, last int64) {
	lo, hi := w.seconds(from, to)
	last = minSecond
	limit := localDay(w.loc, to) + 1
	for day, ok := w.nextRunDay(localDay(w.loc, from)-1, limit); ok; day, ok = w.nextRunDay(day+1, limit) {
		views, _ := w.views(day)
		for _, v := range views {
			v = v.within(lo, hi)
			w.due(&w.times, v)
			second, ok := w.times.last()
			if !ok {
				continue
			}
			last = max(last, v.base+second)
			if v.pass == skipped {
				w.dropMerged(v)
			}
			count += w.times.count()
		}
	}
	return count, w.exact(last)
}

// dropMerged removes from w.times, the times of a skipped view, those that were
// shifted onto an instant that is due anyway.
func (w *walker) dropMerged(gap view) {
	for day := gap.day; day <= gap.day+1; day++ {
		views, _ := w.views(day)
		for _, v := range views {
			if v.pass == skipped || w.isClosed(day) {
				continue
			}
			w.due(&w.spare, v.within(gap.base+gap.lo, gap.base+gap.hi-1))
			for minute := w.spare.lo; minute < w.spare.hi; minute++ {
				for second := range eachBit(w.spare.minutes[minute]) {
					twin := v.base + minute*60 + second - gap.base
					w.times.remove(twin, twin+1)
				}
			}
		}
	}
}
