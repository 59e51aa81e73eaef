package dispatch

import (
	"github.com/belfry/belfry/domain/task"
)

// A wait names the limit that holds a run back.
type wait string

const (
	queuePaused wait = "queue paused"
	queueFull   wait = "concurrency"
	queueRate   wait = "rate"
	queueClosed wait = "not an owner"
	unserved    wait = "no executor"
	noSlot      wait = "no slot"
	ownerRate   wait = "call rate"
	ownerBudget wait = "log budget"
	ownerShare  wait = "owner's share"
	hostShare   wait = "host's share"
)

// holdUp is the latest wait of a route, a share or a lane.
type holdUp struct {
	why wait
	at  task.Instant
}

// heldBy notes a wait, and reports whether there is one.
func (d *Dispatcher) heldBy(latest *holdUp, why wait) bool {
	if why != "" {
		*latest = holdUp{why, d.tx.Now}
	}
	return why != ""
}

// admit returns the executor to whose slots a run of the task would be charged,
// or else what it has to wait for.
func (d *Dispatcher) admit(l *lane, t *task.Task) (*executor, wait) {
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

func (d *Dispatcher) routeRoom(key task.Route) (room *executor, slots capacity, why wait) {
	if q := d.tx.Queue(key.Queue); q != nil {
		switch use := d.queueUse(key.Queue); {
		case q.Paused:
			return nil, slots, queuePaused
		case q.Concurrency > 0 && use.flying >= q.Concurrency:
			return nil, slots, queueFull
		case !d.hasToken(use, q.Rate):
			return nil, slots, queueRate
		}
	}
	why, most := unserved, 0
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

func (d *Dispatcher) ownerWait(s *share) wait {
	u := d.tx.User(s.owner.id)
	switch {
	case !d.tx.Queue(s.route.key.Queue).Admits(u):
		return queueClosed
	case !d.tx.MayStart(u.ID):
		return ownerBudget
	case !d.hasToken(&s.owner.rate, u.Limits().CallRate):
		return ownerRate
	}
	return ""
}
