package upkeep

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/projections/audit"
	"github.com/belfry/belfry/projections/tasks"
	"github.com/belfry/belfry/streams/broker"
)

const (
	clearSubject = broker.InternalPrefix + "upkeep.clear"
	// stallTime is how long the projections may stand still before a wait for them fails.
	stallTime = time.Minute
)

// serveClears empties the bucket on request. Only the leader may, between two
// of its own writes: a checkpoint written after it would vouch for missing keys.
func (k *Keeper) serveClears(ctx context.Context) (stop func(), err error) {
	sub, err := k.cfg.Log.Conn.Subscribe(clearSubject, func(m *nats.Msg) {
		if !k.cfg.Node.Leading() {
			return
		}
		k.projecting.Lock()
		defer k.projecting.Unlock()
		k.archived = 0 // the stream may be new
		_, auditErr := k.cfg.Log.Ensure(ctx, broker.AuditStream)
		_, err := k.cfg.Log.Ensure(ctx, broker.TasksStream)
		var failure []byte
		if err = errors.Join(auditErr, err, tasks.Bucket{Log: k.cfg.Log}.Clear(ctx)); err != nil {
			failure = []byte(err.Error())
		}
		select {
		case k.cleared <- struct{}{}:
		default:
		}
		_ = m.Respond(failure) // the caller has given up
	})
	return func() { _ = sub.Unsubscribe() }, err
}

// Rebuild has the leader write the KV bucket anew, and returns the number of tasks in it.
func (k *Keeper) Rebuild(ctx context.Context, progress audit.Progress) (int, error) {
	reply, err := k.cfg.Log.Conn.Request(clearSubject, nil, stallTime)
	if err != nil {
		return 0, err
	} else if len(reply.Data) > 0 {
		return 0, errors.New(string(reply.Data))
	}
	s := k.cfg.Node.State()
	return s.All.Total(), k.awaitBucket(ctx, s, progress)
}

// awaitBucket returns once the bucket has all of a state's changes.
func (k *Keeper) awaitBucket(ctx context.Context, s *ledger.State, progress audit.Progress) error {
	var last uint64
	for moved := time.Now(); time.Since(moved) < stallTime; {
		done, err := tasks.Checkpoint(ctx, k.cfg.Log.Broker)
		if err != nil || done >= max(s.ChangeSeq, 1) {
			return err
		}
		bucket, err := k.cfg.Log.State(ctx, broker.TasksStream)
		if err != nil {
			return err
		}
		if bucket.LastSeq != last {
			last, moved = bucket.LastSeq, time.Now()
		}
		progress("Writing the KV bucket", bucket.Msgs, uint64(s.All.Total()))
		if !sleep(ctx, 50*time.Millisecond) {
			return ctx.Err()
		}
	}
	return problem.New(problem.Unavailable, "the KV bucket is not being written").Try("see the log of the node that leads")
}
