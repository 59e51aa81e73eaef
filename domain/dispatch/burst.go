package dispatch

import (
	"time"

	"github.com/belfry/belfry/domain/due"
	"github.com/belfry/belfry/domain/task"
)

// In a burst of one-shots, a task waits in its lane with no run, and gets one
// with its offer. That spares the log one event in four. The task's own due
// time stands for it meanwhile, so a crash loses nothing.
const (
	// burstFlights in one lane make a burst.
	burstFlights = 128
	// maxDeferral after its due time, a task gets its run whether it can start or not.
	maxDeferral = 5 * time.Second
)

// deferredRun is a task that waits in a lane with no run.
type deferredRun struct {
	due.Entry
	lane    *lane
	expires time.Duration
}

// deferRun lines up a task that has just come due, if that can be done without a run.
func (d *Dispatcher) deferRun(l *lane, t *task.Task) bool {
	left := maxDeferral - d.tx.Now.Sub(t.Next)
	if l.flying < burstFlights || left <= 0 || len(t.Open) > 0 || t.Next <= d.deferredUntil {
		return false
	}
	if tr := t.Traits(); !tr.Once || tr.Jitter != 0 || tr.Window != 0 || tr.CatchUp == task.CatchUpNone {
		return false // with no run yet, waiting could make it miss its time
	}
	w := deferredRun{due.Entry{At: int64(t.Next), ID: t.Number}, l, d.now + left}
	d.deferred = append(d.deferred, w)
	d.lineUp(l, w.Entry)
	d.wakeIn(left)
	return true
}

// expireDeferred sends those that are still waiting back to the timers.
func (d *Dispatcher) expireDeferred() {
	for ; len(d.deferred) > 0; d.deferred = d.deferred[1:] {
		w := d.deferred[0]
		if w.expires > d.now {
			d.wakeIn(w.expires - d.now)
			return
		}
		d.deferredUntil = max(d.deferredUntil, task.Instant(w.At))
		t := d.tx.Task(w.ID)
		if int64(t.Due()) == w.At {
			d.due.PutBack(t)
		}
		if t == nil || len(t.Open) == 0 {
			w.lane.ready.Remove(w.Entry)
		}
	}
	d.deferred = nil
}
