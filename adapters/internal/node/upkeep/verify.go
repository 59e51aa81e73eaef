package upkeep

import (
	"context"
	"errors"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/projections/audit"
)

// Verify checks the stored history against this node's state and the KV bucket.
// expect, if set, is an earlier head hash that the chain must pass through.
func (k *Keeper) Verify(ctx context.Context, expect string, progress audit.Progress) (v api.Verification, err error) {
	if !k.verifying.TryLock() { // each holds a second copy of the state
		return v, problem.New(problem.Conflict, "this node is verifying its history already").Try("wait for that to end")
	}
	defer k.verifying.Unlock()
	release, err := k.Hold(ctx)
	if err != nil {
		return v, err
	}
	defer release()
	s, err := k.cfg.Node.Current(ctx)
	if err != nil {
		return v, err
	}
	c := audit.Check{Log: k.cfg.Log, State: s, Progress: progress, Expect: expect, Expires: k.cfg.AuditAge != 0}
	for _, stage := range []func(context.Context) error{c.Chain, c.Replay, func(ctx context.Context) error {
		if err := k.awaitBucket(ctx, s, progress); err != nil {
			return err
		}
		return c.Bucket(ctx, k.cfg.Node.Current)
	}} {
		if err := stage(ctx); errors.Is(err, problem.Damaged) {
			c.Found("%s", problem.From(err).Message)
		} else if err != nil {
			return v, err
		}
	}
	return api.Verification{
		Problems: append([]string{}, c.Problems...), HeadSeq: s.ChangeSeq, HeadHash: s.ChangeHash, Changes: c.Changes, Since: c.Since.Time(),
		ReplayedAfter: c.ReplayedAfter, Seq: s.Seq, Keys: c.Keys, Moving: c.Moving,
	}, nil
}
