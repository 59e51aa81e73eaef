package eventlog

import (
	"bytes"
	"testing"

	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/streams/broker"
)

// FuzzFrame holds that any bytes are either reported as damage, or are events
// that can be written again and give a state that a snapshot can hold.
func FuzzFrame(f *testing.F) {
	a := newAuthor(f, "a")
	a.frames("cr")
	before := a.state.Fork()
	for _, frame := range a.frames("rc") {
		f.Add(frame.Data)
	}
	f.Add([]byte(`{"v":3,"type":"run.writer_started","time":9,"outage":{"from":1,"to":9}}` + "\n" +
		`{"v":3,"type":"queue.saved","time":9,"queue":{"name":"q","rate":0.5}}` + "\n"))
	f.Add([]byte(`{"v":3,"type":"calendar.saved","time":9,"calendar":{"name":"c","spec":{"dates":["2030-12-25"]}}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		s := before.Fork()
		frame := &Frame{Seq: s.Seq + 1, Subject: broker.RunSubject, Data: data}
		events, err := frame.Events("")
		for _, p := range events {
			line := lineOf(p.Event)
			again, err := Decode(p.Pos, line)
			must(t, err)
			if rewritten := lineOf(again); !bytes.Equal(line, rewritten) {
				t.Fatalf("%s came back as %s", line, rewritten)
			}
		}
		if err == nil {
			err = Fold(s, frame, events)
		}
		if err != nil {
			wantDamage(t, err, "message 3")
			return
		}
		_, err = ledger.ReadSnapshot(bytes.NewReader(snapshotOf(t, s)))
		must(t, err)
	})
}

func lineOf(e *ledger.Event) []byte {
	var b Batch
	b.Reset(0)
	b.Append(e, 0)
	return b.Frames()[0].Data
}

// FuzzSnapshot holds that any bytes are either refused, or are a state that the next snapshot keeps.
func FuzzSnapshot(f *testing.F) {
	a := newAuthor(f, "a")
	f.Add(snapshotOf(f, a.state))
	a.frames("crc")
	a.frame(&ledger.Event{Type: ledger.QueueSaved, Queue: &ledger.Queue{Name: "q", Rate: 0.5}})
	f.Add(snapshotOf(f, a.state))
	for _, field := range []string{`"queue":`, "\x06Change", "\x06Number"} {
		f.Add(bytes.Replace(snapshotOf(f, a.state), []byte(field), []byte(field[:2]+"x"+field[3:]), 1))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := ledger.ReadSnapshot(bytes.NewReader(data))
		if err != nil {
			return
		}
		again, err := ledger.ReadSnapshot(bytes.NewReader(snapshotOf(t, s)))
		must(t, err)
		if again.Seq != s.Seq || again.ChangeHash != s.ChangeHash || again.All != s.All {
			t.Fatalf("%+v came back as %+v", s.Facts, again.Facts)
		}
	})
}
