// Package writer keeps a node's state in step with the log, and makes one node
// at a time the log's only writer. Commands given to any node reach that one.
package writer

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/belfry/belfry/domain/clock"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/protocol"
	"github.com/belfry/belfry/domain/reason"
	"github.com/belfry/belfry/streams/broker"
	"github.com/belfry/belfry/streams/eventlog"
)

// Dispatcher is the scheduling that the writer drives while it leads.
type Dispatcher interface {
	// Advance decides what the time calls for, and returns how long to sleep.
	// With a stall, which says why, it starts nothing.
	Advance(stall reason.Code) time.Duration
	Update(*protocol.Update) *protocol.Orders
	Inspect(*ledger.Inspect) *ledger.Report
	Orders(send func(executor string, orders *protocol.Orders))
	Busy() bool
}

// Config sets up a node.
type Config struct {
	Log    eventlog.Log
	Logger zerolog.Logger
	// Name and Roles are how the node shows itself to the others.
	Name  string
	Roles []string
	// Follows is unset on a node that only runs jobs, and needs no state.
	Follows bool
	// TakeOver starts the dispatcher. It is nil on a node that never leads.
	TakeOver func(tx *ledger.Tx, uptime func() time.Duration, solo bool) Dispatcher
	Clock    *clock.Clock
	// Witnessed is a sequence that the log is known to have reached.
	Witnessed uint64
	// Room reports whether the disk can take new runs.
	Room func() bool
	// Decided and Committed feed the metrics.
	Decided   func(*ledger.Event)
	Committed func(time.Duration)
}

// Node is this process's hold on the log.
type Node struct {
	cfg Config
	// ID is new at each start.
	ID string

	state *ledger.State // only Run's goroutine touches it
	view  atomic.Pointer[view]

	commands, updates chan *request
	nudge             chan struct{}
	stopped           chan struct{}
	leading, busy     atomic.Bool
	// wanted is the furthest sequence that the log is known to have.
	wanted atomic.Uint64
	// recorded sums the jumps of this node's clock that the log accounts for.
	recorded atomic.Int64
	health   health

	peers   peers
	ends    endQuery
	replies replies
	// shortSince is when the log first seemed to end before the state does.
	shortSince time.Time
}

// view is a state that is wholly on disk.
type view struct {
	state *ledger.State
	stale chan struct{} // closed when there is a newer one
}

// backlog bounds the commands that wait for the writer.
const backlog = 8192

// Open loads the state.
func Open(ctx context.Context, cfg Config) (*Node, error) {
	n := &Node{
		cfg: cfg, ID: rand.Text()[:12], state: ledger.NewState(), nudge: make(chan struct{}, 1), stopped: make(chan struct{}),
		commands: make(chan *request, backlog), updates: make(chan *request, backlog),
	}
	if cfg.Follows {
		if err := n.load(ctx); err != nil {
			return nil, err
		}
	}
	n.publish()
	n.peers.all, n.peers.epoch = map[string]Peer{}, n.state.Epoch
	n.replies.inbox, n.replies.waiting = cfg.Log.Conn.NewInbox()+".", map[string]chan *nats.Msg{}
	return n, nil
}

func (n *Node) load(ctx context.Context) error {
	return broker.Retry(ctx, func() error {
		s, err := n.cfg.Log.Load(ctx, n.cfg.Witnessed, func(err error) { n.cfg.Logger.Error().Err(err).Msg("trying an older snapshot") })
		if err == nil {
			n.state = s
		}
		return err
	})
}

// State returns the latest committed state that this node has. It never changes.
func (n *Node) State() *ledger.State { return n.view.Load().state }

// Watch returns the same, and a channel that is closed once there is a newer one.
func (n *Node) Watch() (*ledger.State, <-chan struct{}) {
	v := n.view.Load()
	return v.state, v.stale
}

func (n *Node) publish() {
	if old := n.view.Swap(&view{n.state.Fork(), make(chan struct{})}); old != nil {
		close(old.stale)
	}
}

// Leading reports whether this node is the writer, as far as it knows.
func (n *Node) Leading() bool { return n.leading.Load() }

