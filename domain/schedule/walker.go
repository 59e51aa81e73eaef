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
	w.work -= 300
	if !steady {
		w.work -= 3000
	}
	return views, steady
}
