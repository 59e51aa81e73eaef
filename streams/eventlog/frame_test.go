package eventlog

import (
	"bytes"
	"errors"
	"reflect"
	"strconv"
	"testing"

	json "github.com/goccy/go-json"
	"github.com/nats-io/nats.go/jetstream"
	"pgregory.net/rapid"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/streams/broker"
)

func TestOnlyOurOwnMessagesAreFrames(t *testing.T) {
	f := newAuthor(t, "a").frames("crc")[2]
	f.lines = 0
	stored := func(subject string, seq uint64) *jetstream.RawStreamMsg {
		return &jetstream.RawStreamMsg{Subject: subject, Sequence: seq, Header: f.Msg(subject).Header, Data: f.Data}
	}
	for _, m := range []*jetstream.RawStreamMsg{stored(f.Subject, 3), stored(broker.AuditSubject, 2)} {
		if got, err := FrameOf(m); err != nil || !reflect.DeepEqual(got, f) {
			t.Errorf("on %s it came back as %+v, %v", m.Subject, got, err)
		}
	}
	_, err := FrameOf(stored(f.Subject, 4))
	wantDamage(t, err, "message 4")
	_, err = FrameOf(&jetstream.RawStreamMsg{Subject: broker.AuditSubject, Sequence: 5, Data: f.Data})
	wantDamage(t, err, "message 5")
	newer := stored(f.Subject, 3)
	newer.Header.Set(formatHeader, strconv.Itoa(ledger.Format+1))
	if _, err := FrameOf(newer); !errors.Is(err, ledger.ErrNewerFormat) {
		t.Errorf("a newer format gave %v", err)
	}
}

func TestPrefiltersPassTheirEventsInAnyFieldOrder(t *testing.T) {
	awkward := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{`a"b`, `a\b`, "<&>", "a\u2028b", "\x7f\b\f"}))
	rapid.Check(t, func(t *rapid.T) {
		e := &ledger.Event{Type: ledger.TaskPaused, Owner: account.ID(rapid.Int32Range(1, 99).Draw(t, "owner")), Task: new(task.NewID(1, 2, 3))}
		e.Actor = "x" + awkward.Draw(t, "actor")
		var b Batch
		b.Reset(0)
		b.Append(&ledger.Event{Type: ledger.QueueSaved}, 0)
		pos, size := b.Append(e, 0)
		f := b.Frames()[0]
		other, line := f.Data[:len(f.Data)-size], f.Data[len(f.Data)-size:]
		var values map[string]json.RawMessage
		if err := json.Unmarshal(line, &values); err != nil {
			t.Fatal(err)
		}
		var fields [][]byte
		for _, name := range rapid.Permutation([]string{"v", "type", "time", "actor", "owner", "task"}).Draw(t, "order") {
			fields = append(fields, []byte(`"`+name+`":`+string(values[name])))
		}
		f.Data = []byte(string(other) + "{" + string(bytes.Join(fields, []byte(","))) + "}\n")
		for _, filter := range []Prefilter{
			WithField("actor", e.Actor), WithField("owner", e.Owner), WithField("task", *e.Task),
			WithField("type", e.Type), WithPrefix("type", "task"),
		} {
			if got, err := f.Events(filter); err != nil || len(got) != 1 || got[0].Pos != pos {
				t.Fatalf("%s passes %d events of %s, %v", filter, len(got), f.Data, err)
			}
		}
	})
}
