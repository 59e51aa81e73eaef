package history

import (
	"bytes"
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/streams/broker"
	"github.com/belfry/belfry/streams/eventlog"
)

const (
	posHeader      = "Belfry-Pos"
	keptBatchBytes = 1 << 20
)

func keptSubject(number uint64) string { return broker.KeptPrefix + strconv.FormatUint(number, 10) }

func posOf(m *jetstream.RawStreamMsg) task.Pos {
	pos, _ := strconv.ParseUint(m.Header.Get(posHeader), 10, 64)
	return task.Pos(pos)
}

func (r *Reader) keptEvent(ctx context.Context, t *task.Task, pos task.Pos) (*ledger.Event, error) {
	if r.keptOf != t.Number {
		msgs, err := r.log.Read(ctx, broker.KeptStream, keptSubject(t.Number), 1, broker.KeptOutcomes)
		if err != nil {
			return nil, err
		}
		r.kept, r.keptOf = map[task.Pos][]byte{}, t.Number
		for _, m := range msgs {
			r.kept[posOf(m)] = m.Data
		}
	}
	if r.kept[pos] == nil {
		return nil, nil
	}
	return eventlog.Decode(pos, r.kept[pos])
}

// Keep copies, from frames that are about to be trimmed, the records that are
// among the latest of a recurring task. So a yearly task still has a history.
func Keep(ctx context.Context, log eventlog.Log, s *ledger.State, from, to uint64) error {
	var done task.Pos
	stream, err := log.Ensure(ctx, broker.KeptStream)
	if err != nil {
		return err
	}
	// A trim that was cut short has copied some already.
	if last, err := stream.GetLastMsgForSubject(ctx, broker.KeptPrefix+"*"); err == nil {
		done = posOf(last)
	} else if !errors.Is(err, jetstream.ErrMsgNotFound) {
		return err
	}
	var batch []*nats.Msg
	size := 0
	finished := []byte(eventlog.WithField("type", ledger.RunFinished))
	err = log.Scan(ctx, from, to, func(f *eventlog.Frame) error {
		for pos, line := range f.Lines() {
			if pos <= done || f.Subject != broker.RunSubject || !bytes.Contains(line, finished) {
				continue
			}
			e, err := eventlog.Decode(pos, line)
			if err != nil {
				return err
			}
			if t := s.TaskByID(*e.Task); e.Record != nil && t.Visible() && !t.Traits().Once && t.Records-e.Record.Ordinal < broker.KeptOutcomes {
				header := nats.Header{posHeader: {strconv.FormatUint(uint64(pos), 10)}}
				batch = append(batch, &nats.Msg{Subject: keptSubject(t.Number), Header: header, Data: line})
				size += len(line)
			}
			if len(batch) == broker.MaxBatch || size > keptBatchBytes {
				if err := log.PublishAll(ctx, batch); err != nil {
					return err
				}
				batch, size = nil, 0
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return log.PublishAll(ctx, batch)
}

// Forget drops the kept outcomes of tasks that have been deleted.
func Forget(ctx context.Context, log eventlog.Log, s *ledger.State) error {
	stream, err := log.JS.Stream(ctx, broker.KeptStream)
	if err != nil {
		return err
	}
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(broker.KeptPrefix+"*"))
	if err != nil {
		return err
	}
	for subject := range info.State.Subjects {
		if number, _ := strconv.ParseUint(strings.TrimPrefix(subject, broker.KeptPrefix), 10, 64); s.Task(number) == nil {
			if err := log.Purge(ctx, broker.KeptStream, subject, 0); err != nil {
				return err
			}
		}
	}
	return nil
}
