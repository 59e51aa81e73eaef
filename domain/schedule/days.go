package schedule

import (
	"math/bits"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"weak"
)

// Days are counted from 1970-01-01. A wall time is a clock reading, counted in
// seconds as if it were UTC. Instants are Unix seconds or, where named so,
// microseconds.
const (
	daySeconds = 86400
	micros     = 1_000_000

	minDay    = -719162 // 0001-01-01
	maxDay    = 2932896 // 9999-12-31
	minSecond = minDay * daySeconds
	maxSecond = (maxDay+1)*daySeconds - 1
	minMicro  = minSecond * micros
	maxMicro  = (maxSecond+1)*micros - 1
)

func floorDiv(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}

func floorMod(a, b int64) int64 { return a - floorDiv(a, b)*b }

// alignUp is the first of anchor + k*step, for any whole k, at or after n.
func alignUp(n, anchor, step int64) int64 { return n + floorMod(anchor-n, step) }

func dayOf(wall int64) int64 { return floorDiv(wall, daySeconds) }

func dayOn(year int, month time.Month, day int) int64 {
	return dayOf(time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix())
}

func dateOf(day int64) time.Time { return time.Unix(day*daySeconds, 0).UTC() }

func dateText(day int64) string { return dateOf(day).Format(time.DateOnly) }

func weekdayOf(day int64) time.Weekday { return time.Weekday(floorMod(day+4, 7)) }

func yearOf(day int64) int { return dateOf(day).Year() }

func newYear(year int) int64 {
	past := int64(year - 1)
	return minDay + 365*past + floorDiv(past, 4) - floorDiv(past, 100) + floorDiv(past, 400)
}

func yearLength(year int) int64 { return newYear(year+1) - newYear(year) }

func monthLength(year int, month time.Month) int {
	return int(dayOn(year, month+1, 1) - dayOn(year, month, 1))
}

// yearSet is a set of days of one year. Bit 0 is 1 January.
type yearSet [6]uint64

// add ignores a day outside the year, so that callers need not clip.
func (s *yearSet) add(i int64) {
	if i >= 0 && i < 366 {
		s[i/64] |= 1 << (i % 64)
	}
}

// addRange adds the days from lo up to but not including hi.
func (s *yearSet) addRange(lo, hi int64) {
	for lo, hi = max(lo, 0), min(hi, 366); lo < hi; lo = (lo/64 + 1) * 64 {
		s[lo/64] |= (1<<min(hi-lo, 64) - 1) << (lo % 64)
	}
}

func (s yearSet) has(i int64) bool { return s[i/64]>>(i%64)&1 != 0 }

// next is the first member at or after i, or 366.
func (s yearSet) next(i int64) int64 {
	for ; i < 366; i = (i/64 + 1) * 64 {
		if word := s[i/64] >> (i % 64); word != 0 {
			return i + int64(bits.TrailingZeros64(word))
		}
	}
	return 366
}

func (s yearSet) or(o yearSet) yearSet {
	for i := range s {
		s[i] |= o[i]
	}
	return s
}

func (s yearSet) without(o yearSet) yearSet {
	for i := range s {
		s[i] &^= o[i]
	}
	return s
}

func (s yearSet) and(o yearSet) yearSet { return s.without(s.without(o)) }

func wholeYear(year int) (s yearSet) {
	s.addRange(0, yearLength(year))
	return s
}

// daysWhere collects the days of a year that pass a test.
func daysWhere(year int, test func(day int64) bool) (s yearSet) {
	first := newYear(year)
	for i := range yearLength(year) {
		if test(first + i) {
			s.add(i)
		}
	}
	return s
}

// dateSet is a set of particular dates, by year.
type dateSet map[int]yearSet

func (d *dateSet) addYear(year int, days yearSet) {
	if *d == nil {
		*d = dateSet{}
	}
	(*d)[year] = (*d)[year].or(days)
}

func (d *dateSet) add(day int64) {
	var one yearSet
	year := yearOf(day)
	one.add(day - newYear(year))
	d.addYear(year, one)
}

func (d dateSet) has(day int64) bool {
	year := yearOf(day)
	return d[year].has(day - newYear(year))
}

// datePattern is a choice of days, such as "the last Friday of each month", that
// depends only on the shape of the year: its first weekday, and whether it or a
// neighbour is a leap year. There are 28 shapes, so a library is asked at most
// 28 times however far a search goes. A nil pattern is every day.
type datePattern struct {
	expand func(year int) yearSet
	shapes [28]atomic.Pointer[yearSet]
}

// patterns lets all schedules with the same days share one datePattern, for as
// long as any of them lives.
var patterns sync.Map // string to weak.Pointer[datePattern]

// sharedPattern returns the pattern named by key, which must determine expand.
func sharedPattern(key string, expand func(year int) yearSet) *datePattern {
	if known, ok := patterns.Load(key); ok {
		if p := known.(weak.Pointer[datePattern]).Value(); p != nil {
			return p
		}
	}
	p := &datePattern{expand: expand}
	ref := weak.Make(p)
	patterns.Store(key, ref)
	runtime.AddCleanup(p, func(key string) { patterns.CompareAndDelete(key, ref) }, key)
	return p
}

// yearShapes gives the shape of each year in the Gregorian cycle of 400.
var yearShapes = func() (shapes [400]uint8) {
	for i := range shapes {
		year := 2000 + i
		leap := (yearLength(year-1) - 365) + 2*(yearLength(year)-365) + 3*(yearLength(year+1)-365)
		shapes[i] = uint8(7*leap) + uint8(weekdayOf(newYear(year)))
	}
	return shapes
}()

func (p *datePattern) in(year int) yearSet {
	if p == nil {
		return wholeYear(year)
	}
	inCycle := int(floorMod(int64(year), 400))
	slot := &p.shapes[yearShapes[inCycle]]
	if known := slot.Load(); known != nil {
		return *known
	}
	// The libraries misbehave near years 1 and 9999, so they get a stand-in.
	days := p.expand(2000 + inCycle)
	slot.Store(&days)
	return days
}

func (p *datePattern) has(day int64) bool {
	if p == nil {
		return true
	}
	year := yearOf(day)
	return p.in(year).has(day - newYear(year))
}
