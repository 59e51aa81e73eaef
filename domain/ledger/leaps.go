package ledger

import (
	"slices"
	"time"

	"github.com/belfry/belfry/domain/clock"
	"github.com/belfry/belfry/domain/task"
)

const (
	// longestDoubt is how long a clock may be ahead before it is trusted for good.
	longestDoubt = 30 * 24 * time.Hour
	maxLeaps     = 16
)

// Leap is a span that the clock crossed with no scheduler watching: a jump, or
// an outage, which cannot be told from a start on a clock that is ahead.
type Leap struct {
	task.Span
	// Measured marks a jump, in which no time really passed.
	Measured bool `json:"measured,omitempty"`
}

func (l Leap) length() task.Instant { return l.To - l.From }

// doubtful reports whether the real time could still lie within the leap.
func (l Leap) doubtful(now task.Instant) bool {
	return now < min(l.To+l.length(), l.To.Add(longestDoubt))
}

func (s *State) addLeap(leap Leap) {
	if leap.To < leap.From.Add(clock.Tolerance) {
		return
	}
	leaps := slices.DeleteFunc(slices.Clone(s.Leaps), func(l Leap) bool { return !l.doubtful(leap.From) })
	if len(leaps) == maxLeaps {
		leaps = withoutShortest(leaps, func(l Leap) task.Span { return l.Span })
	}
	leaps = append(leaps, leap)
	s.Leaps = leaps
}

func (s *State) applyJump(jump Outage, pos task.Pos) {
	s.Jump = jump
	now := jump.To
	if now > jump.From {
		s.addLeap(Leap{Span: task.Span{From: jump.From, To: now}, Measured: true})
		return
	}
	// A clock that goes back to before every leap is as likely to be wrong now as it was before.
	s.SetBack, s.Corrected = pos.Seq(), false
	var leaps []Leap
	for _, leap := range s.Leaps {
		if leap.From.Add(-clock.Tolerance) <= now && now < leap.To {
			s.Corrected = true
		}
		if leap.From < now {
			leap.To = min(leap.To, now)
			leaps = append(leaps, leap)
		}
	}
	s.Leaps = leaps
	s.receipts.backdate(now)
	if s.Corrected {
		s.Outage.From, s.Outage.To, s.SkipUntil = min(s.Outage.From, now), min(s.Outage.To, now), min(s.SkipUntil, now)
	}
}

// Cutoff is the instant before which things are surely older than age. Nothing
// may expire on the word of a leap that could still be taken back.
func (s *State) Cutoff(now task.Instant, age time.Duration) task.Instant {
	return s.cutoff(now, age, false)
}

func (s *State) cutoff(now task.Instant, age time.Duration, onlyMeasured bool) task.Instant {
	cutoff := now.Add(-age)
	for _, leap := range slices.Backward(s.Leaps) {
		if leap.To > cutoff && leap.doubtful(now) && (leap.Measured || !onlyMeasured) {
			cutoff -= leap.length()
		}
	}
	return cutoff
}

// leapt reports whether a span meets a leap that could still be taken back.
func (tx *Tx) leapt(span task.Span) bool {
	return slices.ContainsFunc(tx.Leaps, func(l Leap) bool { return l.doubtful(tx.Now) && l.Meets(span) })
}

// Jumped records that the clock has just moved by so much more than the time that passed.
func (tx *Tx) Jumped(by time.Duration) {
	tx.emit(nil, &Event{Type: ClockJumped, Outage: &Outage{From: tx.Now.Add(-by), To: tx.Now}})
}
