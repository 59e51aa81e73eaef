package dispatch

import (
	"time"

	"golang.org/x/time/rate"
)

// limit is the use of a queue's or an owner's concurrency and rate.
type limit struct {
	flying int
	tokens *rate.Limiter
}

func (d *Dispatcher) tokenTime() time.Time { return time.Unix(1, 0).Add(d.now) }

func (d *Dispatcher) hasToken(l *limit, perSecond float64) bool {
	if perSecond == 0 {
		l.tokens = nil
		return true
	}
	if l.tokens == nil || l.tokens.Limit() != rate.Limit(perSecond) {
		// A fiftieth of a second's worth covers a late wake-up without allowing a burst.
		l.tokens = rate.NewLimiter(rate.Limit(perSecond), 1+int(perSecond/50))
	}
	lack := 1 - l.tokens.TokensAt(d.tokenTime())
	if lack > 0 {
		d.wakeIn(time.Duration(min(lack/perSecond, 1)*float64(time.Second)) + time.Microsecond)
	}
	return lack <= 0
}

func (d *Dispatcher) spendToken(l *limit) {
	if l != nil && l.tokens != nil {
		l.tokens.ReserveN(d.tokenTime(), 1)
	}
}

func (d *Dispatcher) queueUse(name string) *limit {
	if d.queues[name] == nil {
		d.queues[name] = new(limit)
	}
	return d.queues[name]
}
