package eventlog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/belfry/belfry/streams/broker"
)

// Errors of the log.
var (
	// ErrFenced means that another writer has appended: this one is deposed.
	ErrFenced = errors.New("another writer has taken over the log")
	// ErrTrimmed means that a frame has passed its retention.
	ErrTrimmed = errors.New("that part of the log has expired")
)

const (
	// appendTime outlasts a NATS election.
	appendTime = 20 * time.Second
	// resendGap is how long a cluster has to answer a write. One that was sent to
	// a server that has died is never answered.
	resendGap = 500 * time.Millisecond
	// replicaLag is how long a frame that exists may be missing from the replica that answers.
	replicaLag = 3 * time.Second
)

// Log is the event log and the audit stream behind it.
type Log struct {
	*broker.Broker
}

// Append stores a frame, if the log still ends just before it. Only one may be
// in flight: with two, a deposed writer's second frame would pass the fence.
// After an error other than ErrFenced the frame may yet be stored.
func (l Log) Append(ctx context.Context, f *Frame) error {
	ctx, cancel := context.WithTimeout(ctx, appendTime)
	defer cancel()
	timeout := resendGap
	if l.Embedded() {
		timeout = broker.RequestTimeout
	}
	return broker.Retry(ctx, func() error {
		try, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		_, sendErr := l.JS.PublishMsg(try, f.Msg(f.Subject), jetstream.WithExpectLastSequence(f.Seq-1), jetstream.WithRetryAttempts(0))
		if sendErr == nil {
			return nil
		}
		if l.Disabled() {
			return errors.New("the disk refused the write") // NATS does not answer then
		}
		api, refused := errors.AsType[*jetstream.APIError](sendErr)
		if !refused && !l.Embedded() {
			// Sending it again is also the quickest way to ask: the fence refuses a second copy.
			return fmt.Errorf("%w: %w", broker.ErrAgain, sendErr)
		}
		switch state, err := l.State(ctx, broker.LogStream); {
		case err != nil:
			return err
		case state.LastSeq >= f.Seq:
			return l.confirm(ctx, f)
		case refused && l.Embedded():
			return fmt.Errorf("NATS refused the write: %s", api.Description)
		}
		return fmt.Errorf("%w: %s", broker.ErrAgain, sendErr.Error())
	})
}

// confirm finds out whose frame holds f's sequence.
func (l Log) confirm(ctx context.Context, f *Frame) error {
	stored, err := l.Get(ctx, f.Seq)
	if errors.Is(err, ErrTrimmed) || err == nil && (stored.Writer != f.Writer || stored.Time != f.Time || !bytes.Equal(stored.Data, f.Data)) {
		return ErrFenced
	}
	return err
}

// Get reads a frame of the log that is known to have been written.
func (l Log) Get(ctx context.Context, seq uint64) (*Frame, error) {
	frames, err := l.read(ctx, broker.LogStream, "", seq, 1)
	if err != nil {
		return nil, err
	}
	return frames[0], nil
}

// read returns at least one frame from a stream's sequence on. Without a
// subject they are the very next ones, or the error says why not.
func (l Log) read(ctx context.Context, stream, subject string, from uint64, limit int) ([]*Frame, error) {
	for began := time.Now(); ; {
		msgs, err := broker.RetryEach(ctx, l.Broker, broker.RequestTimeout, func(ctx context.Context) ([]*jetstream.RawStreamMsg, error) {
			return l.Read(ctx, stream, subject, from, limit)
		})
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", stream, err)
		}
		var frames []*Frame
		for i, m := range msgs {
			if subject == "" && m.Sequence != from+uint64(i) {
				break
			}
			f, err := FrameOf(m)
			if err != nil {
				return nil, err
			}
			frames = append(frames, f)
		}
		if len(frames) > 0 {
			return frames, nil
		}
		state, err := l.State(ctx, stream)
		switch {
		case err != nil:
			return nil, err
		case from < state.FirstSeq:
			return nil, ErrTrimmed
		case l.Embedded() || len(msgs) > 0 && time.Since(began) > replicaLag:
			return nil, Damage("message %d of %s is missing", from, stream)
		case time.Since(began) > replicaLag:
			return nil, fmt.Errorf("%w: no replica has message %d of %s", broker.ErrAgain, from, stream)
		}
		time.Sleep(2 * time.Millisecond)
	}
}

// ErrStop ends a scan early, and is not passed on.
var ErrStop = errors.New("stop")

// Scan visits every frame of the log from one sequence to another.
func (l Log) Scan(ctx context.Context, from, to uint64, visit func(*Frame) error) error {
	return ignoreStop(l.scan(ctx, broker.LogStream, from, to, visit))
}

func (l Log) scan(ctx context.Context, stream string, from, to uint64, visit func(*Frame) error) error {
	for limit := more(0); from <= to; limit = more(limit) {
		frames, err := l.read(ctx, stream, "", from, int(min(limit, to-from+1)))
		if err != nil {
			return err
		}
		for _, f := range frames {
			if err := visit(f); err != nil {
				return err
			}
		}
		from += uint64(len(frames))
	}
	return nil
}

// more is how many frames to ask for after a read of so many. Reads start
// small, because one frame can fill a page and many scans stop there.
func more(limit uint64) uint64 { return min(max(4*limit, 1), broker.MaxRead) }

func ignoreStop(err error) error {
	if errors.Is(err, ErrStop) {
		return nil
	}
	return err
}

// Search returns the first sequence of a stream, the log or the audit stream,
// whose frame has reached a mark; or one past the end.
func (l Log) Search(ctx context.Context, stream string, reached func(*Frame) bool) (seq uint64, state jetstream.StreamState, err error) {
	if state, err = l.State(ctx, stream); err != nil {
		return 0, state, err
	}
	low, high := max(state.FirstSeq, 1), state.LastSeq+1
	for low < high {
		middle := low + (high-low)/2
		frames, err := l.read(ctx, stream, "", middle, 1)
		switch {
		case err == nil && reached(frames[0]):
			high = middle
		case err == nil || errors.Is(err, ErrTrimmed):
			low = middle + 1
		default:
			return 0, state, err
		}
	}
	return low, state, nil
}
