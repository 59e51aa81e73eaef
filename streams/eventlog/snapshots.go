package eventlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/streams/broker"
)

// snapshotTime bounds one read or write. The Object Store's own default is a few seconds.
const snapshotTime = 10 * time.Minute

// Snapshot names a stored state by its Seq and Bytes.
type Snapshot struct{ Seq, Bytes uint64 }

const snapshotName = "%d-%d"

func (s Snapshot) String() string { return fmt.Sprintf(snapshotName, s.Seq, s.Bytes) }

// Snapshots lists the snapshots, newest first.
func (l Log) Snapshots(ctx context.Context) (all []Snapshot, err error) {
	objects, err := l.Objects(ctx, broker.SnapshotBucket)
	for _, o := range objects {
		var s Snapshot
		if _, err := fmt.Sscanf(o.Name, snapshotName, &s.Seq, &s.Bytes); err == nil {
			all = append(all, s)
		}
	}
	slices.SortFunc(all, func(a, b Snapshot) int { return cmp.Compare(b.Seq, a.Seq) })
	return all, err
}

// Pack writes a state as a snapshot holds it.
func Pack(w io.Writer, s *ledger.State) error {
	packed := s2.NewWriter(w, s2.WriterConcurrency(1))
	return errors.Join(s.WriteSnapshot(packed), packed.Close())
}

// SaveSnapshot stores a state and reads it back against its digest. Then it
// drops all snapshots but this one and the one before.
func (l Log) SaveSnapshot(ctx context.Context, s *ledger.State) error {
	ctx, cancel := context.WithTimeout(ctx, snapshotTime)
	defer cancel()
	r, w := io.Pipe()
	defer r.Close()
	go func() { w.CloseWithError(Pack(w, s)) }()
	name := Snapshot{s.Seq, s.Bytes}.String()
	if err := l.PutObject(ctx, broker.SnapshotBucket, name, r); err != nil {
		return fmt.Errorf("write snapshot: %w", err)
	}
	if err := l.ReadObject(ctx, broker.SnapshotBucket, name, func(io.Reader) error { return nil }); err != nil {
		return errors.Join(fmt.Errorf("verify snapshot: %w", err), l.DeleteObject(ctx, broker.SnapshotBucket, name))
	}
	all, err := l.Snapshots(ctx)
	for _, old := range all[min(2, len(all)):] {
		err = errors.Join(err, l.DeleteObject(ctx, broker.SnapshotBucket, old.String()))
	}
	return err
}

// ReadSnapshot loads a snapshot.
func (l Log) ReadSnapshot(ctx context.Context, which Snapshot) (s *ledger.State, err error) {
	ctx, cancel := context.WithTimeout(ctx, snapshotTime)
	defer cancel()
	err = l.ReadObject(ctx, broker.SnapshotBucket, which.String(), func(r io.Reader) (err error) {
		s, err = ledger.ReadSnapshot(s2.NewReader(r))
		return err
	})
	return s, err
}

// newestReadable falls back to an older one, or to the empty state. Whether the
// log still reaches back that far is for the replay to find.
func (l Log) newestReadable(ctx context.Context, all []Snapshot, warn func(error)) (*ledger.State, error) {
	for _, which := range all {
		s, err := l.ReadSnapshot(ctx, which)
		if err == nil || errors.Is(err, ledger.ErrNewerFormat) || broker.Transient(err) || ctx.Err() != nil {
			return s, err
		}
		warn(fmt.Errorf("the snapshot at message %d cannot be used: %w", which.Seq, err))
	}
	return ledger.NewState(), nil
}
