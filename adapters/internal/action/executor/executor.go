// Package executor runs jobs: it pulls offers while it has room, claims them,
// performs the attempts that the writer grants, and reports how they ended.
package executor

import (
	"context"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/belfry/belfry/adapters/internal/action"
	"github.com/belfry/belfry/adapters/internal/node/vault"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/protocol"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/streams/blobs"
	"github.com/belfry/belfry/streams/runqueue"
)

// Config sets up an executor.
type Config struct {
	protocol.Executor
	Submit func(context.Context, *ledger.Request) (ledger.Result, error)
	Blobs  blobs.Store
	Vault  *vault.Vault
	// Runners has one for each kind of action; for jars, only with Java.
	Runners map[task.Kind]action.Runner
	// Renew passes the lease on to the supervisors of processes.
	Renew func(time.Duration)
	// Room reports whether the disk can take output.
	Room func() bool
	// Grace is how long a stop waits for running jobs.
	Grace  time.Duration
	Logger zerolog.Logger
}

// preparer is a Runner that can get ready ahead of time.
type preparer interface {
	Prepare(*action.Job)
	Discard(taskID string)
}

// Executor is one process's share of the work.
type Executor struct {
	cfg       Config
	consumers map[task.Class]*runqueue.Consumer
	mail      chan struct{}
	// idle hands an attempt to a goroutine whose stack has grown already.
	idle chan *attempt
	// largeMask lets one result at a time be masked with large secrets.
	largeMask sync.Mutex

	mu sync.Mutex
	// freed is signalled when a slot is free, or an attempt has been reported.
	freed *sync.Cond
	// active holds each attempt from its claim until the writer has its result,
	// so that an offer that comes again is never claimed again.
	active              map[protocol.Ticket]*attempt
	processes, requests int // free slots
	out                 outbox
	draining            bool
	lease               *time.Timer
}

type attempt struct {
	slots  *int
	grant  *protocol.Grant
	ctx    context.Context
	cancel context.CancelCauseFunc
}

// New makes the executor's consumers.
func New(ctx context.Context, cfg Config) (x *Executor, err error) {
	x = &Executor{
		cfg: cfg, consumers: map[task.Class]*runqueue.Consumer{}, mail: make(chan struct{}, 1), idle: make(chan *attempt),
		active: map[protocol.Ticket]*attempt{}, processes: cfg.Processes, requests: cfg.Requests,
	}
	x.freed = sync.NewCond(&x.mu)
	_, x.cfg.Java = cfg.Runners[task.KindJar]
	for kind := range cfg.Runners {
		if class := kind.Class(); x.consumers[class] == nil {
			if x.consumers[class], err = runqueue.NewConsumer(ctx, cfg.Blobs.Broker, class, cfg.Queues); err != nil {
				return nil, err
			}
		}
	}
	return x, nil
}

// Run works until ctx ends. Then it lets running jobs finish for the grace
// period, ends the rest, and reports them all.
func (x *Executor) Run(ctx context.Context) error {
	stopOrders, err := runqueue.TakeOrders(x.cfg.Blobs.Broker, x.cfg.ID, x.obey)
	if err != nil {
		return err
	}
	defer stopOrders()
	stopReports, err := runqueue.OnReportRequest(x.cfg.Blobs.Broker, x.post)
	if err != nil {
		return err
	}
	defer stopReports()
	talking, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	defer hangUp()
	var pullers, talker sync.WaitGroup
	for class, consumer := range x.consumers {
		pullers.Go(func() { x.pull(ctx, class, consumer) })
	}
	talker.Go(func() { x.talk(talking) })

	<-ctx.Done()
	x.change(func() { x.draining = true })
	x.post()
	pullers.Wait()
	if !x.await(x.cfg.Grace) {
		x.stopAll(errStopping)
		x.await(killTime)
	}
	hangUp()
	talker.Wait()
	close(x.idle)
	x.leave(context.WithoutCancel(ctx))
	return nil
}

// killTime covers TERM, KILL and the report.
const killTime = 10 * time.Second

func (x *Executor) change(f func()) {
	x.mu.Lock()
	f()
	x.mu.Unlock()
	x.freed.Broadcast()
}

// await reports whether every attempt was reported in time.
func (x *Executor) await(limit time.Duration) bool {
	expired := false
	defer time.AfterFunc(limit, func() { x.change(func() { expired = true }) }).Stop()
	x.mu.Lock()
	defer x.mu.Unlock()
	for len(x.active) > 0 && !expired {
		x.freed.Wait()
	}
	return len(x.active) == 0
}

func (x *Executor) slotsOf(class task.Class) *int {
	if class == task.Requests {
		return &x.requests
	}
	return &x.processes
}

func (x *Executor) pull(ctx context.Context, class task.Class, consumer *runqueue.Consumer) {
	slots := x.slotsOf(class)
	for ctx.Err() == nil {
		x.mu.Lock()
		for *slots == 0 && !x.draining {
			x.freed.Wait()
		}
		x.mu.Unlock()
		offer, err := consumer.Next(ctx)
		if err != nil && ctx.Err() == nil {
			x.cfg.Logger.Warn().Err(err).Msg("cannot pull due runs")
			time.Sleep(100 * time.Millisecond)
		}
		if len(offer.Tickets) > 0 {
			x.claim(slots, offer.Tickets, &offer)
		}
	}
}

// claim asks for as many of the tickets as there are slots, and gives back the rest.
func (x *Executor) claim(slots *int, tickets []protocol.Ticket, offer *runqueue.Offer) {
	x.mu.Lock()
	for _, ticket := range tickets {
		switch {
		case x.active[ticket] != nil:
		case *slots == 0 || x.draining:
			x.out.declined = append(x.out.declined, ticket)
		default:
			*slots--
			x.active[ticket] = &attempt{slots: slots}
			x.out.claims = append(x.out.claims, ticket)
		}
	}
	if offer != nil {
		x.out.offers = append(x.out.offers, offer)
	}
	x.mu.Unlock()
	x.post()
}

func (x *Executor) obey(orders *protocol.Orders) {
	x.cancel(orders.Cancel)
	if len(orders.Claim) > 0 {
		x.claim(&x.processes, orders.Claim, nil)
	}
	jars, ok := x.cfg.Runners[task.KindJar].(preparer)
	if !ok {
		return
	}
	for _, id := range orders.Discard {
		jars.Discard(id.String())
	}
	for _, g := range orders.Prepare {
		if job, _, err := x.job(&g); err == nil { // the attempt itself reports the error
			jars.Prepare(job)
		}
	}
}

func (x *Executor) cancel(tickets []protocol.Ticket) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, ticket := range tickets {
		if a := x.active[ticket]; a != nil && a.cancel != nil {
			a.cancel(errCancelled)
		}
	}
}

func (x *Executor) stopAll(cause error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, a := range x.active {
		if a.cancel != nil {
			a.cancel(cause)
		}
	}
}

func (x *Executor) start(a *attempt) {
	select {
	case x.idle <- a:
	default:
		go x.work(a)
	}
}

func (x *Executor) work(a *attempt) {
	for ; a != nil; a = <-x.idle {
		f := x.perform(a.ctx, a.grant)
		a.cancel(nil)
		size := findingSize(&f)
		x.change(func() {
			*a.slots++
			x.out.results = append(x.out.results, result{f, size, time.Now()})
		})
		x.post()
	}
}
