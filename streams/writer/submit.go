package writer

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/streams/broker"
)

// failoverWait is how long a caller is kept waiting for a leader.
const failoverWait = 10 * time.Second

// errNotLeading means that the command was not looked at, so it can be sent again.
var errNotLeading = errors.New("this node does not lead")

// unclearError means that the command may or may not have been stored.
type unclearError struct{ error }

func (e unclearError) Unwrap() error { return e.error }

type request struct {
	*ledger.Request
	result ledger.Result
	err    error
	done   chan struct{}
}

func (r *request) answer(result ledger.Result, err error) {
	r.result, r.err = result, err
	close(r.done)
}

// Submit has the writer decide a command, wherever it runs, and returns once
// the result is on disk. Refusals are in the result; an error means that the
// writer could not be had.
func (n *Node) Submit(ctx context.Context, c *ledger.Request) (ledger.Result, error) {
	mayBeStored := false
	for began := time.Now(); ; {
		result, err := n.submitLocal(ctx, c)
		if errors.Is(err, errNotLeading) {
			result, err = n.submitRemote(ctx, c)
		}
		_, unclear := errors.AsType[unclearError](err)
		mayBeStored = mayBeStored || unclear
		switch again := errors.Is(err, errNotLeading) || unclear && repeatable(c); {
		case again && time.Since(began) < failoverWait && n.pause(ctx, 20*time.Millisecond):
		case unclear, again && mayBeStored:
			return result, problem.New(problem.Unavailable,
				"the scheduler was lost while it had the request, which may or may not have been stored").
				Suggest(problem.Resend, "")
		case again:
			return result, problem.New(problem.Unavailable, "no scheduler can write the log right now").Try("try again in a moment")
		default:
			return result, err
		}
	}
}

// repeatable reports whether deciding a command twice is the same as once.
func repeatable(c *ledger.Request) bool {
	switch command := c.Command.(type) {
	case *ledger.ExecutorUpdate, *ledger.Inspect:
		return true
	case *ledger.SaveBatch:
		return command.Saves[0].Receipt != nil
	}
	return c.Receipt != nil
}

func (n *Node) pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
	case <-n.stopped:
	}
	return false
}

func (n *Node) submitLocal(ctx context.Context, c *ledger.Request) (ledger.Result, error) {
	r, err := n.enqueue(c)
	if err != nil {
		return ledger.Result{}, err
	}
	return n.await(ctx, r)
}

func (n *Node) enqueue(c *ledger.Request) (*request, error) {
	if !n.Leading() {
		return nil, errNotLeading
	}
	r, line := &request{Request: c, done: make(chan struct{})}, n.commands
	if c.Update() != nil {
		line = n.updates
	}
	select {
	case line <- r:
		return r, nil
	default:
		return nil, problem.New(problem.Unavailable, "the scheduler has more requests waiting than it can take").Try("try again in a moment")
	}
}

func (n *Node) await(ctx context.Context, r *request) (ledger.Result, error) {
	select {
	case <-r.done:
		return r.result, r.err
	case <-ctx.Done():
		return ledger.Result{}, unclearError{ctx.Err()}
	case <-n.stopped:
		select {
		case <-r.done:
			return r.result, r.err
		default:
			return ledger.Result{}, errNotLeading
		}
	}
}

// Reach waits until this node has applied a frame, and returns the state then.
func (n *Node) Reach(ctx context.Context, seq uint64) (*ledger.State, error) {
	s, stale := n.Watch()
	if s.Seq >= seq {
		return s, nil
	}
	limit := time.NewTimer(failoverWait)
	defer limit.Stop()
	for ; s.Seq < seq; s, stale = n.Watch() {
		n.learn(seq)
		select {
		case <-stale:
		case <-ctx.Done():
			return nil, errBehind()
		case <-limit.C:
			return nil, errBehind()
		}
	}
	return s, nil
}

func errBehind() error {
	return problem.New(problem.Unavailable, "this node cannot read the latest state from NATS").Try("try again in a moment")
}

// learn notes that the log has a sequence.
func (n *Node) learn(seq uint64) {
	for known := n.wanted.Load(); seq > known && !n.wanted.CompareAndSwap(known, seq); {
		known = n.wanted.Load()
	}
	if seq > n.State().Seq {
		n.Nudge()
	}
}

// Current returns a state that holds every write acknowledged before the call, by any node.
func (n *Node) Current(ctx context.Context) (*ledger.State, error) {
	if n.cfg.Log.Embedded() || !n.cfg.Follows {
		return n.State(), nil
	}
	answer := n.ends.join(n.askEnd)
	select {
	case <-answer.done:
	case <-ctx.Done():
		return nil, errBehind()
	}
	if answer.err != nil {
		return nil, errBehind()
	}
	return n.Reach(ctx, answer.seq)
}

func (n *Node) askEnd() (uint64, error) {
	// What this node has heard of makes up for a deposed NATS leader that still answers.
	known := n.wanted.Load()
	log, err := n.cfg.Log.State(context.Background(), broker.LogStream)
	return max(log.LastSeq, known), err
}

// endQuery shares one question for the log's end among all who wait. Nobody
// joins a question that has been sent, whose answer could be from before they came.
type endQuery struct {
	mu     sync.Mutex
	next   *endAnswer
	asking bool
}

type endAnswer struct {
	seq  uint64
	err  error
	done chan struct{}
}

func (q *endQuery) join(ask func() (uint64, error)) *endAnswer {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.next == nil {
		q.next = &endAnswer{done: make(chan struct{})}
	}
	if !q.asking {
		q.asking = true
		go func() {
			for a := q.take(); a != nil; a = q.take() {
				a.seq, a.err = ask()
				close(a.done)
			}
		}()
	}
	return q.next
}

func (q *endQuery) take() *endAnswer {
	q.mu.Lock()
	defer q.mu.Unlock()
	a := q.next
	q.next, q.asking = nil, a != nil
	return a
}
