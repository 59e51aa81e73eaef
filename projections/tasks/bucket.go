// Package tasks projects the state of each task into a KV bucket, for NATS
// clients to get and watch. Belfry itself never reads tasks from there.
package tasks

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/streams/broker"
	"github.com/belfry/belfry/streams/eventlog"
)

const (
	prefix = "$KV." + broker.TasksBucket + "."
	// TaskPrefix and an id make the subject of a task's key.
	TaskPrefix = prefix + "task."
	// checkpoint is the key that holds the last frame whose effects are all in the bucket.
	checkpoint = prefix + "checkpoint"
	// markerLife is how long watchers have to see a deletion.
	markerLife   = "1h"
	batchBytes   = 1 << 20
	formatHeader = "Belfry-Format"
)

// Bucket writes the projection. Only the node that leads uses it.
type Bucket struct {
	Log eventlog.Log
	// Pace is called between batches, and may wait.
	Pace func()
}

// Checkpoint returns the last frame that the bucket reflects, or zero. A bucket
// of another format reflects none, since its values may be spelled otherwise.
func Checkpoint(ctx context.Context, b *broker.Broker) (uint64, error) {
	seq, current, err := readCheckpoint(ctx, b)
	if !current {
		return 0, err
	}
	return seq, err
}

// Witnessed returns a frame that the log is known to have reached, or zero.
func Witnessed(ctx context.Context, b *broker.Broker) (uint64, error) {
	seq, _, err := readCheckpoint(ctx, b)
	return seq, err
}

func readCheckpoint(ctx context.Context, b *broker.Broker) (seq uint64, current bool, err error) {
	stream, err := b.Ensure(ctx, broker.TasksStream)
	if err != nil {
		return 0, false, err
	}
	var m *jetstream.RawStreamMsg
	err = broker.Retry(ctx, func() error {
		m, err = stream.GetLastMsgForSubject(ctx, checkpoint)
		return err
	})
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return 0, false, nil
	} else if err != nil {
		return 0, false, fmt.Errorf("read the bucket's checkpoint: %w", err)
	}
	seq, _ = strconv.ParseUint(string(m.Data), 10, 64) // a deleted key reads as zero
	return seq, m.Header.Get(formatHeader) == strconv.Itoa(ledger.Format), nil
}

// Sync brings the bucket up to a state. However often a task has changed since
// the checkpoint, it is written once.
func (b Bucket) Sync(ctx context.Context, s *ledger.State) error {
	if _, err := b.Log.Ensure(ctx, broker.TasksStream); err != nil {
		return err
	}
	// The end is read first, so that any write since the checkpoint was read fails the fence.
	stream, err := b.Log.State(ctx, broker.TasksStream)
	if err != nil {
		return err
	}
	done, err := Checkpoint(ctx, b.Log.Broker)
	if err != nil || done >= s.Seq {
		return err
	}
	out := batch{bucket: b, last: stream.LastSeq}
	if done > 0 {
		if err = out.deletions(ctx, s, done); errors.Is(err, eventlog.ErrTrimmed) {
			done = 0
		} else if err != nil {
			return err
		}
	}
	filter := ledger.Filter{ChangedAfter: task.PosOf(done+1, 0) - 1}
	if done == 0 {
		if err := b.Clear(ctx); err != nil {
			return err
		}
	}
	for t := range s.Tasks(filter) {
		if err := out.add(ctx, &nats.Msg{Subject: TaskPrefix + t.ID.String(), Data: Value(s, t)}); err != nil {
			return err
		}
	}
	if out.total == 0 && s.ChangeSeq <= done && s.Seq-done < idleFrames && done > 0 {
		return nil
	}
	format := nats.Header{formatHeader: {strconv.Itoa(ledger.Format)}}
	if err := out.add(ctx, &nats.Msg{Subject: checkpoint, Header: format, Data: strconv.AppendUint(nil, s.Seq, 10)}); err != nil {
		return err
	}
	return out.flush(ctx)
}

// idleFrames is how far the checkpoint may trail a log in which nothing happens,
// so that watchers are not woken by every pulse.
const idleFrames = 100

// Clear empties the bucket, so that the next Sync writes it whole.
func (b Bucket) Clear(ctx context.Context) error { return b.Log.Purge(ctx, broker.TasksStream, "", 0) }

type batch struct {
	bucket      Bucket
	msgs        []*nats.Msg
	size, total int
	// last is where the bucket's stream must end. It keeps a deposed leader from writing old values.
	last uint64
}

func (o *batch) deletions(ctx context.Context, s *ledger.State, done uint64) error {
	if s.ChangeSeq <= done {
		return nil
	}
	first := true
	return o.bucket.Log.Changes(ctx, done+1, s.ChangeSeq, func(f *eventlog.Frame) error {
		if first && f.Prev > done {
			return eventlog.ErrTrimmed
		}
		first = false
		for _, kind := range [...]ledger.Type{ledger.TaskDeleted, ledger.TaskExpired} {
			err := f.Each(eventlog.WithField("type", kind), 0, func(p ledger.Placed) error {
				if p.Event.Type != kind || s.TaskByID(*p.Event.Task).Visible() {
					return nil
				}
				return o.add(ctx, marker(*p.Event.Task))
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func marker(id uuid.UUID) *nats.Msg {
	return &nats.Msg{Subject: TaskPrefix + id.String(), Header: nats.Header{"KV-Operation": {"DEL"}, jetstream.MsgTTLHeader: {markerLife}}}
}

func (o *batch) add(ctx context.Context, m *nats.Msg) error {
	o.msgs, o.size, o.total = append(o.msgs, m), o.size+len(m.Data), o.total+1
	if len(o.msgs) < broker.MaxBatch && o.size < batchBytes {
		return nil
	}
	defer o.bucket.Pace()
	return o.flush(ctx)
}

func (o *batch) flush(ctx context.Context) error {
	if len(o.msgs) == 0 {
		return nil
	}
	if o.msgs[0].Header == nil {
		o.msgs[0].Header = nats.Header{}
	}
	o.msgs[0].Header.Set(jetstream.ExpectedLastSeqHeader, strconv.FormatUint(o.last, 10))
	o.last += uint64(len(o.msgs))
	err := o.bucket.Log.PublishAll(ctx, o.msgs)
	o.msgs, o.size = o.msgs[:0], 0
	if err != nil {
		return fmt.Errorf("write the KV bucket: %w", err)
	}
	return nil
}
