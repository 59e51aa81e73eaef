package upkeep

import (
	"context"
	"errors"
	"time"

	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/projections/history"
	"github.com/belfry/belfry/streams/blobs"
	"github.com/belfry/belfry/streams/broker"
	"github.com/belfry/belfry/streams/eventlog"
)

const (
	// uploadGrace keeps the sweep off a jar whose uploader has died, and whose event may still be on its way.
	uploadGrace = time.Hour
	expireBatch = 1000
)

// sweep removes finished one-shots, unused jar versions and old changes.
func (k *Keeper) sweep(ctx context.Context, age ages) error {
	log, cutoff := k.cfg.Log, age.cutoff(k.cfg.RunAge)
	if stream, err := log.State(ctx, broker.LogStream); err == nil && stream.FirstSeq > 1 && stream.Msgs > 0 {
		if first, err := log.Get(ctx, stream.FirstSeq); err == nil {
			if first.Seq >= age.state.SetBack { // otherwise it may bear a time that is yet to come
				cutoff = max(cutoff, first.Time) // the size limit may have cut history shorter
			}
		}
	}
	expire := func(x ledger.Expire) error {
		_, err := k.cfg.Node.Submit(ctx, &ledger.Request{Command: &x})
		return err
	}
	var batch []uint64
	for _, status := range [...]task.Status{task.Completed, task.Broken} {
		for t := range k.cfg.Node.State().Tasks(ledger.Filter{Status: status}) {
			if !ledger.Expirable(t, cutoff) {
				continue
			}
			batch = append(batch, t.Number)
			if len(batch) == expireBatch {
				if err := expire(ledger.Expire{Before: cutoff, Tasks: batch}); err != nil {
					return err
				}
				batch = nil
			}
		}
	}
	if err := expire(ledger.Expire{Before: cutoff, Tasks: batch, Jars: true}); err != nil {
		return err
	}
	return errors.Join(
		k.unlessHeld(uploadFlag, sweepFlag, func() error { return k.sweepJars(ctx, age.cutoff(uploadGrace).Time()) }),
		history.Forget(ctx, log, k.cfg.Node.State()), k.trimAudit(ctx, age))
}

func (k *Keeper) sweepJars(ctx context.Context, abandoned time.Time) error {
	s, err := k.cfg.Node.Current(ctx)
	if err != nil {
		return err
	}
	log, used := k.cfg.Log, map[string]bool{}
	for j := range s.Jars(0) {
		for _, v := range j.Versions {
			used[v.Digest] = true
		}
	}
	return errors.Join(
		blobs.Store{Broker: log.Broker}.SweepJars(ctx, abandoned, func(digest string) bool { return used[digest] }),
		log.SweepChunks(ctx, broker.JarsBucket, abandoned))
}

func (k *Keeper) trimAudit(ctx context.Context, age ages) error {
	if k.cfg.AuditAge == 0 {
		return nil
	}
	cutoff := age.cutoff(k.cfg.AuditAge)
	before, stream, err := k.cfg.Log.Search(ctx, broker.AuditStream, func(f *eventlog.Frame) bool { return f.Time >= cutoff })
	// The last frame stays: it says how far the stream has got.
	before = min(before, stream.LastSeq)
	if err != nil || before <= stream.FirstSeq {
		return err
	}
	return k.cfg.Log.Purge(ctx, broker.AuditStream, "", before)
}
