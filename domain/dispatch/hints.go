package dispatch

import (
	"time"

	"github.com/belfry/belfry/domain/due"
	"github.com/belfry/belfry/domain/task"
)

const (
	// hintLead is how long before a jar is due an executor is told to get a JVM ready.
	hintLead = 3 * time.Second
	// hintGap keeps a hint clear of the run before it, and of a time too near to be ready for.
	hintGap = 150 * time.Millisecond
)

func wantsHint(t *task.Task) bool {
	tr := t.Traits()
	return tr.Kind == task.KindJar && !tr.ColdStart && tr.Jitter == 0
}

func (d *Dispatcher) armHint(t *task.Task) {
	if wantsHint(t) {
		d.warm.Add(due.Entry{At: int64(max(t.Next.Add(-hintLead), d.tx.Now.Add(hintGap))), ID: t.Number})
	}
}

// disarmHint also discards a held JVM, if a change has overtaken it.
func (d *Dispatcher) disarmHint(old, t *task.Task) {
	if !wantsHint(old) {
		return
	}
	d.warm.Remove(due.Entry{At: int64(old.Next.Add(-hintLead)), ID: old.Number})
	if holder := d.hints[old.Number]; holder != nil && (t == nil || t.Change != old.Change) {
		delete(d.hints, old.Number)
		orders := d.ordersFor(holder)
		orders.Discard = append(orders.Discard, old.ID)
	}
}

func (d *Dispatcher) hint() {
	for range passSize {
		e, ok := d.warm.Pop(int64(d.tx.Now))
		if !ok {
			return
		}
		t := d.tx.Task(e.ID)
		if lead := t.Due().Sub(d.tx.Now); t.Due() == 0 || lead < hintGap || lead > hintLead || !wantsHint(t) {
			continue
		}
		d.tx.GuardTask(t.Number, func() { d.prepare(t) })
	}
}

func (d *Dispatcher) prepare(t *task.Task) {
	tr := t.Traits()
	holder, _, _ := d.routeRoom(tr.Route())
	g, err := d.tx.Grant(t, t.NewRun(task.OnSchedule, t.Next, t.Next), 1)
	if holder == nil || err != nil {
		return
	}
	d.hints[t.Number] = holder
	orders := d.ordersFor(holder)
	orders.Prepare = append(orders.Prepare, g)
}
