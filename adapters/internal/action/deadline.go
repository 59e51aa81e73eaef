package action

import "time"

const (
	// lastLook is time enough to read what has arrived already.
	lastLook = 20 * time.Millisecond
	maxGrace = 5 * time.Second
	// suspension is a delay that only a stopped or starved process sees.
	suspension = time.Second
)

// Deadline is the end of a request's timeout. When a process resumes after
// SIGSTOP or a paused machine, its timers fire before it reads the answers that
// came in time. So a deadline that has passed is extended for one last look.
type Deadline struct {
	// At is zero when there is no timeout.
	At       time.Time
	extended bool
}

// NewDeadline starts a timeout. Zero means none.
func NewDeadline(now time.Time, timeout time.Duration) Deadline {
	if timeout == 0 {
		return Deadline{}
	}
	return Deadline{At: now.Add(timeout)}
}

// Passed reports whether the time is up.
func (d *Deadline) Passed(now time.Time) bool { return !d.At.IsZero() && !now.Before(d.At) }

// Overslept reports whether the deadline passed while this process could not run.
func (d *Deadline) Overslept(now time.Time) bool { return !d.At.IsZero() && now.Sub(d.At) > suspension }

// Extend moves a deadline that has passed, by more the later that was noticed.
// It does so once, and again only after a suspension. It reports whether it did.
func (d *Deadline) Extend(now time.Time) bool {
	if !d.Passed(now) || d.extended && !d.Overslept(now) {
		return false
	}
	d.At, d.extended = now.Add(min(lastLook+now.Sub(d.At), maxGrace)), true
	return true
}
