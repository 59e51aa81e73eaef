package dispatch

import (
	"bytes"
	"slices"
	"time"

	"github.com/belfry/belfry/domain/protocol"
	"github.com/belfry/belfry/domain/reason"
	"github.com/belfry/belfry/domain/task"
)

const (
	// offerLife is how long an offer waits for its claim before it is made again.
	offerLife = 2 * time.Second
	// silence is how long an executor may be quiet and still be offered work.
	silence = 5 * time.Second
	// leaseMargin lets an executor's own deadline pass well before its attempts are called lost.
	leaseMargin = 3 * time.Second
)

// flight is an attempt that holds a slot: offered, or running.
type flight struct {
	protocol.Ticket
	lane *lane
	// executor runs it. Until the claim, it is only the one whose slot is set aside.
	executor *executor
	running  bool
	// reserved keeps the offer for an executor that holds a JVM for it.
	reserved bool
	expires  time.Duration
	// delay is what the run had waited for when it was offered.
	delay *task.Reason
}

type executor struct {
	protocol.Executor
	heard time.Duration
	// Slots in use, by pool.
	processes, requests int
	cancels             []protocol.Ticket
}

func (e *executor) used(c task.Class) *int {
	if c == task.Requests {
		return &e.requests
	}
	return &e.processes
}

func (e *executor) slots(c task.Class) int {
	if c == task.Requests {
		return e.Requests
	}
	return e.Processes
}

func (e *executor) free(c task.Class) int { return e.slots(c) - *e.used(c) }

func (e *executor) serves(r task.Route, now time.Duration) bool {
	return e.slots(r.Class) > 0 && e.suits(r, now)
}

// suits reports whether the executor would serve a route if it had slots.
func (e *executor) suits(r task.Route, now time.Duration) bool {
	return (e.Local || now-e.heard < silence) && (e.Java || r.Class != task.Jars) &&
		(len(e.Queues) == 0 || slices.Contains(e.Queues, r.Queue))
}

func (e *executor) drains() bool { return e.Node != "" && e.Processes+e.Requests == 0 }

func (d *Dispatcher) executor(id string) *executor {
	e := d.executors[id]
	if e == nil {
		e = &executor{Executor: protocol.Executor{ID: id}, heard: d.now}
		d.executors[id] = e
	}
	return e
}

// charge counts a flight in or out of every limit that it falls under.
func (d *Dispatcher) charge(f *flight, n int) {
	key := f.lane.share.route.key
	f.lane.flying += n
	f.lane.share.flying += n
	*f.executor.used(key.Class) += n
	if key.Class == task.Requests {
		f.lane.share.owner.calls.add(f.executor, n)
		f.lane.host.calls.add(f.executor, n)
	}
	use := d.queueUse(key.Queue)
	use.flying += n
	if use.flying == 0 && use.tokens == nil {
		delete(d.queues, key.Queue)
	}
}

func (d *Dispatcher) offered(l *lane, t *task.Task, r *task.Run, room *executor) {
	f := &flight{Ticket: protocol.Ticket{Run: r.ID, Attempt: len(r.Attempts) + 1}, lane: l, executor: room, expires: d.now + offerLife}
	f.delay = d.waited(l, t, r)
	if holder := d.hints[t.Number]; holder != nil {
		delete(d.hints, t.Number)
		if len(d.executors) > 1 && holder.serves(l.share.route.key, d.now) && holder.free(task.Jars) > 0 {
			f.executor, f.reserved = holder, true
			orders := d.ordersFor(holder)
			orders.Claim = append(orders.Claim, f.Ticket)
		}
	}
	d.flights[r.ID], d.offers = f, append(d.offers, f)
	d.charge(f, +1)
	d.spendToken(d.queues[l.share.route.key.Queue])
	d.spendToken(&l.share.owner.rate)
}

func (d *Dispatcher) started(t *task.Task, r *task.Run) {
	f := d.flights[r.ID]
	if f == nil {
		f = &flight{Ticket: protocol.Ticket{Run: r.ID, Attempt: len(r.Attempts)}, lane: d.laneOf(t)}
		d.flights[r.ID] = f
	} else {
		d.charge(f, -1)
	}
	f.running, f.executor = true, d.executor(r.Latest().Executor)
	d.charge(f, +1)
	d.passOnCancel(r)
}

// land frees a flight's slot.
func (d *Dispatcher) land(f *flight) {
	if f == nil {
		return
	}
	delete(d.flights, f.Run)
	d.charge(f, -1)
	f.executor.cancels = slices.DeleteFunc(f.executor.cancels, func(t protocol.Ticket) bool { return t == f.Ticket })
	d.tidy(f.lane)
}

