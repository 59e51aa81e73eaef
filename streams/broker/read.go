package broker

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"
)

const (
	readBytes = 4 << 20
	readTime  = 5 * time.Second
	// maxReads at once cannot pile up the 64 MiB at which NATS drops the connection, which the writer shares.
	maxReads = 8
	// MaxRead is the most messages that one Read returns.
	MaxRead = 2048
	// MaxBatch is the most messages that JetStream takes in one atomic batch.
	MaxBatch = 1000
)

// Read returns the next messages of a stream from a sequence, at most limit and
// a few megabytes, that match a subject. It needs no consumer. A replica may
// answer, so an empty result does not prove that there are none.
func (b *Broker) Read(ctx context.Context, stream, subject string, from uint64, limit int) (msgs []*jetstream.RawStreamMsg, err error) {
	options := []jetstreamext.GetBatchOpt{jetstreamext.GetBatchSeq(max(from, 1)), jetstreamext.GetBatchMaxBytes(readBytes)}
	if subject != "" {
		options = append(options, jetstreamext.GetBatchSubject(subject))
	}
	overall, cancel := context.WithTimeout(ctx, 3*readTime)
	defer cancel()
	err = Retry(overall, func() error {
		if err := b.reads.Acquire(overall, 1); err != nil {
			return err
		}
		defer b.reads.Release(1)
		ctx, cancel := context.WithTimeout(overall, readTime)
		defer cancel()
		batch, err := jetstreamext.GetBatch(ctx, b.JS, stream, min(limit, MaxRead), options...)
		if err != nil {
			return err
		}
		msgs = nil
		for msg, err := range batch {
			if errors.Is(err, jetstreamext.ErrNoMessages) {
				return nil
			} else if err != nil {
				return err
			}
			msgs = append(msgs, msg)
		}
		return ctx.Err()
	})
	return msgs, err
}

// Messages yields a stream's messages, up to about where it ended at the start.
// An error is the last thing that it yields.
func (b *Broker) Messages(ctx context.Context, stream string) iter.Seq2[*jetstream.RawStreamMsg, error] {
	return func(yield func(*jetstream.RawStreamMsg, error) bool) {
		state, err := b.State(ctx, stream)
		for from := state.FirstSeq; err == nil && from <= state.LastSeq; {
			var msgs []*jetstream.RawStreamMsg
			if msgs, err = b.Read(ctx, stream, "", from, MaxRead); err == nil && len(msgs) == 0 {
				return
			}
			for _, m := range msgs {
				from = m.Sequence + 1
				if !yield(m, nil) {
					return
				}
			}
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

// PublishAll stores up to MaxBatch messages of one stream with one write to disk.
func (b *Broker) PublishAll(ctx context.Context, msgs []*nats.Msg) error {
	if len(msgs) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 2*readTime)
	defer cancel()
	_, err := jetstreamext.PublishMsgBatch(ctx, b.JS, msgs)
	return err
}

// Purge removes a stream's messages that match a subject ("" for all) and lie
// before a sequence (zero for all).
func (b *Broker) Purge(ctx context.Context, stream, subject string, before uint64) error {
	s, err := b.JS.Stream(ctx, stream)
	if err != nil {
		return err
	}
	err = s.Purge(ctx, jetstream.WithPurgeSubject(subject), jetstream.WithPurgeSequence(before))
	const storeFailed = 10051
	if api, ok := errors.AsType[*jetstream.APIError](err); ok && api.ErrorCode == storeFailed && b.Embedded() {
		b.embedded.purgeFailed.Store(true)
	}
	return err
}

// FirstAfter returns the sequence of a stream's first message since a time, or zero.
func (b *Broker) FirstAfter(ctx context.Context, stream string, since time.Time) (uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, readTime)
	defer cancel()
	batch, err := jetstreamext.GetBatch(ctx, b.JS, stream, 1, jetstreamext.GetBatchStartTime(since))
	if err != nil {
		return 0, err
	}
	for msg, err := range batch {
		if err == nil {
			return msg.Sequence, nil
		} else if !errors.Is(err, jetstreamext.ErrNoMessages) {
			return 0, err
		}
	}
	return 0, ctx.Err()
}
