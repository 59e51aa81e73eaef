// Package dispatch turns due times into runs, and decides which executor gets
// which run when. All that it holds is worked out from the state when a writer takes
// over. It does no I/O and reads no clock of its own.
package dispatch

import (
	"time"

	"github.com/google/uuid"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/due"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/protocol"
	"github.com/belfry/belfry/domain/reason"
	"github.com/belfry/belfry/domain/task"
)

const (
	// A pass stops firing after passSize tasks or passTime, so that commands and
	// claims get their turn during a burst.
	passSize = 1024
	passTime = 10 * time.Millisecond
	// maxSleep is how often the wall clock is read again, in case it was set.
	maxSleep = time.Second
)

// Occurrences is each task's next due time, in order.
type Occurrences interface {
	// Follow takes a change of a task, either side of which may be nil, and reports whether its due time was affected.
	Follow(old, t *task.Task) bool
	// Take removes a task that is due by now, and PutBack undoes that.
	Take(now task.Instant) (number uint64, ok bool)
	PutBack(t *task.Task)
	// Next is the earliest due time, or zero.
	Next() task.Instant
}

// Dispatcher is the scheduling half of one writer's time in office.
type Dispatcher struct {
	tx *ledger.Tx
	// uptime is a monotonic clock. Leases and rates use it, so that setting the
	// wall clock neither loses runs nor frees a flood.
	uptime func() time.Duration
	now    time.Duration
	// sleep is the shortest wait that anything asked for in this pass.
	sleep time.Duration

	due    Occurrences
	alarms due.Queue // ends of jitter and of retries' waits, and lateness
	dirty  []uint64  // tasks to settle and to look at for runs that can start
	// unchecked is the task after which next due times are yet to be rechecked.
	unchecked *ledger.Filter

	routes ring[task.Route, route]
	// rounds counts the times that the lanes have been served.
	rounds uint64
	queues map[string]*limit
	owners map[account.ID]*owner
	// held has the due times that wait for their owner's budget.
	held map[account.ID]*due.Queue
	// stalled is set while nothing may start.
	stalled  bool
	flights  map[uuid.UUID]*flight
	offers   []*flight     // oldest first
	deferred []deferredRun // oldest first
	// deferredUntil is the latest due time whose deferred runs have expired.
	deferredUntil task.Instant

	executors map[string]*executor
	orders    map[string]*protocol.Orders
	notices   map[string]*noticePace
	// nextNotice is the earliest time at which one of them needs a look.
	nextNotice time.Duration
	warm       due.Queue
	hints      map[uint64]*executor
}

// TakeOver starts dispatching on a transaction's state. With solo set no
// executor can have outlived the previous writer, so its attempts are lost at
// once; otherwise their executors get a full lease to report.
func TakeOver(tx *ledger.Tx, occurrences Occurrences, uptime func() time.Duration, solo bool) *Dispatcher {
	d := &Dispatcher{
		tx: tx, due: occurrences, uptime: uptime, now: uptime(), unchecked: &ledger.Filter{Hidden: true},
		queues: map[string]*limit{}, owners: map[account.ID]*owner{}, flights: map[uuid.UUID]*flight{},
		executors: map[string]*executor{}, orders: map[string]*protocol.Orders{},
		notices: map[string]*noticePace{}, hints: map[uint64]*executor{}, held: map[account.ID]*due.Queue{},
	}
	tx.Observe = d.observe
	d.watchAll()
	for _, key := range tx.Notices() {
		d.gather(key)
	}
	for c := range tx.Calendars() {
		tx.Rebase(c)
	}
	if solo {
		for _, e := range d.executors {
			d.lose(e, reason.ServerStopped)
		}
	}
	return d
}

func (d *Dispatcher) watchAll() {
	for t := range d.tx.Tasks(ledger.Filter{Hidden: true}) {
		d.arm(nil, t)
		if len(t.Open) > 0 || t.Halt != "" {
			d.dirty = append(d.dirty, t.Number)
		}
		for _, r := range t.Open {
			if r.Status == task.Running {
				d.started(t, r)
			}
		}
	}
}

// arm keeps the timers in step with a task.
func (d *Dispatcher) arm(old, t *task.Task) {
	if !d.due.Follow(old, t) {
		return
	}
	if old.Due() != 0 {
		d.disarmHint(old, t)
	}
	if t.Due() != 0 {
		d.armHint(t)
	}
}

