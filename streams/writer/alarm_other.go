//go:build !linux

package writer

import "time"

// alarm wakes the writer at a due time.
type alarm struct{ timer *time.Timer }

func newAlarm() (*alarm, error) { return &alarm{time.NewTimer(0)}, nil }

// by returns a channel that rings at a time.
func (a *alarm) by(at time.Time) <-chan time.Time {
	a.timer.Reset(time.Until(at))
	return a.timer.C
}

func (a *alarm) close() { a.timer.Stop() }
