// Package eventlog stores events in JetStream as frames: it packs them, appends
// them behind a fence, reads them back, and keeps snapshots of their fold.
package eventlog

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"iter"
	"strconv"

	json "github.com/goccy/go-json"
	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/streams/broker"
)

const (
	formatHeader = "Belfry-Format"
	seqHeader    = "Belfry-Seq"
	timeHeader   = "Belfry-Time"
	epochHeader  = "Belfry-Epoch"
	writerHeader = "Belfry-Writer"
	prevHeader   = "Belfry-Prev"
	hashHeader   = "Belfry-Hash"
)

// Frame is one message of the log: events of one kind, as JSON Lines.
type Frame struct {
	// Seq is its sequence in the log, also when it is read from the audit stream.
	Seq     uint64
	Subject string
	Time    task.Instant
	Epoch   uint64
	Writer  string
	// Prev is the change frame before this one, and Hash chains it to that one.
	// Only change frames have them.
	Prev uint64
	Hash string
	Data []byte

	lines int
}

// IsChange reports whether the frame holds changes.
func (f *Frame) IsChange() bool { return f.Subject == broker.ChangeSubject }

// Chain is the frame's hash, given that of the change frame before it.
func (f *Frame) Chain(previous string) string {
	h := sha256.New()
	fmt.Fprintf(h, "%s\n%d\n", previous, f.Seq)
	h.Write(f.Data)
	return hex.EncodeToString(h.Sum(nil))
}

// Msg is the frame as a message on a subject.
func (f *Frame) Msg(subject string) *nats.Msg {
	number := func(n uint64) []string { return []string{strconv.FormatUint(n, 10)} }
	header := nats.Header{
		formatHeader: number(ledger.Format), seqHeader: number(f.Seq), timeHeader: number(uint64(f.Time)),
		epochHeader: number(f.Epoch), writerHeader: {f.Writer},
	}
	if f.IsChange() {
		header[prevHeader], header[hashHeader] = number(f.Prev), []string{f.Hash}
	}
	return &nats.Msg{Subject: subject, Header: header, Data: f.Data}
}

// FrameOf reads a message of the log or the audit stream.
func FrameOf(m *jetstream.RawStreamMsg) (*Frame, error) {
	number := func(name string) uint64 {
		n, _ := strconv.ParseUint(m.Header.Get(name), 10, 64)
		return n
	}
	f := &Frame{
		Seq: number(seqHeader), Subject: m.Subject, Time: task.Instant(number(timeHeader)), Epoch: number(epochHeader),
		Writer: m.Header.Get(writerHeader), Prev: number(prevHeader), Hash: m.Header.Get(hashHeader), Data: m.Data,
	}
	switch format := number(formatHeader); {
	case format > ledger.Format:
		return nil, fmt.Errorf("message %d has format %d: %w", m.Sequence, format, ledger.ErrNewerFormat)
	case format != 0 && m.Subject == broker.AuditSubject:
		f.Subject = broker.ChangeSubject
	case format == 0 || f.Seq != m.Sequence:
		return nil, Damage("message %d, on %s, was not written there by Belfry", m.Sequence, m.Subject)
	}
	return f, nil
}

// Lines yields each event's place and text.
func (f *Frame) Lines() iter.Seq2[task.Pos, []byte] {
	return func(yield func(task.Pos, []byte) bool) {
		pos := task.PosOf(f.Seq, 0)
		for line := range bytes.Lines(f.Data) {
			if !yield(pos, line) {
				return
			}
			pos++
		}
	}
}

// Prefilter is text that a line must hold to be worth decoding; the empty one
// passes all. Other lines can hold it too, so callers still judge the decoded event.
type Prefilter string

// WithField passes the lines that have a field with a value, at any depth and in any position.
func WithField[T ~string | ~int32 | uuid.UUID](name string, value T) Prefilter {
	text, _ := json.MarshalWithOption(value, json.DisableHTMLEscape()) // these types always encode
	return Prefilter(`"` + name + `":` + string(text))
}

// WithPrefix is WithField for the start of a string.
func WithPrefix(name, prefix string) Prefilter {
	whole := WithField(name, prefix)
	return whole[:len(whole)-len(`"`)]
}

// Each decodes, one by one, the events beyond a place that pass a prefilter.
func (f *Frame) Each(filter Prefilter, after task.Pos, visit func(ledger.Placed) error) error {
	needle := []byte(filter)
	if !bytes.Contains(f.Data, needle) {
		return nil
	}
	for pos, line := range f.Lines() {
		if pos <= after || !bytes.Contains(line, needle) {
			continue
		}
		e, err := Decode(pos, line)
		if err == nil {
			err = visit(ledger.Placed{Pos: pos, Event: e})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Events decodes the events that pass a prefilter.
func (f *Frame) Events(filter Prefilter) (events []ledger.Placed, err error) {
	err = f.Each(filter, 0, func(p ledger.Placed) error {
		events = append(events, p)
		return nil
	})
	return events, err
}

// Decode reads one line.
func Decode(pos task.Pos, line []byte) (*ledger.Event, error) {
	e := new(ledger.Event)
	err := json.Unmarshal(line, e)
	if err == nil && e.Saved != nil && e.Saved.Spec == (task.Definition{}) {
		err = errors.New("its task has no definition")
	}
	if err != nil {
		return nil, Damage("line %d of message %d cannot be read (%v)", pos.Line()+1, pos.Seq(), err)
	}
	return e, nil
}

// Damage is the error for a log that is not as it was written.
func Damage(format string, args ...any) error {
	return problem.New(problem.Damaged, "the log is damaged: "+format, args...).
		Try("keep a copy of the data, then restore a backup into an empty folder with `belfry restore FILE --data-dir DIR`")
}
