package occurrences

import (
	"time"

	"github.com/belfry/belfry/domain/due"
	"github.com/belfry/belfry/domain/task"
)

// In a rush of one-shots, a task waits in its lane with no run, and gets one
// with its offer. That spares the log one event in four. The task's own due
// time stands for it meanwhile, so a crash loses nothing.
const (
	// rushFlights in one lane make a rush.
	rushFlights = 128
	// rushTime after its due time, a task gets its run whether it can start or not.
	rushTime = 5 * time.Second
)

// walkIn is a task that waits in a lane with no run.
type walkIn struct {
	due.Entry
	lane    *lane
	expires time.Duration
}

// letIn lines up a task that has just come due, if that can be done without a run.
func (d *Dispatcher) letIn(l *lane, t *task.Task) bool {
	left := rushTime - d.tx.Now.Sub(t.Next)
	if l.flying < rushFlights || left <= 0 || len(t.Open) > 0 || t.Next <= d.walkedOut {
		return false
	}
	if tr := t.Traits(); !tr.Once || tr.Jitter != 0 || tr.Window != 0 || tr.CatchUp == task.CatchUpNone {
		return false // with no run yet, waiting could make it miss its time
	}
	w := walkIn{due.Entry{At: int64(t.Next), ID: t.Number}, l, d.now + left}
	d.walkIns = append(d.walkIns, w)
	d.lineUp(l, w.Entry)
	d.wakeIn(left)
	return true
}

// expireWalkIns sends those that are still waiting back to the timers.
func (d *Dispatcher) expireWalkIns() {
	for ; len(d.walkIns) > 0; d.walkIns = d.walkIns[1:] {
		w := d.walkIns[0]
		if w.expires > d.now {
			d.wakeIn(w.expires - d.now)
			return
		}
		d.walkedOut = max(d.walkedOut, task.Instant(w.At))
		t := d.tx.Task(w.ID)
		if int64(t.Due()) == w.At {
			d.due.Add(entryOf(t, t.Next))
		}
		if t == nil || len(t.Open) == 0 {
			w.lane.ready.Remove(w.Entry)
		}
	}
	d.walkIns = nil
}
