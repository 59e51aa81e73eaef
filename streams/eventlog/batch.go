package eventlog

import (
	"bytes"
	"fmt"

	json "github.com/goccy/go-json"

	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/streams/broker"
)

const (
	// frameBytes leaves room under the 1 MiB that NATS allows by default.
	frameBytes = 512 << 10
	// MaxOffers bounds a due frame, which one executor takes whole.
	MaxOffers = 256
)

// Batch packs the events of one pass of the writer into the frames that will
// follow a sequence. It is a ledger.Journal.
type Batch struct {
	after  uint64
	frames []*Frame
	// open holds, by subject, the frames that may still take events.
	open map[string]*Frame
	// last is the frame that took the latest event, which line still holds.
	last *Frame

	line    bytes.Buffer
	encoder *json.Encoder
	spare   [][]byte
	route   task.Route
	subject string // of route
}

// Reset empties the batch, to follow a sequence. The frames' data is reused.
func (b *Batch) Reset(after uint64) {
	if b.encoder == nil {
		b.encoder, b.open = json.NewEncoder(&b.line), map[string]*Frame{}
		b.encoder.SetEscapeHTML(false)
	}
	for _, f := range b.frames {
		if len(b.spare) < 8 {
			b.spare = append(b.spare, f.Data[:0])
		}
	}
	clear(b.open)
	b.after, b.frames = after, nil
}

// Frames returns the frames in order.
func (b *Batch) Frames() []*Frame { return b.frames }

// Append adds an event. Changes keep their order with every other event. Run
// events of different tasks do not depend on each other, so they may join an
// earlier frame of their subject, which keeps frames few.
func (b *Batch) Append(e *ledger.Event, after task.Pos) (pos task.Pos, size int) {
	b.line.Reset()
	if err := b.encoder.Encode(e); err != nil {
		panic(fmt.Sprintf("an event cannot be encoded: %v", err))
	}
	subject, most := broker.RunSubject, task.FrameLines
	switch {
	case e.Type == ledger.RunDue:
		if e.Route != b.route {
			b.route, b.subject = e.Route, broker.DueSubject(e.Route)
		}
		subject, most = b.subject, MaxOffers
	case e.Type.IsChange():
		subject = broker.ChangeSubject
	}
	f := b.open[subject]
	if f == nil || f.Seq < after.Seq() || f.lines == most || len(f.Data)+b.line.Len() > frameBytes {
		f = b.Start(subject)
	}
	f.Data = append(f.Data, b.line.Bytes()...)
	f.lines++
	b.last = f
	return task.PosOf(f.Seq, f.lines-1), b.line.Len()
}

// Undo takes back the latest Append.
func (b *Batch) Undo() {
	f := b.last
	f.Data = f.Data[:len(f.Data)-b.line.Len()]
	f.lines--
	if f.lines == 0 && f == b.frames[len(b.frames)-1] {
		b.frames = b.frames[:len(b.frames)-1]
		delete(b.open, f.Subject)
	}
}

// Start opens a frame. One that stays empty only shows that the writer lives.
func (b *Batch) Start(subject string) *Frame {
	f := &Frame{Seq: b.after + uint64(len(b.frames)) + 1, Subject: subject}
	if n := len(b.spare); n > 0 {
		f.Data, b.spare = b.spare[n-1], b.spare[:n-1]
	}
	if f.IsChange() {
		clear(b.open)
	} else {
		delete(b.open, broker.ChangeSubject)
	}
	b.frames, b.open[subject] = append(b.frames, f), f
	return f
}
