package schedule

import (
	"time"

	"github.com/belfry/belfry/domain/schedule/syntax"
)

// period is an interval as the engine steps through it.
type period syntax.Period

// parseInterval reads the value of every or after_finish.
func parseInterval(text string) (period, error) {
	parsed, err := syntax.ParsePeriod(text)
	p := period(parsed)
	switch {
	case err != nil:
		return p, err
	case p.Elapsed != 0 && p.Days+p.Months != 0:
		return p, invalid("%.60q mixes elapsed time with calendar days, which differ when the clock changes", text).
			Try("use one of the two, as in 36h or 2d")
	case p.Days != 0 && p.Months != 0:
		return p, invalid("%.60q mixes months with days", text).Try("use one of the two, as in 1mo or 45d")
	case p.Days+p.Months == 0 && p.Elapsed < time.Second:
		return p, invalid("%.60q is shorter than the least interval, 1s", text)
	}
	return p, nil
}

// after is the instant n periods after from, with the day clamped to the end of
// a short month. A result past year 9999 is only known to be so.
func (p period) after(from moment, n int64, loc *time.Location) int64 {
	step := p.Elapsed.Microseconds()
	if n > (maxMicro-minMicro)/(step+(p.Days+28*p.Months)*daySeconds*micros) {
		return maxMicro + 1
	}
	if step != 0 {
		return from.micro + n*step
	}
	year, month, day := dateOf(dayOf(from.wall)).Date()
	month += time.Month(n * p.Months)
	target := dayOn(year, month, min(day, monthLength(year, month))) + n*p.Days
	return sameTimeOn(target, from, loc)
}
