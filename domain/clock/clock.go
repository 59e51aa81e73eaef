// Package clock reads the wall clock with a monotonic one beside it, so that a
// jump is noticed, and a jump forwards is not acted on until it has lasted.
package clock

import (
	"fmt"
	"sync"
	"time"
)

const (
	// Tolerance is the largest step that is simply followed.
	Tolerance = time.Minute
	// Probation is how long a clock must stay ahead before it is believed. Runs
	// that start early cannot be taken back; those that start late can catch up.
	Probation = 5 * time.Minute
)

// Clock is safe for concurrent use. It keeps each timeline as its origin: the
// time of day at which the monotonic clock read zero.
type Clock struct {
	wall   func() time.Time
	uptime func() time.Duration
	warn   func(string)

	mu     sync.Mutex
	origin time.Time
	jumped time.Duration
	// doubted is a timeline that is ahead and on probation. left is the one
	// that a jump backwards has left, to which the clock may return at once.
	doubted, left timeline
}

type timeline struct {
	origin time.Time
	// expires is the uptime at which its Probation is over.
	expires time.Duration
}

func (t timeline) matches(origin time.Time) bool { return origin.Sub(t.origin).Abs() <= Tolerance }

// Reading is the time, and what is known of it.
type Reading struct {
	Now time.Time
	// Ahead is how far the wall clock is ahead of Now while a jump is on probation.
	Ahead time.Duration
	// Jumped sums the jumps that have been believed so far.
	Jumped time.Duration
}

// New makes a clock. uptime must keep counting while the machine sleeps. warn is told of each jump.
func New(wall func() time.Time, uptime func() time.Duration, warn func(string)) *Clock {
	up := uptime()
	return &Clock{wall: wall, uptime: uptime, warn: warn, origin: wall().Round(0).Add(-up)}
}

// Now is the time to act on.
func (c *Clock) Now() time.Time { return c.Read().Now }

// Read reads the clock.
func (c *Clock) Read() Reading {
	// In this order, a stall between the two looks like a jump forwards, which is harmless.
	up := c.uptime()
	origin := c.wall().Round(0).Add(-up)

	c.mu.Lock()
	defer c.mu.Unlock()
	step := origin.Sub(c.origin)
	switch {
	case step.Abs() <= Tolerance:
		if c.doubted != (timeline{}) {
			c.warn("the clock is right again")
		}
	case step < 0:
		c.left = timeline{c.origin, up + Probation}
		c.jumped += step
		c.warn(fmt.Sprintf("the clock jumped back by %s; no due time that ran will run again", -step.Round(time.Second)))
	case c.left.matches(origin) && up < c.left.expires, c.doubted.matches(origin) && up >= c.doubted.expires:
		c.jumped += step
		c.warn(fmt.Sprintf("the clock jumped ahead by %s, and is now followed", step.Round(time.Second)))
	default:
		if !c.doubted.matches(origin) {
			c.doubted = timeline{origin, up + Probation}
			c.warn(Doubt(step))
		}
		return Reading{Now: c.origin.Add(up), Ahead: step, Jumped: c.jumped}
	}
	c.origin, c.doubted = origin, timeline{}
	return Reading{Now: origin.Add(up), Jumped: c.jumped}
}

// Doubt says that a jump is on probation.
func Doubt(ahead time.Duration) string {
	return fmt.Sprintf("the clock jumped ahead by %s; Belfry keeps to the time before the jump, and follows only if it lasts %g minutes",
		ahead.Round(time.Second), Probation.Minutes())
}
