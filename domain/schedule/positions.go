package schedule

// positions is BYSETPOS for periods of a day or more: it picks by rank among all
// the times of all the days of a period.
type positions struct {
	ranks     []int
	among     *datePattern
	cycle     cycle
	timesADay int64
}

// rankIndex turns a rank, which counts from 1 or back from -1, into an index.
func rankIndex(rank int, total int64) (index int64, ok bool) {
	index = int64(rank) - 1
	if rank < 0 {
		index = total + int64(rank)
	}
	return index, index >= 0 && index < total
}

// picks calls pick with the day and the time's index of each choice in a period.
func (p *positions) picks(period int64, pick func(day, index int64)) {
	days := make([]int64, 0, 31)
	for day, end := p.cycle.firstDay(period), p.cycle.firstDay(period+1); day < end; {
		year := yearOf(day)
		among, first := p.among.in(year), newYear(year)
		for stop := min(end, newYear(year+1)); day < stop; day++ {
			if among.has(day - first) {
				days = append(days, day)
			}
		}
	}
	for _, rank := range p.ranks {
		if i, ok := rankIndex(rank, int64(len(days))*p.timesADay); ok {
			pick(days[i/p.timesADay], i%p.timesADay)
		}
	}
}

func (p *positions) cost() int64 { return 3000 + 20*int64(len(p.ranks)) }

func (p *positions) on(day int64, pick func(index int64)) {
	p.picks(p.cycle.number(day), func(picked, index int64) {
		if picked == day {
			pick(index)
		}
	})
}

func (p *positions) days(year int) (days yearSet) {
	first := newYear(year)
	for period := p.cycle.number(first); period <= p.cycle.number(first+365); period++ {
		p.picks(period, func(day, _ int64) { days.add(day - first) })
	}
	return days.and(wholeYear(year))
}