// Dated returns the latest state with the time. It reports false while the
// state has yet to learn of a jump of the clock, and so cannot judge any age.
func (n *Node) Dated() (*ledger.State, clock.Reading, bool) {
	reading := n.cfg.Clock.Read()
	known := n.recorded.Load() == int64(reading.Jumped)
	return n.State(), reading, known
}

// Busy reports whether the writer is working off a burst.
func (n *Node) Busy() bool { return n.busy.Load() }

// Nudge makes the node look at the clock and the log now.
func (n *Node) Nudge() {
	select {
	case n.nudge <- struct{}{}:
	default:
	}
}

// Run follows the log, and leads when no one else does, until ctx ends. It
// returns early only when the log cannot be trusted.
func (n *Node) Run(ctx context.Context) error {
	defer close(n.stopped)
	solo := n.cfg.Log.Embedded()
	if !solo {
		stop, err := n.join()
		if err != nil {
			return err
		}
		defer stop()
	}
	tick := time.NewTicker(beatGap)
	defer tick.Stop()
	for {
		err := n.step(ctx, solo)
		n.health.stepped(err)
		switch {
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, problem.Damaged), errors.Is(err, ledger.ErrNewerFormat):
			return err
		case errors.Is(err, eventlog.ErrFenced):
			n.cfg.Logger.Info().Msg("another node leads")
		case err != nil:
			n.cfg.Logger.Error().Err(err).Msg("cannot use the log; trying again")
			n.recover(ctx)
		}
		select {
		case <-ctx.Done():
			return nil
		case r := <-n.commands:
			r.answer(ledger.Result{}, errNotLeading)
		case r := <-n.updates:
			r.answer(ledger.Result{}, errNotLeading)
		case <-n.nudge:
		case <-tick.C:
		}
	}
}

// rejectQueued answers the requests that wait for a writer which this node is not.
func (n *Node) rejectQueued() {
	for _, line := range [...]chan *request{n.commands, n.updates} {
		for range len(line) {
			(<-line).answer(ledger.Result{}, errNotLeading)
		}
	}
}

func (n *Node) step(ctx context.Context, solo bool) error {
	if !n.cfg.Follows {
		return nil
	}
	if err := n.catchUp(ctx, n.wanted.Load()); err != nil || n.cfg.TakeOver == nil || !solo && !n.peers.vacant() {
		return err
	}
	log, err := n.cfg.Log.State(ctx, broker.LogStream)
	if err == nil {
		err = n.catchUp(ctx, log.LastSeq)
	}
	if err == nil {
		err = n.checkEnd(log.LastSeq, solo)
	}
	if err != nil || !solo && !n.peers.stillVacant(n.state.Epoch) {
		return err
	}
	defer n.peers.giveTime()
	return n.lead(ctx, solo)
}

// staleLeader is longer than a deposed NATS leader goes on answering from its old copy.
const staleLeader = 30 * time.Second

// checkEnd refuses a log that has lost its end.
func (n *Node) checkEnd(end uint64, solo bool) error {
	if end >= n.state.Seq {
		n.shortSince = time.Time{}
		return nil
	}
	if n.shortSince.IsZero() {
		n.shortSince = time.Now()
	}
	if !solo && time.Since(n.shortSince) < staleLeader {
		return fmt.Errorf("%w: it has the log only up to message %d of %d", broker.ErrAgain, end, n.state.Seq)
	}
	return eventlog.Damage("it ends at message %d, but it had reached message %d", end, n.state.Seq)
}

// recover waits until trying again makes sense. The embedded server only takes
// writes again after a restart, and that only once there is room.
func (n *Node) recover(ctx context.Context) {
	if !n.cfg.Log.Embedded() {
		return
	}
	for waited := false; !waited || !n.cfg.Log.Writable(); waited = true {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
		}
	}
	if err := n.cfg.Log.Restart(); err != nil {
		n.cfg.Logger.Error().Err(err).Msg("cannot restart the embedded NATS server")
	}
}

func (n *Node) catchUp(ctx context.Context, to uint64) error {
	if to <= n.state.Seq {
		return nil
	}
	err := n.cfg.Log.Replay(ctx, n.state, to)
	if errors.Is(err, eventlog.ErrTrimmed) {
		err = n.load(ctx) // this node was away for longer than the log reaches back
	}
	if err != nil {
		n.state = n.State().Fork()
		return err
	}
	n.publish()
	return nil
}
