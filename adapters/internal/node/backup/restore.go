package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/streams/broker"
	"github.com/belfry/belfry/streams/eventlog"
)

const batchBytes = 4 << 20

// Restore fills empty streams from a backup, and ends the log with the event
// that holds back all runs. If it is interrupted, no server starts on the
// streams and it can be repeated.
func Restore(ctx context.Context, file io.Reader, log eventlog.Log, origin ledger.Origin, now time.Time) error {
	r, err := open(file)
	if err != nil {
		return err
	}
	if err := log.BeginRestore(ctx, r.FirstSeq); err != nil {
		return err
	}
	if err := r.copyTo(ctx, log.Broker); err != nil {
		return err
	}
	snapshots, err := log.Snapshots(ctx)
	if err != nil || len(snapshots) != 1 {
		return errors.Join(err, errors.New("the backup's snapshot was not stored"))
	}
	s, err := log.ReadSnapshot(ctx, snapshots[0])
	if err != nil {
		return err
	}
	outage := &ledger.Outage{From: s.Alive, To: task.At(now)}
	if s.Restored {
		outage.From = s.RestoredFrom // it was taken while an earlier restore was still held
	}
	var batch eventlog.Batch
	batch.Reset(s.Seq)
	batch.Append(&ledger.Event{V: ledger.Format, Type: ledger.LogRestored, Time: outage.To, Origin: origin, Outage: outage}, 0)
	f := batch.Frames()[0]
	eventlog.Seal(s, f, "restore", outage.To)
	if err := log.Append(ctx, f); err != nil { // the fence also proves that the log has the right length
		return fmt.Errorf("end the restored log: %w", err)
	}
	return log.EndRestore(ctx)
}

func (r *reader) copyTo(ctx context.Context, b *broker.Broker) error {
	var batch []*nats.Msg
	for stream, size := "", 0; ; {
		rec, err := r.next()
		if err == nil && (rec.Stream != stream || len(batch) == broker.MaxBatch || size > batchBytes) {
			err = b.PublishAll(ctx, batch)
			stream, batch, size = rec.Stream, nil, 0
		}
		switch {
		case err != nil || rec.End:
			return err
		case rec.Bucket != "":
			if err := b.PutObject(ctx, rec.Bucket, rec.Name, &object{r, rec.Data, len(rec.Data) == 0}); err != nil {
				return fmt.Errorf("store %s: %w", rec.Name, err)
			}
		default:
			batch, size = append(batch, &nats.Msg{Subject: rec.Name, Header: rec.Header, Data: rec.Data}), size+len(rec.Data)
		}
	}
}

// object joins an object's pieces.
type object struct {
	from  *reader
	piece []byte
	ended bool
}

func (o *object) Read(into []byte) (n int, err error) {
	for n < len(into) && !o.ended {
		copied := copy(into[n:], o.piece)
		n, o.piece = n+copied, o.piece[copied:]
		if len(o.piece) == 0 {
			rec, err := o.from.next()
			if err != nil {
				return n, err
			}
			o.piece, o.ended = rec.Data, len(rec.Data) == 0
		}
	}
	if n == 0 && o.ended {
		return 0, io.EOF
	}
	return n, nil
}
