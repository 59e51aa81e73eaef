package upkeep

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/belfry/belfry/domain/clock"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/projections/history"
	"github.com/belfry/belfry/streams/blobs"
	"github.com/belfry/belfry/streams/broker"
	"github.com/belfry/belfry/streams/eventlog"
)

const (
	// A snapshot is due after this much log, so that a restart never replays much
	// more. While events keep coming it waits for snapshotPerTask bytes for each
	// task too, so that writing snapshots stays a small part of the work.
	snapshotBytes   = 16 << 20
	snapshotFrames  = 20_000
	snapshotPerTask = 400
	// snapshotRest keeps a snapshot that does not fit from filling the disk again and again.
	snapshotRest = 30 * time.Second
	// trimStep is about how much one purge removes. A large one stalls commits.
	trimStep = 16 << 20
)

// Tidy does one round of snapshots and retention, unless a node holds it back.
func (k *Keeper) Tidy(ctx context.Context) error {
	k.tidying.Lock()
	defer k.tidying.Unlock()
	return k.unlessHeld(holdFlag, tidyFlag, func() error { return k.tidy(ctx) })
}

// ages judges what is old. A clock that has leapt is not taken at its word.
type ages struct {
	state *ledger.State
	clock.Reading
}

func (a ages) cutoff(age time.Duration) task.Instant { return a.state.Cutoff(task.At(a.Now), age) }

// stampedCutoff is for what JetStream has stamped, which follows the machine's clock wherever it jumps.
func (a ages) stampedCutoff(age time.Duration) time.Time {
	return time.Now().Add(-a.Ahead - task.At(a.Now).Sub(a.cutoff(age)))
}

func (k *Keeper) tidy(ctx context.Context) error {
	s, reading, known := k.cfg.Node.Dated()
	if !known {
		return nil
	}
	now, age := reading.Now, ages{s, reading}
	excess, err := k.trimOutput(ctx, age.stampedCutoff(k.cfg.RunAge))
	if err != nil {
		return err
	}
	log, want, err := k.expiredBefore(ctx, age.cutoff(k.cfg.RunAge), excess)
	if err != nil {
		return err
	}
	// What follows frees space, so it goes on when there was none for a snapshot.
	snapshots, snapshotErr := k.snapshot(ctx, s, log, want)
	if len(snapshots) >= 2 {
		// The log must reach back to the snapshot before the newest, in case the newest is ever damaged.
		if err := k.trimLog(ctx, s, log, min(want, snapshots[1].Seq+1)); err != nil {
			return err
		}
	}
	if since := now.Sub(k.lastSweep); since >= 0 && since < min(k.cfg.RunAge/2, time.Minute) {
		return snapshotErr
	}
	k.lastSweep = now
	return errors.Join(snapshotErr, k.sweep(ctx, age))
}

// expiredBefore returns the sequence before which the log is past its retention.
func (k *Keeper) expiredBefore(ctx context.Context, cutoff task.Instant, excess uint64) (log jetstream.StreamState, seq uint64, err error) {
	if log, err = k.cfg.Log.State(ctx, broker.LogStream); err != nil || log.Msgs == 0 {
		return log, 0, err
	}
	if k.oldest.Seq != log.FirstSeq {
		first, err := k.cfg.Log.Get(ctx, log.FirstSeq)
		if err != nil {
			return log, 0, err
		}
		k.oldest = eventlog.Frame{Seq: first.Seq, Time: first.Time}
	}
	seq = log.FirstSeq
	if k.oldest.Time < cutoff {
		seq, _, err = k.cfg.Log.Search(ctx, broker.LogStream, func(f *eventlog.Frame) bool { return f.Time >= cutoff })
	}
	return log, max(seq, log.FirstSeq+share(log, excess)), err
}

// share is how many of a stream's messages hold some bytes, on average.
func share(stream jetstream.StreamState, bytes uint64) uint64 {
	return uint64(math.Ceil(float64(stream.Msgs) * min(float64(bytes)/float64(max(stream.Bytes, 1)), 1)))
}

