package dispatch

import (
	"math"
	"time"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/due"
)

// releaseSize is how many of an owner's held tasks go back to the timers in one
// pass. Few, because the budget that let them go may last for only one.
const releaseSize = 16

// hold keeps a due time back until its owner may write to the log again. It
// costs nothing meanwhile, and the task then catches up as after an outage.
func (d *Dispatcher) hold(owner account.ID, e due.Entry) {
	if d.held[owner] == nil {
		d.held[owner] = new(due.Queue)
	}
	d.held[owner].Add(e)
}

func (d *Dispatcher) releaseHeld() {
	for owner, held := range d.held {
		if !d.tx.MayFire(owner) {
			continue
		}
		for range releaseSize {
			e, ok := held.Pop(math.MaxInt64)
			if !ok {
				delete(d.held, owner)
				break
			}
			if t := d.tx.Task(e.ID); int64(t.Due()) == e.At {
				d.due.PutBack(t)
			}
		}
		d.wakeIn(time.Millisecond)
	}
}
