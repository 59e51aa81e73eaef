package dispatch

import (
	"github.com/belfry/belfry/domain/reason"
	"github.com/belfry/belfry/domain/task"
)

// lastWait is the latest wait of a route, a share or a lane.
type lastWait struct {
	why reason.Code
	at  task.Instant
}

// heldBy notes a wait, and reports whether there is one.
func (d *Dispatcher) heldBy(latest *lastWait, why reason.Code) bool {
	if why != "" {
		*latest = lastWait{why, d.tx.Now}
	}
	return why != ""
}

// admit returns the executor to whose slots a run of the task would be charged,
// or else what it has to wait for.
func (d *Dispatcher) admit(l *lane, t *task.Task) (*executor, reason.Code) {
	key := l.share.route.key
	room, slots, why := d.routeRoom(key)
	if why == "" {
		why = d.ownerWait(l.share)
	}
	if why == "" && key.Class == task.Requests {
		why = d.shareWait(l, t, slots)
	}
	if why != "" {
		return nil, why
	}
	return room, ""
}

// capacity is the slots of the executors that serve a route.
type capacity struct{ all, free int }

func (d *Dispatcher) routeRoom(key task.Route) (room *executor, slots capacity, why reason.Code) {
	if q := d.tx.Queue(key.Queue); q != nil {
		switch use := d.queueUse(key.Queue); {
		case q.Paused:
			return nil, slots, reason.QueuePaused
		case q.Concurrency > 0 && use.flying >= q.Concurrency:
			return nil, slots, reason.QueueConcurrency
		case !d.hasToken(use, q.Rate):
			return nil, slots, reason.QueueRate
		}
	}
	noSlot := reason.ProcessSlots
	if key.Class == task.Requests {
		noSlot = reason.RequestSlots
	}
	why, most := reason.NoExecutor, 0
	for _, e := range d.executors {
		if !e.serves(key, d.now) {
			continue
		}
		free := max(e.free(key.Class), 0)
		why, slots = noSlot, capacity{slots.all + e.slots(key.Class), slots.free + free}
		if free > most || free == most && free > 0 && e.ID < room.ID {
			room, most = e, free
		}
	}
	if room == nil {
		return nil, slots, why
	}
	return room, slots, ""
}

func (d *Dispatcher) ownerWait(s *share) reason.Code {
	u := d.tx.User(s.owner.id)
	switch {
	case !d.tx.Queue(s.route.key.Queue).Admits(u):
		return reason.QueueOwners
	case !d.tx.MayStart(u.ID):
		return reason.OwnerLogBytes
	case !d.hasToken(&s.owner.rate, u.Limits().CallRate):
		return reason.OwnerRate
	}
	return ""
}
