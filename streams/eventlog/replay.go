package eventlog

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"

	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/streams/broker"
)

// Replay folds the frames after the state's own into it, up to a sequence.
// After an error the state may hold part of a frame.
func (l Log) Replay(ctx context.Context, s *ledger.State, to uint64) error {
	type decoded struct {
		frame  *Frame
		events []ledger.Placed
		err    error
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// Frames are decoded on every core, and applied in order.
	pending := make(chan chan decoded, runtime.GOMAXPROCS(0)+1)
	var scanErr error
	go func(from uint64) {
		defer close(pending)
		scanErr = l.Scan(ctx, from, to, func(f *Frame) error {
			result := make(chan decoded, 1)
			go func() {
				events, err := f.Events("")
				result <- decoded{f, events, err}
			}()
			select {
			case pending <- result:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
	}(s.Seq + 1)
	for result := range pending {
		d := <-result
		if d.err == nil {
			d.err = Fold(s, d.frame, d.events)
		}
		if d.err != nil {
			return d.err
		}
	}
	return scanErr
}

// Fold applies one frame's events, after checking its link in the hash chain.
func Fold(s *ledger.State, f *Frame, events []ledger.Placed) (err error) {
	defer func() {
		if cause := recover(); cause != nil { // Apply trusts an event to have the parts that its type calls for
			err = Damage("in message %d, an event cannot be applied: %v", f.Seq, cause)
		}
	}()
	if f.IsChange() && (f.Prev != s.ChangeSeq || f.Hash != f.Chain(s.ChangeHash)) {
		return Damage("the changes in message %d do not match their hash", f.Seq)
	}
	for _, p := range events {
		if _, _, err := s.Apply(p.Event, p.Pos); err != nil {
			return Damage("in message %d, %v", f.Seq, err)
		}
	}
	passed(s, f)
	return nil
}

// Seal completes a frame whose events the state holds already, ready for Append.
func Seal(s *ledger.State, f *Frame, writer string, now task.Instant) {
	f.Time, f.Epoch, f.Writer = now, s.Epoch, writer
	if f.IsChange() {
		f.Prev, f.Hash = s.ChangeSeq, f.Chain(s.ChangeHash)
	}
	passed(s, f)
}

func passed(s *ledger.State, f *Frame) {
	s.Bytes += uint64(len(f.Data))
	s.Passed(f.Seq, f.Time)
	if f.IsChange() {
		s.ChangeSeq, s.ChangeHash = f.Seq, f.Hash
	}
}

// Load rebuilds the state from the newest sound snapshot and the log after it.
// witnessed is a sequence that the log is known to have reached.
func (l Log) Load(ctx context.Context, witnessed uint64, warn func(error)) (*ledger.State, error) {
	archived, _, err := l.Archived(ctx)
	if err != nil {
		return nil, err
	}
	snapshots, err := l.Snapshots(ctx)
	if err != nil {
		return nil, err
	}
	s, err := l.newestReadable(ctx, snapshots, warn)
	if err != nil {
		return nil, err
	}
	log, err := l.State(ctx, broker.LogStream)
	if err != nil {
		return nil, err
	}
	if reached := max(witnessed, archived, s.Seq); log.LastSeq < reached {
		return nil, Damage("it ends at message %d, but it had reached message %d", log.LastSeq, reached)
	}
	if err := cmp.Or(l.gapless(ctx, broker.LogStream), l.gapless(ctx, broker.AuditStream)); err != nil {
		return nil, err
	}
	if err = l.Replay(ctx, s, log.LastSeq); errors.Is(err, ErrTrimmed) {
		if now, err := l.Snapshots(ctx); err != nil || !slices.Equal(now, snapshots) {
			return nil, cmp.Or(err, broker.ErrAgain) // the leader has moved on meanwhile
		}
		return nil, Damage("messages %d to %d are missing, and no snapshot covers them", s.Seq+1, max(log.FirstSeq, s.Seq+2)-1)
	} else if err != nil {
		return nil, err
	}
	return s, l.archiveMeetsLog(ctx, s, log.FirstSeq)
}

// archiveMeetsLog checks that the audit stream has not lost changes at its end which the log has dropped.
func (l Log) archiveMeetsLog(ctx context.Context, s *ledger.State, first uint64) error {
	dropped := s.ChangeSeq
	if dropped >= max(first, 1) {
		frames, err := l.read(ctx, broker.LogStream, broker.ChangeSubject, first, 1)
		if errors.Is(err, ErrTrimmed) {
			return broker.ErrAgain // the leader has moved on meanwhile
		} else if err != nil {
			return err
		}
		dropped = frames[0].Prev
	}
	archived, _, err := l.Archived(ctx)
	if err == nil && archived < dropped {
		return lostArchive(dropped)
	}
	return err
}

func (l Log) gapless(ctx context.Context, stream string) error {
	state, err := l.State(ctx, stream)
	first := max(state.FirstSeq, 1)
	if held := state.LastSeq + 1 - first; err == nil && state.Msgs < held {
		// The scan finds the first gap and names it.
		err = l.scan(ctx, stream, first, state.LastSeq, func(*Frame) error { return nil })
		return cmp.Or(err, Damage("%d messages of %s are missing", held-state.Msgs, stream))
	}
	return err
}