// withdraw takes an offer back, so that the run is lined up again if it still can start.
func (d *Dispatcher) withdraw(f *flight) {
	if d.flights[f.Run] == f && !f.running {
		d.land(f)
		d.dirty = append(d.dirty, task.NumberIn(f.Run))
	}
}

func (d *Dispatcher) expireOffers() {
	for len(d.offers) > 0 {
		f := d.offers[0]
		if !f.running && d.flights[f.Run] == f && f.expires > d.now {
			return
		}
		d.offers[0], d.offers = nil, d.offers[1:]
		d.withdraw(f)
	}
}

func (d *Dispatcher) passOnCancel(r *task.Run) {
	if f := d.flights[r.ID]; r.Cancel != nil && f != nil && f.running {
		f.executor.cancels = append(f.executor.cancels, f.Ticket)
		orders := d.ordersFor(f.executor)
		orders.Cancel = append(orders.Cancel, f.Ticket)
	}
}

func (d *Dispatcher) ordersFor(e *executor) *protocol.Orders {
	if d.orders[e.ID] == nil {
		d.orders[e.ID] = new(protocol.Orders)
	}
	return d.orders[e.ID]
}

// Orders hands over what executors are to be told once the pass is on disk.
func (d *Dispatcher) Orders(send func(executor string, orders *protocol.Orders)) {
	for id, orders := range d.orders {
		send(id, orders)
	}
	clear(d.orders)
}

// Update decides an executor's results and claims.
func (d *Dispatcher) Update(u *protocol.Update) *protocol.Orders {
	d.now = d.uptime()
	e := d.executor(u.ID)
	e.Executor, e.heard = u.Executor, d.now
	for _, f := range u.Results {
		d.end(f, e)
	}
	for _, ticket := range u.Declined {
		if f := d.flights[ticket.Run]; f != nil && f.Ticket == ticket && (!f.reserved || f.executor == e) {
			d.withdraw(f)
		}
	}
	orders := &protocol.Orders{Grants: make([]protocol.Grant, 0, len(u.Claims))}
	for _, ticket := range u.Claims {
		if g, ok := d.claim(e, ticket); ok {
			orders.Grants = append(orders.Grants, g)
		}
	}
	if u.Leaving {
		d.lose(e, reason.ExecutorLeft)
	}
	orders.Cancel = slices.Clone(e.cancels) // in case the first word was lost
	return orders
}

// end records a result. If that fails, the slot is freed all the same.
func (d *Dispatcher) end(result protocol.Result, e *executor) {
	if !d.tx.GuardTask(task.NumberIn(result.Run), func() { d.tx.End(result, e.ID) }) {
		d.land(d.flights[result.Run])
	}
}

func (d *Dispatcher) claim(e *executor, ticket protocol.Ticket) (g protocol.Grant, ok bool) {
	f := d.flights[ticket.Run]
	if f == nil || f.Ticket != ticket || f.reserved && f.executor != e {
		return protocol.Grant{}, false // only a standing offer has passed the limits
	}
	if !f.running {
		key := f.lane.share.route.key
		q := d.tx.Queue(key.Queue)
		closed := q != nil && q.Paused || !q.Admits(d.tx.User(f.lane.share.owner.id))
		if closed || !e.serves(key, d.now) || !f.lane.holds(d.tx.Task(task.NumberIn(f.Run))) {
			d.withdraw(f)
			return protocol.Grant{}, false
		}
	}
	d.tx.GuardTask(task.NumberIn(ticket.Run), func() { g, ok = d.tx.Start(ticket, e.ID, f.delay) })
	if !ok {
		d.withdraw(f)
	}
	return g, ok
}

func (d *Dispatcher) expireLeases() {
	for _, e := range d.executors {
		if !e.Local && d.now-e.heard > protocol.Lease+leaseMargin {
			d.lose(e, reason.ExecutorSilent)
		}
	}
}

// lose forgets an executor, and records what it was running as lost.
func (d *Dispatcher) lose(e *executor, why reason.Code) {
	var held []*flight
	for _, f := range d.flights {
		if f.executor == e {
			held = append(held, f)
		}
	}
	slices.SortFunc(held, func(a, b *flight) int { return bytes.Compare(a.Run[:], b.Run[:]) })
	for _, f := range held {
		d.withdraw(f)
		d.end(protocol.Result{Ticket: f.Ticket, Ending: task.Ending{Status: task.Lost, Reason: task.Because(why)}}, e)
	}
	delete(d.executors, e.ID)
}
