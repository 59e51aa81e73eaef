package upkeep

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/belfry/belfry/streams/broker"
)

// A node raises a flag by subscribing to its subject, so the flag falls when the
// node dies, holds across a change of leader, and needs no room on the disk.
// Each side raises its own before it looks at the other's.
const (
	holdFlag   = broker.InternalPrefix + "upkeep.hold"
	tidyFlag   = broker.InternalPrefix + "upkeep.tidy"
	uploadFlag = broker.InternalPrefix + "upkeep.upload"
	sweepFlag  = broker.InternalPrefix + "upkeep.sweep"
)

func (k *Keeper) raise(flag string) (lower func(), err error) {
	conn := k.cfg.Log.Conn
	sub, err := conn.Subscribe(flag, func(m *nats.Msg) { _ = m.Respond(nil) })
	if err != nil {
		return nil, err
	}
	lower = func() { _ = sub.Unsubscribe() } // it fails only on a connection that is gone
	if err := conn.FlushTimeout(5 * broker.RequestTimeout); err != nil {
		lower()
		return nil, err
	}
	return lower, nil
}

// raised takes silence for no: a frozen node must not stop trimming for ever.
// Whoever held it back then finds a gap, and says so.
func (k *Keeper) raised(flag string) (bool, error) {
	_, err := k.cfg.Log.Conn.Request(flag, nil, 2*broker.RequestTimeout)
	if errors.Is(err, nats.ErrNoResponders) || errors.Is(err, nats.ErrTimeout) {
		return false, nil
	}
	return err == nil, err
}

// Hold pauses snapshots and retention on whichever node leads, until release.
// It returns once a round that had begun is over.
func (k *Keeper) Hold(ctx context.Context) (release func(), err error) {
	return k.holdBack(ctx, holdFlag, tidyFlag)
}

// HoldJars does the same for the sweep of jars that are not in use.
func (k *Keeper) HoldJars(ctx context.Context) (release func(), err error) {
	return k.holdBack(ctx, uploadFlag, sweepFlag)
}

func (k *Keeper) holdBack(ctx context.Context, hold, work string) (release func(), err error) {
	if release, err = k.raise(hold); err != nil {
		return nil, err
	}
	for {
		working, err := k.raised(work)
		if err == nil && !working {
			return release, nil
		}
		if err != nil || !sleep(ctx, 20*time.Millisecond) {
			release()
			return nil, errors.Join(err, ctx.Err())
		}
	}
}

// unlessHeld does some work, unless a node holds it back.
func (k *Keeper) unlessHeld(hold, work string, do func() error) error {
	lower, err := k.raise(work)
	if err != nil {
		return err
	}
	defer lower()
	if held, err := k.raised(hold); held || err != nil {
		return err
	}
	return do()
}
