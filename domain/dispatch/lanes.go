package dispatch

import (
	"math"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/due"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/task"
)

// Runs that could start wait in lanes. Routes take turns, then the owners in a
// route, then an owner's lanes: one for each host or jar.
type (
	route struct {
		key    task.Route
		owners ring[account.ID, share]
		held   lastWait
	}
	share struct {
		route  *route
		owner  *owner
		lanes  ring[string, lane]
		flying int
		held   lastWait
	}
	lane struct {
		share  *share
		target string
		host   *host
		ready  due.Queue
		// proven is set once a task that is known not to hang has joined those that are ready.
		proven bool
		flying int
		held   lastWait
	}
)

func (d *Dispatcher) laneOf(t *task.Task) *lane {
	tr := t.Traits()
	r := d.routes.get(tr.Route())
	r.key = tr.Route()
	s := r.owners.get(t.Owner)
	if s.route == nil {
		s.route, s.owner = r, d.owner(t.Owner)
	}
	l := s.lanes.get(tr.Target)
	if l.share == nil {
		l.share, l.target, l.host = s, tr.Target, s.owner.join(tr.Target)
	}
	return l
}

func (l *lane) holds(t *task.Task) bool {
	if t == nil {
		return false
	}
	tr := t.Traits()
	return l.target == tr.Target && l.share.owner.id == t.Owner && l.share.route.key == tr.Route()
}

// tidy forgets a lane that has no work, and its parents if it was their last.
func (d *Dispatcher) tidy(l *lane) {
	if l.flying == 0 && l.share.lanes.drop(l.target) {
		l.share.owner.leave(l.target)
		d.tidyShare(l.share)
	}
}

func (d *Dispatcher) tidyShare(s *share) {
	if len(s.lanes.byKey) == 0 && s.route.owners.drop(s.owner.id) {
		d.tidyRoute(s.route)
	}
}

func (d *Dispatcher) tidyRoute(r *route) {
	if len(r.owners.byKey) == 0 {
		d.routes.drop(r.key)
	}
}

// enqueue sets a task's alarms, and lines it up if one of its runs can start.
func (d *Dispatcher) enqueue(t *task.Task) {
	for _, r := range t.Open {
		if at := ledger.LateAt(t, r); at != 0 {
			d.alarms.Add(t.Entry(at))
		}
		if f := d.flights[r.ID]; f != nil && !f.running && !f.lane.holds(t) {
			d.land(f) // an edit has sent the task elsewhere
		}
	}
	for _, r := range t.InTurn() {
		if r.ReadyAt() > d.tx.Now {
			d.alarms.Add(t.Entry(r.ReadyAt()))
		} else if d.flights[r.ID] == nil {
			d.lineUp(d.laneOf(t), due.Entry{At: int64(r.ReadyAt()), ID: t.Number})
		}
	}
}

func (d *Dispatcher) lineUp(l *lane, e due.Entry) {
	l.proven = l.provenWaits() || proven(d.tx.Task(e.ID))
	l.ready.Add(e)
	l.share.lanes.line(l.target, d.now)
	l.share.route.owners.line(l.share.owner.id, d.now)
	d.routes.line(l.share.route.key, d.now)
}

// dequeue takes a task out of line, so that the backlog counts only what still
// waits. What does is lined up again, in its old place, when the task is settled.
func (d *Dispatcher) dequeue(t *task.Task) {
	if len(t.Open) == 0 {
		return
	}
	l := d.laneOf(t)
	for _, r := range t.Open {
		l.ready.Remove(due.Entry{At: int64(r.ReadyAt()), ID: t.Number})
	}
	d.tidy(l)
}

// serve offers waiting runs for as long as there is room.
func (d *Dispatcher) serve() {
	if len(d.routes.byKey) == 0 {
		return
	}
	d.rounds++
	now := &round{d.rounds, d.now, d.wakeIn}
	serveShare := func(s *share) turn {
		if d.heldBy(&s.held, d.ownerWait(s)) {
			return blocked
		}
		return s.lanes.next(now, d.serveLane, d.tidy)
	}
	serveRoute := func(r *route) turn {
		if _, _, why := d.routeRoom(r.key); d.heldBy(&r.held, why) {
			return blocked
		}
		return r.owners.next(now, serveShare, d.tidyShare)
	}
	for range passSize {
		if d.routes.next(now, serveRoute, d.tidyRoute) != served {
			return
		}
	}
	d.wakeIn(0)
}

func (d *Dispatcher) serveLane(l *lane) turn {
	first, ok := l.ready.First()
	if !ok {
		return drained
	}
	room, why := d.admit(l, d.tx.Task(first.ID))
	if d.heldBy(&l.held, why) {
		return blocked
	}
	for {
		e, ok := l.ready.Take(math.MaxInt64)
		if !ok {
			return drained
		}
		offered := false
		d.tx.GuardTask(e.ID, func() { offered = d.offerNext(l, e, room) })
		if offered {
			return served
		}
	}
}

// offerNext offers a run of the task that is next in a lane, if it still has one that can start.
func (d *Dispatcher) offerNext(l *lane, e due.Entry, room *executor) bool {
	t := d.tx.Task(e.ID)
	if !l.holds(t) {
		return false
	}
	if len(t.Open) == 0 && int64(t.Due()) == e.At && t.Next <= d.tx.Now { // its run was deferred
		r := d.tx.Fire(t, true)
		if r == nil {
			d.wakeIn(0) // for whatever it got instead
			return false
		}
		d.offered(l, t, r, room)
		return true
	}
	for _, r := range t.InTurn() {
		if d.flights[r.ID] != nil {
			continue
		}
		if r.ReadyAt() > d.tx.Now { // the clock has stepped back
			d.alarms.Add(t.Entry(r.ReadyAt()))
			continue
		}
		d.tx.Offer(t, r)
		d.offered(l, t, r, room)
		if len(t.Open) > 1 {
			d.enqueue(t)
		}
		return true
	}
	return false
}
