package eventlog

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/belfry/belfry/streams/broker"
)

// lossy lets the first publish time out, before or after it has reached NATS.
type lossy struct {
	jetstream.JetStream
	arrives, failed bool
	// meanwhile runs before the sender hears of the timeout.
	meanwhile func()
}

func (js *lossy) PublishMsg(ctx context.Context, m *nats.Msg, options ...jetstream.PublishOpt) (*jetstream.PubAck, error) {
	if js.failed {
		return js.JetStream.PublishMsg(ctx, m, options...)
	}
	js.failed = true
	if js.arrives {
		_, _ = js.JetStream.PublishMsg(ctx, m, options...) // this is the answer that is lost
	}
	js.meanwhile()
	return nil, context.DeadlineExceeded
}

func (js *lossy) before(l Log) Log {
	b := *l.Broker
	js.JetStream, b.JS = l.JS, js
	return Log{&b}
}

func TestAppendStoresAFrameOnceOrIsFenced(t *testing.T) {
	t.Parallel()
	for where, open := range map[string]func(*testing.T) Log{"embedded": embeddedLog, "external": externalLog} {
		t.Run(where, func(t *testing.T) {
			t.Parallel()
			l, a := open(t), newAuthor(t, "a")
			for _, c := range []struct {
				name    string
				arrives bool
				// rival is how many frames another writer adds meanwhile.
				rival int
				want  error
			}{
				{"the frame is lost", false, 0, nil},
				{"the ack is lost", true, 0, nil},
				{"the frame is lost, and a rival writes the same events", false, 1, ErrFenced},
				{"the frame is lost, and a rival writes on", false, 3, ErrFenced},
				{"the ack is lost, and a rival writes after it", true, 2, nil},
			} {
				rival := &author{t: t, name: "rival", state: a.state.Fork(), now: a.now}
				f := a.create()
				if c.arrives {
					rival.state, rival.now = a.state.Fork(), a.now
				}
				faulty := &lossy{arrives: c.arrives, meanwhile: func() { rival.write(l, "ccc"[:c.rival]) }}
				if err := faulty.before(l).Append(t.Context(), f); !errors.Is(err, c.want) {
					t.Fatalf("%s: got %v, want %v", c.name, err, c.want)
				}
				if c.rival > 0 {
					a.state, a.now = rival.state, rival.now
				}
				stored, err := l.Get(t.Context(), f.Seq)
				must(t, err)
				if (stored.Writer == "a") != (c.want == nil) {
					t.Fatalf("%s: the log has %s's frame", c.name, stored.Writer)
				}
				wantState(t, l, a)
			}
		})
	}
}

func TestADeposedWriterIsFencedEvenAfterATrim(t *testing.T) {
	t.Parallel()
	l, deposed := embeddedLog(t), newAuthor(t, "deposed")
	newAuthor(t, "leader").write(l, "crr")
	f := deposed.create()
	for _, trim := range []uint64{1, 3} {
		must(t, l.Purge(t.Context(), broker.LogStream, "", trim))
		if err := l.Append(t.Context(), f); !errors.Is(err, ErrFenced) {
			t.Errorf("with the log starting at %d: got %v", trim, err)
		}
	}
}

func TestChangesOutliveEveryTrim(t *testing.T) {
	t.Parallel()
	l, a := embeddedLog(t), newAuthor(t, "a")
	start := a.now
	a.write(l, "crrccrrrcr")
	changes := []uint64{1, 4, 5, 9}
	for first := uint64(1); first <= 11; first++ {
		for _, seq := range changes {
			if seq < first {
				must(t, l.Archive(t.Context(), seq)) // most have been copied already
			}
		}
		must(t, l.Purge(t.Context(), broker.LogStream, "", first))
		for seq := uint64(1); seq <= 10; seq++ {
			var got []uint64
			must(t, l.Changes(t.Context(), seq, 9, func(f *Frame) error { got = append(got, f.Seq); return nil }))
			from, isChange := slices.BinarySearch(changes, seq)
			if !slices.Equal(got, changes[from:]) {
				t.Fatalf("log from %d: the changes from %d are %v", first, seq, got)
			}
			if _, err := l.Get(t.Context(), seq); errors.Is(err, ErrTrimmed) != (seq < first) {
				t.Fatalf("log from %d: reading %d gave %v", first, seq, err)
			}
			if f, err := l.Change(t.Context(), seq); isChange && (err != nil || f.Seq != seq) {
				t.Fatalf("log from %d: change %d is %+v, %v", first, seq, f, err)
			}
			want := max(seq, first)
			if from < len(changes) {
				want = min(want, changes[from])
			}
			if got, err := l.FirstSince(t.Context(), start.Add(time.Duration(seq)*time.Second)); err != nil || got != want {
				t.Fatalf("log from %d: the first frame since second %d is %d, want %d, %v", first, seq, got, want, err)
			}
		}
	}
	if logSeq, count, err := l.Archived(t.Context()); logSeq != 9 || count != 4 || err != nil {
		t.Errorf("the audit stream has %d frames up to %d, %v", count, logSeq, err)
	}
}

func TestArchiveRefusesToSkipAChange(t *testing.T) {
	t.Parallel()
	l := embeddedLog(t)
	newAuthor(t, "a").write(l, "ccc")
	must(t, l.Archive(t.Context(), 1))
	must(t, l.Purge(t.Context(), broker.LogStream, "", 3))
	wantDamage(t, l.Archive(t.Context(), 3), "message 2")
}
