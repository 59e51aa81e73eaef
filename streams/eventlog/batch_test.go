package eventlog

import (
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/streams/broker"
)

func TestEventsLieWhereAppendSaidAndKeepTheirOrder(t *testing.T) {
	types := rapid.SampledFrom([]ledger.Type{ledger.TaskPaused, ledger.RunDue, ledger.RunDue, ledger.RunStarted, ledger.RunFinished})
	sizes := rapid.SampledFrom([]int{0, 0, 0, 0, 0, 0, 0, frameBytes / 3, frameBytes + 1})
	var b Batch // one for all passes, as in the writer, so that its buffers are reused
	rapid.Check(t, func(t *rapid.T) {
		after := rapid.Uint64Range(0, 9).Draw(t, "after")
		b.Reset(after)
		want := map[task.Pos]*ledger.Event{}
		var ofTask [3]task.Pos
		var lastChange, furthest task.Pos
		for i := range rapid.IntRange(0, 30).Draw(t, "events") {
			e := &ledger.Event{Type: types.Draw(t, "type"), Notice: strconv.Itoa(i), Body: strings.Repeat("x", sizes.Draw(t, "size"))}
			e.Route = task.Route{Class: task.Requests, Queue: rapid.SampledFrom([]string{"a", "b.c"}).Draw(t, "queue")}
			latest := &ofTask[rapid.IntRange(0, len(ofTask)-1).Draw(t, "task")]
			pos, _ := b.Append(e, *latest)
			if rapid.IntRange(0, 4).Draw(t, "undo") == 0 {
				b.Undo()
				continue
			}
			if pos <= *latest || pos <= lastChange || e.Type.IsChange() && pos <= furthest || want[pos] != nil {
				t.Fatalf("%s lies at %d; its task was at %d, the last change at %d, the end at %d", e.Type, pos, *latest, lastChange, furthest)
			}
			want[pos], *latest, furthest = e, pos, max(furthest, pos)
			if e.Type.IsChange() {
				lastChange = pos
			}
		}
		for i, f := range b.Frames() {
			events, err := f.Events("")
			if err != nil || f.Seq != after+uint64(i)+1 || len(events) == 0 || len(events) > 1 && len(f.Data) > frameBytes {
				t.Fatalf("frame %d has the sequence %d, and %d events in %d bytes: %v", i, f.Seq, len(events), len(f.Data), err)
			}
			for _, p := range events {
				e := want[p.Pos]
				if e == nil || e.Notice != p.Event.Notice || e.Body != p.Event.Body || f.Subject != subjectOf(e) {
					t.Fatalf("event %s is at %d on %s, where it was not put", p.Event.Notice, p.Pos, f.Subject)
				}
				delete(want, p.Pos)
			}
		}
		if len(want) > 0 {
			t.Fatalf("%d events are in no frame", len(want))
		}
	})
}

func subjectOf(e *ledger.Event) string {
	switch {
	case e.Type == ledger.RunDue:
		return broker.DueSubject(e.Route)
	case e.Type.IsChange():
		return broker.ChangeSubject
	}
	return broker.RunSubject
}

func TestAFullFrameIsFollowedByAnother(t *testing.T) {
	for kind, most := range map[ledger.Type]int{ledger.RunDue: MaxOffers, ledger.RunStarted: task.FrameLines} {
		var b Batch
		b.Reset(7)
		for i := range most + 1 {
			pos, _ := b.Append(&ledger.Event{Type: kind, Route: task.Route{Queue: "q", Class: task.Jars}}, 0)
			if want := task.PosOf(8+uint64(i/most), i%most); pos != want {
				t.Fatalf("%s number %d lies at %d, want %d", kind, i, pos, want)
			}
		}
	}
}
