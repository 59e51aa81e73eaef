package broker

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// restoringKey marks the log while a backup is being put into it.
const restoringKey = "belfry.restoring"

// ErrHalfRestored refuses streams into which a restore did not finish.
var ErrHalfRestored = errors.New("a restore into this data has not finished; let it end, or run `belfry restore` again")

// CheckWhole returns ErrHalfRestored between BeginRestore and EndRestore.
func (b *Broker) CheckWhole(ctx context.Context) error {
	log, err := b.Ensure(ctx, LogStream)
	if err == nil && log.CachedInfo().Config.Metadata[restoringKey] != "" {
		return ErrHalfRestored
	}
	return err
}

// BeginRestore makes the streams anew, with a log that starts at a sequence. It
// refuses if they hold anything but an unfinished restore.
func (b *Broker) BeginRestore(ctx context.Context, first uint64) error {
	if err := b.CheckWhole(ctx); err == nil {
		for _, name := range []string{LogStream, AuditStream, SnapshotStream} {
			if state, err := b.State(ctx, name); err != nil {
				return err
			} else if state.LastSeq > 0 {
				return fmt.Errorf("a server has used this place already (%s is not empty); restore into an empty folder or an empty cluster", name)
			}
		}
	} else if !errors.Is(err, ErrHalfRestored) {
		return err
	}
	for _, name := range slices.Backward(Streams) { // the log, which carries the mark, goes last
		if err := b.JS.DeleteStream(ctx, name); err != nil {
			return fmt.Errorf("empty %s: %w", name, err)
		}
	}
	cfg := b.StreamConfig(LogStream)
	cfg.FirstSeq, cfg.AllowAtomicPublish, cfg.Metadata[restoringKey] = first, true, "true"
	if _, err := b.JS.CreateStream(ctx, cfg); err != nil {
		return fmt.Errorf("make the stream %s: %w", LogStream, err)
	}
	return b.provision(ctx)
}

// EndRestore lets servers start.
func (b *Broker) EndRestore(ctx context.Context) error {
	log, err := b.Ensure(ctx, LogStream)
	if err == nil {
		cfg := b.StreamConfig(LogStream)
		cfg.FirstSeq = log.CachedInfo().Config.FirstSeq
		_, err = b.JS.UpdateStream(ctx, cfg)
	}
	return err
}
