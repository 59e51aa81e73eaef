package occurrences

import (
	"math"
	"time"

	"golang.org/x/time/rate"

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
	}
	share struct {
		route  *route
		owner  account.ID
		lanes  ring[string, lane]
		flying int
	}
	lane struct {
		share  *share
		target string
		ready  due.Queue
		flying int
	}
)

// An owner may hold this many request slots for each one that stays free. A
// lane may hold one. So hosts that hang always leave room for the rest.
const ownerShare = 7

func (d *Dispatcher) laneOf(t *task.Task) *lane {
	tr := t.Traits()
	r := d.routes.get(tr.Route())
	r.key = tr.Route()
	s := r.owners.get(t.Owner)
	s.route, s.owner = r, t.Owner
	l := s.lanes.get(tr.Target)
	l.share, l.target = s, tr.Target
	return l
}

func (l *lane) holds(t *task.Task) bool {
	if t == nil {
		return false
	}
	tr := t.Traits()
	return l.target == tr.Target && l.share.owner == t.Owner && l.share.route.key == tr.Route()
}

// tidy forgets a lane that has no work, and its parents if it was their last.
func (d *Dispatcher) tidy(l *lane) {
	if l.flying == 0 && l.share.lanes.drop(l.target) {
		d.tidyShare(l.share)
	}
}

func (d *Dispatcher) tidyShare(s *share) {
	if len(s.lanes.byKey) == 0 && s.route.owners.drop(s.owner) {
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
			d.alarms.Add(entryOf(t, at))
		}
		if f := d.flights[r.ID]; f != nil && !f.running && !f.lane.holds(t) {
			d.land(f) // an edit has sent the task elsewhere
		}
	}
	for _, r := range t.InTurn() {
		if r.ReadyAt() > d.tx.Now {
			d.alarms.Add(entryOf(t, r.ReadyAt()))
		} else if d.flights[r.ID] == nil {
			d.lineUp(d.laneOf(t), due.Entry{At: int64(r.ReadyAt()), ID: t.Number})
		}
	}
}

func (d *Dispatcher) lineUp(l *lane, e due.Entry) {
	l.ready.Add(e)
	l.share.lanes.line(l.target)
	l.share.route.owners.line(l.share.owner)
	d.routes.line(l.share.route.key)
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
	serveShare := func(s *share) turn {
		if d.ownerWait(s.owner) != "" {
			return blocked
		}
		return s.lanes.next(d.serveLane, d.tidy)
	}
	serveRoute := func(r *route) turn {
		if _, _, why := d.routeRoom(r.key); why != "" {
			return blocked
		}
		return r.owners.next(serveShare, d.tidyShare)
	}
	for range passSize {
		if d.routes.next(serveRoute, d.tidyRoute) != served {
			return
		}
	}
	d.wakeIn(0)
}

func (d *Dispatcher) serveLane(l *lane) turn {
	if l.ready.Len() == 0 {
		return drained
	}
	room, _ := d.admit(l)
	if room == nil {
		return blocked
	}
	for {
		e, ok := l.ready.Take(math.MaxInt64)
		if !ok {
			return drained
		}
		t := d.tx.Task(e.ID)
		if !l.holds(t) {
			continue
		}
		if len(t.Open) == 0 && int64(t.Due()) == e.At && t.Next <= d.tx.Now { // a walk-in
			if r := d.tx.Fire(t, true); r != nil {
				d.offered(l, t, r, room)
				return served
			}
			d.wakeIn(0) // for whatever it got instead
			continue
		}
		for _, r := range t.InTurn() {
			if d.flights[r.ID] != nil {
				continue
			}
			if r.ReadyAt() > d.tx.Now { // the clock has stepped back
				d.alarms.Add(entryOf(t, r.ReadyAt()))
				continue
			}
			d.tx.Offer(t, r)
			d.offered(l, t, r, room)
			if len(t.Open) > 1 {
				d.enqueue(t)
			}
			return served
		}
	}
}

// A wait names the limit that holds a run back.
type wait string

const (
	queuePaused wait = "queue paused"
	queueFull   wait = "concurrency"
	queueRate   wait = "rate"
	unserved    wait = "no executor"
	noSlot      wait = "no slot"
	ownerRate   wait = "call rate"
	hostShare   wait = "share"
)

// admit returns the executor to whose slots one more run of the lane would be
// charged, or else what it has to wait for.
func (d *Dispatcher) admit(l *lane) (*executor, wait) {
	key := l.share.route.key
	room, free, why := d.routeRoom(key)
	if why == "" {
		why = d.ownerWait(l.share.owner)
	}
	if why == "" && key.Class == task.Requests && (l.flying >= free || l.share.flying >= ownerShare*free) {
		why = hostShare
	}
	if why != "" {
		return nil, why
	}
	return room, ""
}

func (d *Dispatcher) routeRoom(key task.Route) (room *executor, free int, why wait) {
	if q := d.tx.Queue(key.Queue); q != nil {
		switch use := limitFor(d.queues, key.Queue); {
		case q.Paused:
			return nil, 0, queuePaused
		case q.Concurrency > 0 && use.flying >= q.Concurrency:
			return nil, 0, queueFull
		case !d.hasToken(use, q.Rate):
			return nil, 0, queueRate
		}
	}
	why, most := unserved, 0
	for _, e := range d.executors {
		if !e.serves(key, d.now) {
			continue
		}
		n := max(e.free(key.Class), 0)
		if why, free = noSlot, free+n; n > most || n == most && n > 0 && e.ID < room.ID {
			room, most = e, n
		}
	}
	if room == nil {
		return nil, 0, why
	}
	return room, free, ""
}

func (d *Dispatcher) ownerWait(owner account.ID) wait {
	if _, calls := d.tx.User(owner).Limits(); calls > 0 && !d.hasToken(limitFor(d.owners, owner), calls) {
		return ownerRate
	}
	return ""
}

// limit is the use of a queue's or an owner's allowance.
type limit struct {
	flying int
	tokens *rate.Limiter
}

func limitFor[K comparable](all map[K]*limit, key K) *limit {
	l := all[key]
	if l == nil {
		l = new(limit)
		all[key] = l
	}
	return l
}

func (d *Dispatcher) tokenTime() time.Time { return time.Unix(1, 0).Add(d.now) }

func (d *Dispatcher) hasToken(l *limit, perSecond float64) bool {
	if perSecond == 0 {
		l.tokens = nil
		return true
	}
	if l.tokens == nil || l.tokens.Limit() != rate.Limit(perSecond) {
		// A fiftieth of a second's worth covers a late wake-up without allowing a rush.
		l.tokens = rate.NewLimiter(rate.Limit(perSecond), 1+int(perSecond/50))
	}
	lack := 1 - l.tokens.TokensAt(d.tokenTime())
	if lack > 0 {
		d.wakeIn(time.Duration(min(lack/perSecond, 1)*float64(time.Second)) + time.Microsecond)
	}
	return lack <= 0
}

func (d *Dispatcher) spendToken(l *limit) {
	if l != nil && l.tokens != nil {
		l.tokens.ReserveN(d.tokenTime(), 1)
	}
}
