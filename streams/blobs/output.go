package blobs

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/belfry/belfry/domain/protocol"
	"github.com/belfry/belfry/streams/broker"
)

const (
	// KeptOutput is how much of the start, and of the end, of an attempt's output is kept.
	KeptOutput = 5 << 20

	chunkSize    = 256 << 10
	flushGap     = 100 * time.Millisecond
	publishTime  = 15 * time.Second
	replicaWaits = 10
	offsetHeader = "Belfry-Offset"
)

// tierEnds sorts chunks by how deep in their output they lie. The tier is the
// last token of a chunk's subject, so retention can take the largest outputs
// first, with one purge.
var tierEnds = [...]int64{16 << 10, 256 << 10, 2 << 20}

// OutputTiers is the number of tiers.
const OutputTiers = len(tierEnds) + 1

// TierSubject matches every chunk of a tier.
func TierSubject(tier int) string { return broker.OutputPrefix + "*.*." + strconv.Itoa(tier) }

func outputSubject(t protocol.Ticket) string {
	return broker.OutputPrefix + t.Run.String() + "." + strconv.Itoa(t.Attempt) + "."
}

// Output takes an attempt's output. The start is stored as it comes; the end is
// kept in a ring and stored by Close. Writing never fails: a job is not broken
// because its output cannot be kept, and readers are shown the gap.
type Output struct {
	store   Store
	subject string
	room    func() bool

	mu      sync.Mutex
	size    int64
	stored  int64 // where pending starts
	pending []byte
	timer   *time.Timer
	tail    []byte // byte n of the output, past the start, is at (n - KeptOutput) % KeptOutput
	err     error
}

// NewOutput starts an attempt's output. Nothing is stored while room is false.
func (s Store) NewOutput(t protocol.Ticket, room func() bool) *Output {
	return &Output{store: s, subject: outputSubject(t), room: room}
}

func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	head := p[:max(0, min(int64(len(p)), KeptOutput-o.size))]
	o.pending, o.size = append(o.pending, head...), o.size+int64(len(head))
	for rest := p[len(head):]; len(rest) > 0; {
		if o.tail == nil {
			o.tail = make([]byte, KeptOutput)
		}
		n := copy(o.tail[o.size%KeptOutput:], rest)
		rest, o.size = rest[n:], o.size+int64(n)
	}
	if len(o.pending) >= chunkSize {
		o.flush()
	} else if len(o.pending) > 0 && o.timer == nil {
		o.timer = time.AfterFunc(flushGap, func() {
			o.mu.Lock()
			defer o.mu.Unlock()
			o.timer = nil
			o.flush()
		})
	}
	return len(p), nil
}

func (o *Output) flush() {
	o.publish(o.stored, o.pending)
	o.stored, o.pending = o.stored+int64(len(o.pending)), o.pending[:0]
}

func (o *Output) publish(offset int64, data []byte) {
	for len(data) > 0 && o.err == nil && o.room() {
		tier, n := 0, min(int64(len(data)), chunkSize)
		for tier < len(tierEnds) && offset >= tierEnds[tier] {
			tier++
		}
		if tier < len(tierEnds) {
			n = min(n, tierEnds[tier]-offset)
		}
		msg := &nats.Msg{
			Subject: o.subject + strconv.Itoa(tier), Data: data[:n], Header: nats.Header{offsetHeader: {strconv.FormatInt(offset, 10)}},
		}
		ctx, cancel := context.WithTimeout(context.Background(), publishTime)
		o.err = broker.Retry(ctx, func() error { // readers pass over a chunk that was stored twice
			ctx, cancel := context.WithTimeout(ctx, broker.RequestTimeout)
			defer cancel()
			_, err := o.store.JS.PublishMsg(ctx, msg)
			return err
		})
		cancel()
		offset, data = offset+n, data[n:]
	}
}

// Close stores what is left, and returns the size of the whole output.
func (o *Output) Close() (size int64, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.timer != nil {
		o.timer.Stop()
	}
	o.flush()
	if o.tail != nil {
		seam := o.size % KeptOutput
		if o.size >= 2*KeptOutput {
			o.publish(o.size-KeptOutput, o.tail[seam:])
		}
		o.publish(o.size-seam, o.tail[:seam])
	}
	return o.size, o.err
}

// OutputReader reads an attempt's output, a part at a time.
type OutputReader struct {
	store   Store
	subject string
	seq     uint64
	offset  int64
}

// ReadOutput starts at the beginning of an attempt's output.
func (s Store) ReadOutput(t protocol.Ticket) *OutputReader {
	return &OutputReader{store: s, subject: outputSubject(t) + "*"}
}

// CopyTo writes what has been stored since the last call. A line stands in for
// each part that was not kept. size is the whole output's, or zero while it is unknown.
func (r *OutputReader) CopyTo(ctx context.Context, w io.Writer, size int64) error {
	for waits := 0; size == 0 || r.offset < size; {
		chunks, err := r.store.Read(ctx, broker.OutputStream, r.subject, r.seq+1, 64)
		if err != nil {
			return fmt.Errorf("read output: %w", err)
		}
		if len(chunks) == 0 {
			// On a cluster the replica that answered may be a moment behind.
			waits++
			if size == 0 || r.store.Embedded() || waits > replicaWaits {
				break
			}
			time.Sleep(flushGap)
		}
		for _, chunk := range chunks {
			offset, _ := strconv.ParseInt(chunk.Header.Get(offsetHeader), 10, 64)
			r.seq = chunk.Sequence
			if offset < r.offset {
				continue
			}
			if err := r.skipTo(w, offset); err != nil {
				return err
			}
			if _, err := w.Write(chunk.Data); err != nil {
				return err
			}
			r.offset += int64(len(chunk.Data))
		}
	}
	return r.skipTo(w, size)
}

func (r *OutputReader) skipTo(w io.Writer, offset int64) (err error) {
	if offset > r.offset {
		_, err = fmt.Fprintf(w, "\n[belfry: %d bytes of output are not kept]\n", offset-r.offset)
		r.offset = offset
	}
	return err
}
