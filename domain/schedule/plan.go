package schedule

import (
	"slices"
	"time"
)

// roll is the direction, in days, in which a time leaves a day off.
type roll int64

const (
	rollSkip     roll = 0
	rollPrevious roll = -1
	rollNext     roll = 1

	// maxRoll is how many days a time may move. One with no working day that
	// near is dropped.
	maxRoll = 366
)

// plan is everything about a schedule but a plain one-shot. The times that its
// rules give, less the excluded ones, are its originals; the calendar then drops
// or moves some of them.
type plan struct {
	spec Spec
	loc  *time.Location

	rules, exrules []*rule
	dates          *listedDates
	// period is the value of every or after_finish, which count from origin.
	period period
	origin moment

	// Originals lie from start to end, in microseconds, and so on days from
	// firstDay to lastDay.
	start, end        int64
	firstDay, lastDay int64

	only, except *dayList
	cal          *Calendar
	roll         roll

	memo *memo // nil if empty
}

// listedDates holds RDATE and EXDATE, and the one time of a one-shot.
type listedDates struct {
	added, dropped       []int64 // sorted instants
	addedOn, droppedDays dateSet
}

func (p *plan) listed() *listedDates {
	if p.dates == nil {
		p.dates = &listedDates{}
	}
	return p.dates
}

func (p *plan) addInstant(second int64) {
	d := p.listed()
	d.added = append(d.added, second)
	d.addedOn.add(dayOf(wallAt(p.loc, second)))
}

// secondsInView ranges over the seconds of the day of those instants that v shows.
func secondsInView(instants []int64, v view) func(yield func(int64) bool) {
	return func(yield func(int64) bool) {
		i, _ := slices.BinarySearch(instants, v.base+v.lo)
		for _, t := range instants[i:] {
			if t >= v.base+v.hi || !yield(t-v.base) {
				return
			}
		}
	}
}

// ragged reports an interval such as 1500ms, whose times do not all share one
// fraction of a second.
func (p *plan) ragged() bool { return p.period.Elapsed%time.Second != 0 }

// bareGrid reports an elapsed interval with nothing excluded: plain arithmetic.
func (p *plan) bareGrid() bool { return p.period.Elapsed != 0 && !p.spec.FiltersDays() }

// exact is the microsecond at which a time in the given second falls. Times are
// at least a second apart, so sets need only hold seconds.
func (p *plan) exact(second int64) int64 {
	if p.ragged() {
		return alignUp(second*micros, p.origin.micro, p.period.Elapsed.Microseconds())
	}
	return second*micros + floorMod(p.origin.micro, micros)
}

// seconds gives the range of seconds whose times lie from one microsecond to another.
func (p *plan) seconds(from, to int64) (first, last int64) {
	first, last = floorDiv(from, micros), floorDiv(to, micros)
	if p.exact(first) < from {
		first++
	}
	if p.exact(last) > to {
		last--
	}
	return first, last
}

// ruleDays includes every day of the year on which the bare rule has a time.
func (p *plan) ruleDays(year int) (days yearSet) {
	if p.ragged() || p.spec.AfterFinish != "" {
		return wholeYear(year)
	}
	for _, r := range p.rules {
		days = days.or(r.days(year))
	}
	if p.dates != nil {
		days = days.or(p.dates.addedOn[year])
	}
	return days.and(wholeYear(year))
}

// allowed is the days of the year that day rules and date-only EXDATEs leave.
func (p *plan) allowed(year int) yearSet {
	days := wholeYear(year)
	if p.only != nil {
		days = p.only.in(year)
	}
	if p.dates != nil {
		days = days.without(p.dates.droppedDays[year])
	}
	return days.without(p.except.in(year))
}

// closed is the days of the year on which no time may fall, its own or a moved one.
func (p *plan) closed(year int) yearSet {
	if p.cal == nil {
		return yearSet{}
	}
	return p.cal.in(year).or(p.except.in(year))
}

// bound works out firstDay and lastDay, which spare a search the empty years.
func (p *plan) bound() {
	first, last := int64(maxDay), int64(minDay)
	if p.ragged() || p.spec.AfterFinish != "" {
		first, last = minDay, maxDay
	}
	for _, r := range p.rules {
		first, last = min(first, r.firstDay()), max(last, r.lastDay())
	}
	if d := p.dates; d != nil && len(d.added) > 0 {
		first, last = min(first, dayOf(d.added[0])-1), max(last, dayOf(d.added[len(d.added)-1])+1)
	}
	firstPicked, lastPicked := p.only.reach()
	p.firstDay = max(first, firstPicked, localDay(p.loc, p.start)-1)
	p.lastDay = min(last, lastPicked, localDay(p.loc, p.end)+1)
}
