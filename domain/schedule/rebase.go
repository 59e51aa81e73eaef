package schedule

import (
	"cmp"
	"slices"
	"time"
)

// stretches is parts of a day, each from one second up to another.
type stretches [][2]int64

func (s stretches) removeFrom(set *clockSet) {
	for _, part := range s {
		set.remove(part[0], part[1])
	}
}

func (s stretches) plus(other stretches) (merged stretches) {
	all := slices.Concat(s, other)
	slices.SortFunc(all, func(a, b [2]int64) int { return cmp.Compare(a[0], b[0]) })
	for _, part := range all {
		if n := len(merged); n > 0 && part[0] <= merged[n-1][1] {
			merged[n-1][1] = max(merged[n-1][1], part[1])
		} else {
			merged = append(merged, part)
		}
	}
	return merged
}

// Rebase is the schedule after its calendar became cal at now. Every time of s
// at or before handled must have had its outcome. From Next(handled) on, the
// result gives each original time once: one that has run does not run again
// where the new calendar puts it, and those that the edit moved into the past
// run together at now, or a microsecond after handled if that is later.
//
// The result's Memo must be stored with the edit.
func (s *Schedule) Rebase(cal *Calendar, handled, now time.Time) *Schedule {
	if s.plan == nil || s.plan.cal == nil {
		return s
	}
	rebased, p := *s, *s.plan
	rebased.plan, p.cal = &p, cal
	if p.roll != rollSkip && s.kind != kindAfterFinish {
		done := min(floorMicro(handled), maxMicro-1)
		p.memo = s.plan.carry(cal, done, min(max(ceilMicro(now), done+1), maxMicro))
	}
	return &rebased
}

// carry compares, for each day whose originals could run near the edit, where
// the old calendar and the new one put them.
func (p *plan) carry(cal *Calendar, handled, now int64) *memo {
	carried := memo{Settled: map[string]stretches{}}
	if p.memo != nil {
		carried.Last = p.memo.Last
	}
	for _, owed := range p.memo.owed() {
		if owed.UnixMicro() > handled {
			carried.Owed = append(carried.Owed, owed)
		}
	}
	edited := *p
	edited.cal, edited.memo = cal, nil
	before, after := p.walk(unlimited), edited.walk(unlimited)
	defer before.release()
	defer after.release()

	owes := false
	limit := localDay(p.loc, now) + maxRoll + 1
	for day, ok := after.nextCandidate(localDay(p.loc, handled)-maxRoll-1, limit); ok; day, ok = after.nextCandidate(day+1, limit) {
		from, to := before.targetOrSelf(day), after.targetOrSelf(day)
		settled := p.memo.settledOn(day)
		if from == to && settled == nil {
			continue
		}
		settled = settled.plus(p.passed(from, handled))
		if from != to {
			past := p.passed(to, now)
			owes = owes || after.hasOriginal(day, past, settled)
			settled = settled.plus(past)
		}
		// What the new calendar puts at or before handled needs no record.
		if after.hasOriginal(day, settled, p.passed(to, handled)) {
			carried.Settled[dateText(day)] = settled
		}
	}
	if owes && !slices.ContainsFunc(carried.Owed, instant(now).Equal) {
		carried.Owed = append(carried.Owed, instant(now))
	}
	if len(carried.Last)+len(carried.Settled)+len(carried.Owed) == 0 {
		return nil
	}
	return &carried
}

func (w *walker) targetOrSelf(day int64) int64 {
	if to, ok := w.target(day); ok {
		return to
	}
	return day
}

// passed is the times of a day that fall at or before a microsecond.
func (p *plan) passed(day, micro int64) (parts stretches) {
	_, last := p.seconds(minMicro, micro)
	views, _ := viewsOf(p.loc, day)
	for _, v := range views {
		v = v.within(minSecond, last)
		if !v.empty() && v.pass != repeated {
			parts = append(parts, [2]int64{v.lo, v.hi})
		}
	}
	return parts
}

// hasOriginal reports whether the day has an original in one set of stretches
// that is not in another.
func (w *walker) hasOriginal(day int64, in, notIn stretches) bool {
	w.times.reset()
	for _, part := range in {
		w.addOriginals(&w.times, day, part[0], part[1])
	}
	notIn.removeFrom(&w.times)
	_, ok := w.times.first()
	return ok
}
