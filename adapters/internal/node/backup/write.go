package backup

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/streams/blobs"
	"github.com/belfry/belfry/streams/broker"
	"github.com/belfry/belfry/streams/eventlog"
)

// Write backs up a state and all that it refers to. Trimming must be paused
// from before the state was taken. A failure is also written into the file,
// where the reader finds it.
func Write(ctx context.Context, file io.Writer, log eventlog.Log, s *ledger.State, keyFingerprint string) error {
	stream, err := log.State(ctx, broker.LogStream)
	if err != nil {
		return err
	}
	summary := Summary{
		Format: ledger.Format, Taken: s.Alive.Time(), FirstSeq: max(stream.FirstSeq, 1), Seq: s.Seq,
		HeadHash: s.ChangeHash, KeyFingerprint: keyFingerprint,
		Tasks: s.All.Total(),
	}
	for range s.Secrets(0) {
		summary.Secrets++
	}
	if _, err := io.WriteString(file, magic); err != nil {
		return err
	}
	packed, err := zstd.NewWriter(file, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	if err != nil {
		return err
	}
	w := writer{gob.NewEncoder(packed), log}
	end := record{End: true}
	if err = w.Encode(summary); err == nil {
		err = w.contents(ctx, s, summary.FirstSeq)
	}
	if err != nil {
		end.Failure = err.Error()
	}
	return errors.Join(err, w.Encode(end), packed.Close())
}

type writer struct {
	*gob.Encoder
	log eventlog.Log
}

// contents leaves out the KV bucket, which comes back by itself.
func (w writer) contents(ctx context.Context, s *ledger.State, first uint64) error {
	err := w.object(broker.SnapshotBucket, eventlog.Snapshot{Seq: s.Seq, Bytes: s.Bytes}.String(), func(to io.Writer) error {
		return eventlog.Pack(to, s)
	})
	if err != nil {
		return err
	}
	copied := map[string]bool{}
	for j := range s.Jars(0) {
		for _, v := range j.Versions {
			if copied[v.Digest] {
				continue
			}
			copied[v.Digest] = true
			if err := w.object(broker.JarsBucket, v.Digest,
				func(to io.Writer) error { return blobs.Store{Broker: w.log.Broker}.FetchJar(ctx, v.Digest, to) }); err != nil {
				return fmt.Errorf("read the jar %s: %w", j.Name, err)
			}
		}
	}
	for _, stream := range []string{broker.KeptStream, broker.OutputStream} {
		for m, err := range w.log.Messages(ctx, stream) {
			if err == nil {
				maps.DeleteFunc(m.Header, func(name string, _ []string) bool { return strings.HasPrefix(name, "Nats-") })
				err = w.Encode(record{Stream: stream, Name: m.Subject, Header: m.Header, Data: m.Data})
			}
			if err != nil {
				return err
			}
		}
	}
	frame := func(stream, subject string, f *eventlog.Frame) error {
		return w.Encode(record{Stream: stream, Name: subject, Header: f.Msg(subject).Header, Data: f.Data})
	}
	if err := w.log.ScanArchive(ctx, s.ChangeSeq,
		func(f *eventlog.Frame) error { return frame(broker.AuditStream, broker.AuditSubject, f) }); err != nil {
		return err
	}
	return w.log.Scan(ctx, first, s.Seq, func(f *eventlog.Frame) error { return frame(broker.LogStream, f.Subject, f) })
}

func (w writer) object(bucket, name string, fill func(io.Writer) error) error {
	if err := fill(pieces{w, record{Bucket: bucket, Name: name}}); err != nil {
		return err
	}
	return w.Encode(record{Bucket: bucket, Name: name})
}

type pieces struct {
	to writer
	record
}

func (p pieces) Write(data []byte) (int, error) {
	p.Data = data
	if len(data) == 0 {
		return 0, nil
	}
	return len(data), p.to.Encode(p.record)
}