// snapshot takes one if enough has happened, or if trimming needs one, and lists them.
func (k *Keeper) snapshot(ctx context.Context, s *ledger.State, log jetstream.StreamState, want uint64) ([]eventlog.Snapshot, error) {
	quiet := s.Bytes-k.lastBytes < snapshotBytes/16
	k.lastBytes = s.Bytes
	var newest, previous eventlog.Snapshot
	if len(k.snapshots) > 0 {
		newest = k.snapshots[0]
	}
	if len(k.snapshots) > 1 {
		previous = k.snapshots[1]
	}
	tasks := uint64(s.All.Total())
	grown := s.Bytes - min(newest.Bytes, s.Bytes)
	due := grown > snapshotBytes && (quiet || grown > tasks*snapshotPerTask) || s.Seq > newest.Seq+snapshotFrames
	holdsBack := want > max(previous.Seq+1, log.FirstSeq) && s.Seq > newest.Seq && (quiet || grown > tasks*snapshotPerTask/4)
	resting := k.cfg.Now().Sub(k.lastFailure).Abs() < snapshotRest
	if k.epoch == s.Epoch && (!due && !holdsBack || resting || k.cfg.Node.Busy() && grown < 4*tasks*snapshotPerTask) {
		return k.snapshots, nil
	}
	var err error
	if k.epoch == s.Epoch { // otherwise another node may have taken snapshots, so look first
		// Only this node writes snapshots now, so any loose chunks are those of one that was cut short.
		if err = k.cfg.Log.SweepChunks(ctx, broker.SnapshotBucket, time.Now()); err == nil {
			err = k.cfg.Log.SaveSnapshot(ctx, s)
		}
		if err != nil {
			k.lastFailure = k.cfg.Now()
		}
	}
	snapshots, listErr := k.cfg.Log.Snapshots(ctx)
	if listErr == nil {
		k.snapshots, k.epoch = snapshots, s.Epoch
	}
	return snapshots, cmp.Or(err, listErr)
}

func (k *Keeper) trimLog(ctx context.Context, s *ledger.State, log jetstream.StreamState, before uint64) error {
	if before <= log.FirstSeq {
		return nil
	}
	k.projecting.Lock()
	err := k.cfg.Log.Archive(ctx, s.ChangeSeq)
	k.projecting.Unlock()
	for from := log.FirstSeq; from < before && err == nil; {
		to := min(before, from+share(log, trimStep))
		if err = history.Keep(ctx, k.cfg.Log, s, from, to-1); err == nil {
			err = k.cfg.Log.Purge(ctx, broker.LogStream, "", to)
		}
		from = to
	}
	return err
}

// trimOutput drops old output, then the deepest parts of the largest, until the
// size is kept. It returns the bytes that the log must still give up.
func (k *Keeper) trimOutput(ctx context.Context, cutoff time.Time) (excess uint64, err error) {
	b := k.cfg.Log.Broker
	log, logErr := b.State(ctx, broker.LogStream)
	output, err := b.State(ctx, broker.OutputStream)
	if err = cmp.Or(err, logErr); err != nil {
		return 0, err
	}
	over := func() uint64 { return max(log.Bytes+output.Bytes, k.cfg.RunBytes) - k.cfg.RunBytes }
	purge := func(subject string, before uint64) {
		if err == nil {
			err = b.Purge(ctx, broker.OutputStream, subject, before)
		}
		if err == nil {
			output, err = b.State(ctx, broker.OutputStream)
		}
	}
	if output.Msgs > 0 && output.FirstTime.Before(cutoff) {
		var before uint64
		if before, err = b.FirstAfter(ctx, broker.OutputStream, cutoff); err == nil {
			purge("", cmp.Or(before, output.LastSeq+1))
		}
	}
	const slices = 16
	for tier := blobs.OutputTiers - 1; tier > 0; tier-- {
		first, span := output.FirstSeq, output.LastSeq+1-output.FirstSeq
		for i := uint64(1); i <= slices && over() > 0 && output.Msgs > 0 && err == nil; i++ {
			purge(blobs.TierSubject(tier), first+(span*i+slices-1)/slices)
		}
	}
	if over() > 0 && output.Msgs > 0 {
		// Only small output is left. It goes with the history of its age.
		purge("", output.FirstSeq+share(output, uint64(float64(over())*float64(output.Bytes)/float64(log.Bytes+output.Bytes))))
	}
	return over(), err
}
