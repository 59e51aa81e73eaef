package schedule

import (
	"math/bits"
	"time"
)

// pass tells how the clock treats a stretch of wall times.
type pass uint8

const (
	shown    pass = iota // the clock shows them, for the first or only time
	skipped              // the clock jumps over them; they fall later by the gap
	repeated             // the clock shows them for the second time
)

// view is a stretch of one local day over which wall times map evenly onto
// instants: second s of the day, for lo <= s < hi, is the instant base + s.
type view struct {
	day, base int64
	lo, hi    int64
	pass      pass
}

func (v view) empty() bool { return v.lo >= v.hi }

// within narrows the view to the instants from first to last.
func (v view) within(first, last int64) view { return v.between(first-v.base, last-v.base+1) }

// between narrows the view to the seconds of the day from lo up to hi.
func (v view) between(lo, hi int64) view {
	v.lo, v.hi = max(v.lo, lo), min(v.hi, hi)
	return v
}

func offsetAt(loc *time.Location, instant int64) int64 {
	_, offset := time.Unix(instant, 0).In(loc).Zone()
	return int64(offset)
}

func wallAt(loc *time.Location, instant int64) int64 { return instant + offsetAt(loc, instant) }

func localDay(loc *time.Location, micro int64) int64 {
	return dayOf(wallAt(loc, floorDiv(micro, micros)))
}

// viewsOf splits a local day into views: the stretch before a clock change, the
// stretch that it skips or repeats, and the rest. Some may be empty. steady
// means that no change is near, so the first view is the whole day and no other
// day's instants mingle with its own.
//
// This is the only place that turns wall times into instants. time.Date cannot
// do it: it settles gaps in opposite directions east and west of UTC.
func viewsOf(loc *time.Location, day int64) (views [3]view, steady bool) {
	// No zone with clock changes has been this far from UTC, or changed twice
	// within the 56 hours that this spans.
	const reach = 16 * 3600
	midnight := day * daySeconds
	early, late := midnight-reach, midnight+daySeconds+reach
	before, after := offsetAt(loc, early), offsetAt(loc, late)
	old := view{day: day, base: midnight - before, hi: daySeconds}
	if before == after {
		return [3]view{old}, true
	}
	// Bisect, since Time.ZoneBounds is wrong on the last day of some leap years.
	for late-early > 1 {
		if middle := early + (late-early)/2; offsetAt(loc, middle) == before {
			early = middle
		} else {
			late = middle
		}
	}
	fresh := view{day: day, base: midnight - after, hi: daySeconds}
	from, to := late-old.base, late-fresh.base // the clock goes from one reading to the other
	changed := old.between(from, to)
	changed.pass = skipped
	if to < from {
		changed = fresh.between(to, from)
		changed.pass = repeated
	}
	return [3]view{old.between(0, from), changed, fresh.between(max(from, to), daySeconds)}, false
}

// resolve gives the instant of a wall time: shifted by the gap if the clock
// skips it, the first if the clock shows it twice.
func resolve(loc *time.Location, wall int64) int64 {
	second := floorMod(wall, daySeconds)
	views, _ := viewsOf(loc, dayOf(wall))
	for _, v := range views[:2] {
		if v.pass != repeated && v.lo <= second && second < v.hi {
			return v.base + second
		}
	}
	return views[2].base + second
}

// clockSet is a set of seconds of one day, a word for each minute. Only the
// minutes from lo up to hi can be in use, which keeps sparse days cheap.
type clockSet struct {
	minutes [1440]uint64
	lo, hi  int64
}

const wholeMinute = 1<<60 - 1

// secondsIn is the part of a minute that lies from second lo of the day up to hi.
func secondsIn(minute, lo, hi int64) uint64 {
	lo, hi = max(lo-minute*60, 0), min(hi-minute*60, 60)
	if lo >= hi {
		return 0
	}
	return 1<<hi - 1<<lo
}

func (c *clockSet) reset() {
	clear(c.minutes[c.lo:c.hi])
	c.lo, c.hi = 0, 0
}

func (c *clockSet) addMinute(minute int64, seconds uint64) {
	if seconds == 0 {
		return
	}
	if c.hi == 0 {
		c.lo = minute
	}
	c.lo, c.hi = min(c.lo, minute), max(c.hi, minute+1)
	c.minutes[minute] |= seconds
}

func (c *clockSet) removeMinute(minute int64, seconds uint64) { c.minutes[minute] &^= seconds }

func (c *clockSet) add(second int64) { c.addMinute(second/60, 1<<(second%60)) }

func (c *clockSet) addAll(o *clockSet) {
	for minute := o.lo; minute < o.hi; minute++ {
		c.addMinute(minute, o.minutes[minute])
	}
}

func (c *clockSet) removeAll(o *clockSet) {
	for minute := o.lo; minute < o.hi; minute++ {
		c.minutes[minute] &^= o.minutes[minute]
	}
}

// remove drops the seconds from lo up to hi.
func (c *clockSet) remove(lo, hi int64) {
	for minute := max(c.lo, lo/60); minute < c.hi && minute*60 < hi; minute++ {
		c.minutes[minute] &^= secondsIn(minute, lo, hi)
	}
}

func (c *clockSet) count() (n int64) {
	for _, word := range c.minutes[c.lo:c.hi] {
		n += int64(bits.OnesCount64(word))
	}
	return n
}

// nth is the member with n members before it.
func (c *clockSet) nth(n int64) (second int64, ok bool) {
	for i, word := range c.minutes[c.lo:c.hi] {
		if word == 0 {
			continue
		}
		here := int64(bits.OnesCount64(word))
		if n < here {
			return (c.lo+int64(i))*60 + nthBit(word, n), true
		}
		n -= here
	}
	return 0, false
}

func (c *clockSet) first() (second int64, ok bool) { return c.nth(0) }

func (c *clockSet) last() (second int64, ok bool) {
	for minute := c.hi - 1; minute >= c.lo; minute-- {
		if word := c.minutes[minute]; word != 0 {
			return minute*60 + int64(bits.Len64(word)) - 1, true
		}
	}
	return 0, false
}

func nthBit(word uint64, n int64) int64 {
	for range n {
		word &= word - 1
	}
	return int64(bits.TrailingZeros64(word))
}

// eachBit ranges over the positions of a word's set bits, lowest first.
func eachBit(word uint64) func(yield func(int64) bool) {
	return func(yield func(int64) bool) {
		for rest := word; rest != 0; rest &= rest - 1 {
			if !yield(int64(bits.TrailingZeros64(rest))) {
				return
			}
		}
	}
}
