package schedule

import (
	"math/bits"
	"slices"
	"strconv"
	"time"

	"github.com/teambition/rrule-go"
)

// timing is how a rule meets a clock change.
type timing uint8

const (
	byWall    timing = iota // each wall time once, even one that the clock skips
	byReading               // whenever the clock shows a matching reading
	byElapsed               // on a grid of instants, whatever the clock shows
)

const everyHour = 1<<24 - 1

// rule is one recurrence: a cron line, an interval, an RRULE or an EXRULE.
type rule struct {
	dates *datePattern
	years []int // sorted, or nil for all
	// cycle and interval keep every nth day, week, month or year, counted from
	// the period numbered anchor. A rule with a grid has no use for them.
	cycle            cycle
	interval, anchor int64
	// The times of day are the product of these sets, unless positions picks
	// among them. With a grid they only filter it.
	hours, minutes, seconds uint64
	positions               *positions
	grid                    *grid
	timing                  timing
	// The rule holds from first to last, both as instants and as wall times.
	first, last         int64
	firstWall, lastWall int64
}

// grid is a step shorter than a day, or of elapsed time.
type grid struct {
	// origin is an instant for a rule timed byElapsed, and otherwise a wall time.
	origin, step int64
	// within lists the times in each step, as seconds of minutes after its start.
	within []minuteSeconds
}

type minuteSeconds struct {
	minute  int64
	seconds uint64
}

func newRule() *rule {
	return &rule{
		cycle: cycle{freq: rrule.DAILY}, interval: 1,
		hours: everyHour, minutes: wholeMinute, seconds: wholeMinute,
		first: minSecond, last: maxSecond, firstWall: minSecond, lastWall: maxSecond,
	}
}

// intervalRule is `every` for a period of whole seconds, days or months.
func intervalRule(p period, start moment) *rule {
	r := newRule()
	if p.Elapsed != 0 {
		r.timing = byElapsed
		r.grid = &grid{origin: start.second(), step: int64(p.Elapsed / time.Second), within: []minuteSeconds{{0, 1}}}
		return r
	}
	first := time.Unix(start.wall, 0).UTC()
	r.hours, r.minutes, r.seconds = 1<<first.Hour(), 1<<first.Minute(), 1<<first.Second()
	r.interval = p.Days + p.Months
	if p.Months != 0 {
		r.cycle.freq = rrule.MONTHLY
		day := first.Day()
		r.dates = sharedPattern("clamped "+strconv.Itoa(day), func(year int) (days yearSet) {
			for month := time.January; month <= time.December; month++ {
				days.add(dayOn(year, month, min(day, monthLength(year, month))) - newYear(year))
			}
			return days
		})
	}
	r.anchor = r.cycle.number(dayOf(start.wall))
	return r
}

// cycle numbers the days, weeks, months or years.
type cycle struct {
	freq      rrule.Frequency
	weekStart time.Weekday
}

func (c cycle) number(day int64) int64 {
	switch c.freq {
	case rrule.YEARLY:
		return int64(yearOf(day))
	case rrule.MONTHLY:
		year, month, _ := dateOf(day).Date()
		return int64(year)*12 + int64(month) - 1
	case rrule.WEEKLY:
		return floorDiv(day+4-int64(c.weekStart), 7)
	default:
		return day
	}
}

func (c cycle) firstDay(number int64) int64 {
	switch c.freq {
	case rrule.YEARLY:
		return newYear(int(number))
	case rrule.MONTHLY:
		return dayOn(0, time.Month(number+1), 1)
	case rrule.WEEKLY:
		return number*7 - 4 + int64(c.weekStart)
	default:
		return number
	}
}

// firstDay and lastDay may be a day too wide, as an instant's day depends on the zone.
func (r *rule) firstDay() int64 { return max(dayOf(r.firstWall), dayOf(r.first)-1) }
func (r *rule) lastDay() int64  { return min(dayOf(r.lastWall), dayOf(r.last)+1) }

// days includes every day of the year on which the rule fires. It may include
// more, near the rule's ends and with a grid.
func (r *rule) days(year int) yearSet {
	if !r.hasYear(year) {
		return yearSet{}
	}
	first := newYear(year)
	var reached yearSet
	reached.addRange(r.firstDay()-first, r.lastDay()-first+1)
	days := reached.and(r.dates.in(year))
	if days == (yearSet{}) {
		return days
	}
	var inStep yearSet
	switch g := r.grid; {
	case g != nil && g.step > daySeconds:
		var slack int64
		if r.timing == byElapsed {
			slack = 1
		}
		for t := alignUp((first-1)*daySeconds, g.origin, g.step); t < (first+367)*daySeconds; t += g.step {
			inStep.addRange(dayOf(t)-first-slack, dayOf(t)-first+slack+1)
		}
	case r.interval > 1:
		last := r.cycle.number(first + 365)
		for n := alignUp(r.cycle.number(first), r.anchor, r.interval); n <= last; n += r.interval {
			inStep.addRange(r.cycle.firstDay(n)-first, r.cycle.firstDay(n+1)-first)
		}
	default:
		return days
	}
	return days.and(inStep)
}

