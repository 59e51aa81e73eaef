package writer

import (
	"context"
	crand "crypto/rand"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"time"

	"github.com/belfry/belfry/domain/clock"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/protocol"
	"github.com/belfry/belfry/domain/reason"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/streams/broker"
	"github.com/belfry/belfry/streams/eventlog"
	"github.com/belfry/belfry/streams/runqueue"
)

const (
	// passWeight bounds the tasks saved in one pass, so that a flood of commands cannot make runs late.
	passWeight = 2000
	// pulseGap is how often an idle writer shows in the log that it lives, which
	// is how exactly the start of an outage is known afterwards.
	pulseGap = 5 * time.Second
)

// term is one node's time as the writer.
type term struct {
	*Node
	tx         *ledger.Tx
	dispatcher Dispatcher
	batch      eventlog.Batch
	pass       []*request
	wrote      time.Time
	// jumped sums the clock's jumps that the events so far account for.
	jumped time.Duration
}

// Append lets the metrics see each event on its way into the batch.
func (t *term) Append(e *ledger.Event, after task.Pos) (task.Pos, int) {
	t.cfg.Decided(e)
	return t.batch.Append(e, after)
}

func (t *term) Undo() { t.batch.Undo() }

func (n *Node) lead(ctx context.Context, solo bool) (err error) {
	defer func() {
		if cause := recover(); cause != nil { // outside any one decision; nothing of this pass was written
			n.state, err = n.State().Fork(), fmt.Errorf("the scheduler failed: %v\n%s", cause, debug.Stack())
		}
	}()
	alarm, err := newAlarm()
	if err != nil {
		return err
	}
	defer alarm.close()
	var seed [32]byte
	_, _ = crand.Read(seed[:]) // never fails
	reading := n.cfg.Clock.Read()
	t := &term{Node: n, jumped: reading.Jumped}
	t.tx = &ledger.Tx{
		State: n.state, Now: task.At(reading.Now), Journal: t, Random: rand.NewChaCha8(seed),
		Observe: func(*ledger.Event, *task.Task, *task.Task) {},
		Failed: func(fault error, stack []byte) {
			n.cfg.Logger.Error().Err(fault).Bytes("stack", stack).Msg("a decision failed; its command is refused, or its task stopped")
		},
	}
	t.batch.Reset(n.state.Seq)
	t.tx.TakeOver(n.cfg.Name)
	began := time.Now()
	t.dispatcher = n.cfg.TakeOver(t.tx, func() time.Duration { return time.Since(began) }, solo)
	if err := t.commit(ctx); err != nil {
		return err
	}
	n.setLeading(true)
	defer t.resign()
	_ = runqueue.RequestReports(n.cfg.Log.Broker) // they report by themselves a moment later
	n.cfg.Logger.Info().Uint64("epoch", n.state.Epoch).Msg("scheduling")

	for wake := time.Now(); ; {
		stopping := !t.wait(ctx, alarm, wake)
		if n.wanted.Load() > n.state.Seq {
			return eventlog.ErrFenced
		}
		// A stop must not cut a commit short and leave its outcome unknown.
		n.health.begin()
		wake = t.decide(stopping)
		if err := t.commit(context.WithoutCancel(ctx)); err != nil || stopping {
			return err
		}
		n.health.end()
	}
}

// resign sends those whose requests were never looked at on to the next leader.
func (t *term) resign() {
	t.setLeading(false)
	t.busy.Store(false)
	for _, r := range t.pass {
		r.answer(ledger.Result{}, errNotLeading)
	}
	t.rejectQueued()
}

// wait returns when there is a request or it is time, or false when ctx has ended.
func (t *term) wait(ctx context.Context, alarm *alarm, wake time.Time) bool {
	for time.Now().Before(wake) && len(t.commands)+len(t.updates) == 0 {
		select {
		case <-ctx.Done():
			return false
		case r := <-t.commands:
			t.pass = append(t.pass, r)
		case r := <-t.updates:
			t.pass = append(t.pass, r)
		case <-t.nudge:
		case <-alarm.by(wake):
			continue
		}
		break
	}
	return ctx.Err() == nil
}

// decide takes all that waits into one batch: users' commands first, so that
// they win over claims, then executors' updates, then the clock.
func (t *term) decide(stopping bool) (wake time.Time) {
	for weight := 0; weight < passWeight && len(t.commands) > 0; {
		r := <-t.commands
		t.pass, weight = append(t.pass, r), weight+1
		if batch, ok := r.Command.(*ledger.SaveBatch); ok {
			weight += len(batch.Saves) - 1
		}
	}
	for range len(t.updates) {
		t.pass = append(t.pass, <-t.updates)
	}
	began := time.Now()
	reading := t.cfg.Clock.Read()
	t.tx.Now = task.At(reading.Now)
	t.batch.Reset(t.state.Seq)
	if by := reading.Jumped - t.jumped; by.Abs() > clock.Tolerance {
		t.tx.Jumped(by)
	}
	t.jumped = reading.Jumped
	pulse := stopping || began.Sub(t.wrote) > pulseGap && t.cfg.Room()
	for _, r := range t.pass {
		switch r.Command.(type) {
		case *ledger.ExecutorUpdate, *ledger.Inspect:
		default:
			r.result = t.tx.Execute(r.Request)
		}
	}
	for _, r := range t.pass {
		if u := r.Update(); u != nil {
			// A deposed writer would drop results that it knows nothing of, so they too need the fence.
			r.result.Executor, pulse = t.dispatcher.Update(u), pulse || u.Renew || !u.Local && len(u.Claims)+len(u.Results) > 0
		}
	}
	sleep := t.dispatcher.Advance(t.stall(stopping))
	for _, r := range t.pass {
		if q, ok := r.Command.(*ledger.Inspect); ok {
			r.result.Report = t.dispatcher.Inspect(q)
		}
	}
	if pulse && len(t.batch.Frames()) == 0 {
		t.batch.Start(broker.RunSubject)
	}
	t.busy.Store(t.dispatcher.Busy())
	return began.Add(sleep)
}

// stall says why no run may start now, or "".
func (t *term) stall(stopping bool) reason.Code {
	switch {
	case stopping:
		return reason.ServerStopping
	case !t.cfg.Room():
		return reason.DiskFull
	}
	return ""
}

// commit writes the batch, and only then lets readers, callers and executors know of it.
func (t *term) commit(ctx context.Context) (err error) {
	defer func() {
		for _, r := range t.pass {
			r.result.Seq = t.state.Seq
			r.answer(r.result, err)
		}
		clear(t.pass)
		t.pass = t.pass[:0]
	}()
	for _, f := range t.batch.Frames() {
		began := time.Now()
		eventlog.Seal(t.state, f, t.ID, t.tx.Now)
		if err := t.cfg.Log.Append(ctx, f); err != nil {
			t.state = t.State().Fork()
			return unclearError{err}
		}
		t.wrote = time.Now()
		t.cfg.Committed(t.wrote.Sub(began))
	}
	if len(t.batch.Frames()) > 0 {
		t.publish()
	}
	t.recorded.Store(int64(t.jumped))
	t.dispatcher.Orders(func(executor string, orders *protocol.Orders) {
		// Orders are hints, or are repeated in the answer to the next update.
		_ = runqueue.SendOrders(t.cfg.Log.Broker, executor, orders)
	})
	return nil
}
