// Package upkeep is the work that the leading node does behind the writer: it
// feeds the KV bucket and the audit stream, takes snapshots, and lets go of
// what has passed its retention.
package upkeep

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/projections/tasks"
	"github.com/belfry/belfry/streams/eventlog"
	"github.com/belfry/belfry/streams/writer"
)

const (
	// gather is how long changes pile up before they are projected.
	gather = 250 * time.Millisecond
	// maxYield bounds how long the projections stand back for a burst.
	maxYield = 5 * time.Second
	// burstBytes of events within gather count as a burst, also when they are commands.
	burstBytes = 512 << 10
)

// Config sets up the upkeep.
type Config struct {
	Node   *writer.Node
	Log    eventlog.Log
	Logger zerolog.Logger
	Now    func() time.Time
	// RunAge and RunBytes bound run history and output. AuditAge bounds changes, unless it is zero.
	RunAge, AuditAge time.Duration
	RunBytes         uint64
	// Behind is told since when the projections have lacked something.
	Behind func(since time.Time)
}

// Keeper does the upkeep.
type Keeper struct {
	cfg Config
	// projecting is held while the audit stream or the bucket is written.
	projecting sync.Mutex
	// archived is a change frame that the audit stream is known to hold.
	archived uint64
	// tidying is held through a round of snapshots and retention.
	tidying   sync.Mutex
	lastBytes uint64
	// oldest is the log's first frame when it was last read, without its events.
	oldest eventlog.Frame
	// snapshots is what this node has listed since the writer of epoch took over.
	snapshots []eventlog.Snapshot
	epoch     uint64
	lastSweep time.Time
	// lastFailure is when a snapshot last failed.
	lastFailure time.Time

	// failingSince is when the projections began to fail, or nil.
	failingSince atomic.Pointer[time.Time]

	verifying sync.Mutex
	// cleared wakes the projections when the bucket has been emptied.
	cleared chan struct{}
}

// New makes a keeper.
func New(cfg Config) *Keeper { return &Keeper{cfg: cfg, cleared: make(chan struct{}, 1)} }

// Run works whenever the node leads, until ctx ends.
func (k *Keeper) Run(ctx context.Context) {
	if stop, err := k.serveClears(ctx); err == nil { // it fails only on a connection that is closed
		defer stop()
	}
	var loops sync.WaitGroup
	loops.Go(func() { k.projectAlways(ctx) })
	for sleep(ctx, min(max(k.cfg.RunAge/4, gather), 2*time.Second)) {
		if k.cfg.Node.Leading() {
			k.report(ctx, k.cfg.Log.RestartIfDisabled(), "cannot restart the embedded NATS server")
			k.report(ctx, k.Tidy(ctx), "upkeep failed, and will be tried again")
		}
	}
	loops.Wait()
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

func (k *Keeper) report(ctx context.Context, err error, what string) {
	if err != nil && ctx.Err() == nil && k.cfg.Node.Leading() {
		k.cfg.Logger.Error().Err(err).Msg(what)
		sleep(ctx, time.Second)
	}
}

func (k *Keeper) projectAlways(ctx context.Context) {
	var since time.Time
	for {
		if since.IsZero() {
			since = time.Now()
		}
		k.cfg.Behind(since)
		k.yield(ctx)
		began := time.Now()
		state, stale := k.cfg.Node.Watch()
		var err error
		if k.cfg.Node.Leading() {
			err = k.Project(ctx, state)
			k.report(ctx, err, "the projections are behind")
		}
		if err != nil && ctx.Err() == nil {
			k.failingSince.CompareAndSwap(nil, &began)
			continue
		}
		k.failingSince.Store(nil)
		since = began
		if k.cfg.Node.State() == state {
			since = time.Time{}
			k.cfg.Behind(since)
		}
		select {
		case <-ctx.Done():
			return
		case <-stale:
		case <-k.cleared:
		}
	}
}

// Stuck returns an error if the projections have failed for long.
func (k *Keeper) Stuck() error {
	if since := k.failingSince.Load(); since != nil && time.Since(*since) > writer.StuckAfter {
		return fmt.Errorf("the KV bucket or the audit stream has not been written for %s", time.Since(*since).Round(time.Second))
	}
	return nil
}

// yield lets changes gather, and for a bounded time stands back for a burst.
func (k *Keeper) yield(ctx context.Context) {
	for began := time.Now(); time.Since(began) < maxYield; {
		before := k.cfg.Node.State().Bytes
		if !sleep(ctx, gather) || !k.cfg.Node.Busy() && k.cfg.Node.State().Bytes-before < burstBytes {
			return
		}
	}
}

// Project brings the audit stream and the KV bucket up to a state.
func (k *Keeper) Project(ctx context.Context, s *ledger.State) error {
	k.projecting.Lock()
	defer k.projecting.Unlock()
	var err error
	if s.ChangeSeq > k.archived {
		if err = k.cfg.Log.Archive(ctx, s.ChangeSeq); err == nil {
			k.archived = s.ChangeSeq
		}
	}
	return errors.Join(err, tasks.Bucket{Log: k.cfg.Log, Pace: k.pacer(ctx)}.Sync(ctx, s))
}

// pacer returns a function that waits while the writer is busy, up to maxYield in all.
func (k *Keeper) pacer(ctx context.Context) func() {
	const step = 20 * time.Millisecond
	left := maxYield
	return func() {
		for left > 0 && k.cfg.Node.Busy() && sleep(ctx, step) {
			left -= step
		}
	}
}