func (r *rule) hasYear(year int) bool {
	_, found := slices.BinarySearch(r.years, year)
	return found || r.years == nil
}

// yearCost is roughly the nanoseconds that days takes.
func (r *rule) yearCost() int64 {
	switch {
	case r.grid != nil && r.grid.step > daySeconds:
		return 60 + 6*366*daySeconds/r.grid.step
	case r.interval > 1 && r.cycle.freq == rrule.DAILY:
		return 60 + 6*366/r.interval
	case r.interval > 1:
		return 100 + 600/r.interval
	}
	return 60
}

// erratic reports whether days can name many days on which the rule is silent.
func (r *rule) erratic() bool {
	g := r.grid
	switch {
	case g == nil, r.timing == byWall && (daySeconds%g.step == 0 || g.step%daySeconds == 0), 3600%g.step == 0:
		return false
	default:
		return g.step > daySeconds || r.hours != everyHour || r.minutes&r.seconds != wholeMinute
	}
}

// paint gives put the rule's times in a view, a minute at a time, and returns
// roughly the nanoseconds that it took.
func (r *rule) paint(v view, put func(minute int64, seconds uint64)) (cost int64) {
	if v.pass == repeated && r.timing == byWall || v.pass == skipped && r.timing != byWall {
		return 0
	}
	midnight := v.day * daySeconds
	v = v.within(r.first, r.last).between(r.firstWall-midnight, r.lastWall-midnight+1)
	if v.empty() || !r.dates.has(v.day) || r.interval > 1 && (r.cycle.number(v.day)-r.anchor)%r.interval != 0 {
		return 50
	}
	if r.years != nil && !r.hasYear(yearOf(v.day)) {
		return 50
	}
	cost = 80
	emit := func(minute int64, seconds uint64) {
		cost += 10
		seconds &= secondsIn(minute, v.lo, v.hi)
		if seconds != 0 {
			put(minute, seconds)
		}
	}
	switch {
	case r.grid != nil:
		origin := r.grid.origin - midnight
		if r.timing == byElapsed {
			origin = r.grid.origin - v.base
		}
		r.grid.paint(origin, v, func(minute int64, seconds uint64) {
			if minute < 0 || r.hours>>(minute/60)&(r.minutes>>(minute%60))&1 == 0 {
				seconds = 0
			}
			emit(minute, seconds&r.seconds)
		})
	case r.positions != nil:
		cost += r.positions.cost()
		r.positions.on(v.day, func(index int64) { emit(r.timeNumber(index)) })
	default:
		for hour := range eachBit(r.hours & (1<<((v.hi+3599)/3600) - 1<<(v.lo/3600))) {
			for minute := range eachBit(r.minutes & secondsIn(hour, v.lo/60, (v.hi+59)/60)) {
				emit(hour*60+minute, r.seconds)
			}
		}
	}
	return cost
}

func (r *rule) timesADay() int64 {
	return int64(bits.OnesCount64(r.hours) * bits.OnesCount64(r.minutes) * bits.OnesCount64(r.seconds))
}

// timeNumber is the time of day with index earlier times before it.
func (r *rule) timeNumber(index int64) (minute int64, second uint64) {
	perMinute, minutes := int64(bits.OnesCount64(r.seconds)), int64(bits.OnesCount64(r.minutes))
	hour := nthBit(r.hours, index/perMinute/minutes)
	return hour*60 + nthBit(r.minutes, index/perMinute%minutes), 1 << nthBit(r.seconds, index%perMinute)
}

// paint gives put at least the grid's times in v. origin counts from v's midnight.
func (g *grid) paint(origin int64, v view, put func(minute int64, seconds uint64)) {
	if len(g.within) == 0 {
		return
	}
	if g.step < 60 {
		var comb uint64
		for second := int64(0); second < 60; second += g.step {
			comb |= 1 << second
		}
		minute := v.lo / 60
		phase, drift := floorMod(origin-minute*60, g.step), floorMod(-60, g.step)
		for ; minute*60 < v.hi; minute++ {
			put(minute, comb<<phase)
			phase += drift
			if phase >= g.step {
				phase -= g.step
			}
		}
		return
	}
	reach := g.within[len(g.within)-1].minute*60 + 59
	for start := alignUp(v.lo-reach, origin, g.step); start < v.hi; start += g.step {
		minute, shift := floorDiv(start, 60), floorMod(start, 60)
		for _, w := range g.within {
			put(minute+w.minute, w.seconds<<shift)
			if spill := w.seconds >> (60 - shift); spill != 0 {
				put(minute+w.minute+1, spill)
			}
		}
	}
}
