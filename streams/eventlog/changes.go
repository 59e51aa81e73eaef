package eventlog

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/streams/broker"
)

// Change reads a change frame by its sequence in the log, from the audit stream
// once the log has dropped it.
func (l Log) Change(ctx context.Context, seq uint64) (*Frame, error) {
	f, err := l.Get(ctx, seq)
	if !errors.Is(err, ErrTrimmed) {
		return f, err
	}
	// The search ends on the frame, so it has read it on its way.
	_, _, err = l.Search(ctx, broker.AuditStream, func(probed *Frame) bool {
		if probed.Seq == seq {
			f = probed
		}
		return probed.Seq >= seq
	})
	if err == nil && f == nil {
		err = ErrTrimmed
	}
	return f, err
}

// Changes visits the change frames that are still kept, from a sequence of the
// log up to last, which must be a change frame.
func (l Log) Changes(ctx context.Context, from, last uint64, visit func(*Frame) error) error {
	previous, limit := uint64(0), more(0)
	step := func(f *Frame) error {
		if f.Seq > last {
			return ErrStop
		}
		if previous != 0 && f.Prev != previous {
			return Damage("the changes in message %d are missing", f.Prev)
		}
		previous, from = f.Seq, f.Seq+1
		return visit(f)
	}
	for from = max(from, 1); from <= last; limit = more(limit) {
		frames, err := l.read(ctx, broker.LogStream, broker.ChangeSubject, from, int(min(limit, last-from+1)))
		if errors.Is(err, ErrTrimmed) || err == nil && frames[0].Prev >= from {
			// The log no longer starts early enough.
			before := from
			if archiveErr := l.archived(ctx, from, step); archiveErr != nil {
				return ignoreStop(archiveErr)
			}
			if from != before {
				continue
			}
		}
		if errors.Is(err, ErrTrimmed) {
			return nil
		} else if err != nil {
			return err
		}
		for _, f := range frames {
			if err := step(f); err != nil {
				return ignoreStop(err)
			}
		}
	}
	return nil
}

// archived visits the audit stream's frames from a sequence of the log.
func (l Log) archived(ctx context.Context, from uint64, visit func(*Frame) error) error {
	start, state, err := l.Search(ctx, broker.AuditStream, func(f *Frame) bool { return f.Seq >= from })
	if err != nil {
		return err
	}
	return l.scan(ctx, broker.AuditStream, start, state.LastSeq, visit)
}

// ScanArchive visits every frame of the audit stream, up to a sequence of the log.
func (l Log) ScanArchive(ctx context.Context, last uint64, visit func(*Frame) error) error {
	state, err := l.State(ctx, broker.AuditStream)
	if err != nil {
		return err
	}
	return ignoreStop(l.scan(ctx, broker.AuditStream, max(state.FirstSeq, 1), state.LastSeq, func(f *Frame) error {
		if f.Seq > last {
			return ErrStop
		}
		return visit(f)
	}))
}

// FirstSince returns a sequence of the log before which every frame that is
// still kept, in the log or the audit stream, is older than a time.
func (l Log) FirstSince(ctx context.Context, since task.Instant) (uint64, error) {
	reached := func(f *Frame) bool { return f.Time >= since }
	seq, log, err := l.Search(ctx, broker.LogStream, reached)
	if err != nil || seq > log.FirstSeq {
		return seq, err
	}
	own, archive, err := l.Search(ctx, broker.AuditStream, reached)
	if err != nil || own > archive.LastSeq {
		return seq, err
	}
	frames, err := l.read(ctx, broker.AuditStream, "", own, 1)
	if err != nil {
		return 0, err
	}
	return min(seq, frames[0].Seq), nil
}

// Archived returns the log sequence of the audit stream's last frame, and that
// frame's own sequence.
func (l Log) Archived(ctx context.Context) (logSeq, ownSeq uint64, err error) {
	state, err := l.State(ctx, broker.AuditStream)
	if err != nil || state.Msgs == 0 {
		return 0, state.LastSeq, err
	}
	frames, err := l.read(ctx, broker.AuditStream, "", state.LastSeq, 1)
	if err != nil {
		return 0, 0, err
	}
	return frames[0].Seq, state.LastSeq, nil
}

func lostArchive(seq uint64) error {
	return Damage("the audit stream lacks the changes in message %d, and the log has dropped them", seq)
}

// Archive copies change frames up to last into the audit stream, where they
// outlive the log. Copying them ourselves, in batches, spares each command the
// second fsync that sourcing would cost it.
func (l Log) Archive(ctx context.Context, last uint64) error {
	done, own, err := l.Archived(ctx)
	if err != nil {
		return err
	}
	var batch []*nats.Msg
	size := 0
	flush := func() error {
		if len(batch) == 0 {
			return nil
		}
		batch[0].Header.Set(jetstream.ExpectedLastSeqHeader, strconv.FormatUint(own, 10))
		err := l.PublishAll(ctx, batch)
		own, batch, size = own+uint64(len(batch)), nil, 0
		return err
	}
	err = l.Changes(ctx, done+1, last, func(f *Frame) error {
		if f.Prev != done {
			return lostArchive(f.Prev)
		}
		done, batch, size = f.Seq, append(batch, f.Msg(broker.AuditSubject)), size+len(f.Data)
		if len(batch) == broker.MaxBatch || size > 2*frameBytes {
			return flush()
		}
		return nil
	})
	if err == nil {
		err = flush()
	}
	if err != nil {
		return fmt.Errorf("copy changes to the audit stream: %w", err)
	}
	return nil
}