func (d *Dispatcher) observe(e *ledger.Event, old, t *task.Task) {
	d.arm(old, t)
	if old != nil && (e.Type.IsChange() || e.Type == ledger.Realigned || e.Type == ledger.RunFinished && d.flights[e.Run.ID] == nil) {
		d.dequeue(old)
	}
	if t != nil && e.Type != ledger.RunDue && (len(t.Open) > 0 || t.Halt != "") {
		d.dirty = append(d.dirty, t.Number)
	}
	if len(e.Troubles) > 0 {
		d.gather(ledger.NoticeKey(old))
	}
	switch e.Type {
	case ledger.RunStarted:
		d.started(t, e.Run)
	case ledger.RunRetrying, ledger.RunFinished:
		d.land(d.flights[e.Run.ID])
	case ledger.CancelRequested, ledger.RunAmended:
		d.passOnCancel(e.Run)
	case ledger.ClockJumped:
		d.unchecked, d.deferredUntil = &ledger.Filter{Hidden: true}, min(d.deferredUntil, e.Time)
	case ledger.LogReleased:
		for t := range d.tx.Tasks(ledger.Filter{Open: true, Hidden: true}) {
			d.dirty = append(d.dirty, t.Number)
		}
	}
}

// Advance does what the time and the commands just decided call for. It returns
// how long the writer may sleep. With a stall, which says why, it begins no new work.
func (d *Dispatcher) Advance(stall reason.Code) time.Duration {
	d.now, d.sleep = d.uptime(), maxSleep
	d.expireLeases()
	d.expireOffers()
	d.expireDeferred()
	d.noteStall(stall)
	if d.tx.Restored || d.stalled {
		return d.sleep
	}
	now := int64(d.tx.Now)
	for range passSize {
		e, ok := d.alarms.Take(now)
		if !ok {
			break
		}
		d.dirty = append(d.dirty, e.ID)
	}
	d.settle()
	d.serve()
	d.releaseHeld()
	d.fire()
	d.sendNotices()
	d.settle()
	d.serve()
	d.hint()
	d.recheck()
	if next := d.due.Next(); next != 0 {
		d.wakeIn(next.Sub(d.tx.Now))
	}
	for _, q := range [...]*due.Queue{&d.alarms, &d.warm} {
		if e, ok := q.First(); ok {
			d.wakeIn(task.Instant(e.At).Sub(d.tx.Now))
		}
	}
	return d.sleep
}

func (d *Dispatcher) noteStall(stall reason.Code) {
	if stall != "" && !d.stalled {
		d.tx.Stall = ledger.Stall{Span: task.Span{From: d.tx.Now}, Code: stall}
	}
	if stall != "" || d.stalled {
		d.tx.Stall.To = d.tx.Now
	}
	d.stalled = stall != ""
}

func (d *Dispatcher) wakeIn(wait time.Duration) { d.sleep = max(min(d.sleep, wait), 0) }

func (d *Dispatcher) overtime(done int) bool { return done%8 == 7 && d.uptime()-d.now > passTime }

func (d *Dispatcher) fire() {
	for i := 0; i < passSize && !d.overtime(i); i++ {
		number, ok := d.due.Take(d.tx.Now)
		if !ok {
			return
		}
		if t := d.tx.Task(number); d.tx.MayFire(t.Owner) {
			d.tx.GuardTask(number, func() { d.fireTask(t) })
		} else {
			d.hold(t.Owner, t.Entry(t.Next))
		}
	}
}

func (d *Dispatcher) fireTask(t *task.Task) {
	l := d.laneOf(t)
	var room *executor
	if l.ready.Len() == 0 {
		room, _ = d.admit(l, t)
	}
	if room == nil && d.deferRun(l, t) {
		return
	}
	if r := d.tx.Fire(t, room != nil); r != nil {
		d.offered(l, t, r, room)
	}
	d.tidy(l)
}

// settle looks at the tasks that changed, and queues the runs that can start.
func (d *Dispatcher) settle() {
	for i := 0; i < len(d.dirty); i++ { // settling may add more
		t := d.tx.Task(d.dirty[i])
		if t == nil {
			continue
		}
		d.tx.GuardTask(t.Number, func() {
			if settled := d.tx.Settle(t); settled != nil {
				d.enqueue(settled)
			}
		})
	}
	d.dirty = d.dirty[:0]
}

// recheck goes once through all tasks, a few in each pass, in case the clock
// or the zone rules are not those that chose their next due times.
func (d *Dispatcher) recheck() {
	if d.unchecked == nil {
		return
	}
	batch := make([]*task.Task, 0, passSize)
	for t := range d.tx.Tasks(*d.unchecked) {
		batch = append(batch, t)
		if len(batch) == passSize {
			break
		}
	}
	if len(batch) == 0 {
		d.unchecked = nil
		return
	}
	for i, t := range batch {
		d.tx.GuardTask(t.Number, func() { d.tx.Recheck(t) })
		d.unchecked.After = t.Number
		if d.overtime(i) {
			break
		}
	}
	d.wakeIn(time.Millisecond)
}

// Busy reports whether due work is waiting for the writer or for a slot that is
// about to be free, so that what can be put off should be.
func (d *Dispatcher) Busy() bool {
	return d.sleep == 0 || len(d.flights) > due.Quantum && len(d.offers) > 0
}
