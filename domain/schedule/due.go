package schedule

// bare sets into to the times of the rules in v, before any exclusion.
func (w *walker) bare(into *clockSet, v view) {
	into.reset()
	v = v.within(w.seconds(w.start, w.end))
	if v.empty() {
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
		for t := w.exact(v.base + v.lo); t < (v.base+v.hi)*micros; t += w.period.Elapsed.Microseconds() {
			into.add(floorDiv(t, micros) - v.base)
			w.work -= 5
		}
	}
}

// unexcluded is bare less the times of EXRULEs and EXDATEs.
func (w *walker) unexcluded(into *clockSet, v view) {
	w.bare(into, v)
	v = v.between(into.lo*60, into.hi*60)
	if v.empty() {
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
