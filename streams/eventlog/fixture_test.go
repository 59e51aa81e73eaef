package eventlog

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/rs/zerolog"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/streams/broker"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantDamage(t testing.TB, err error, naming string) {
	t.Helper()
	if !errors.Is(err, problem.Damaged) || !strings.Contains(err.Error(), naming) {
		t.Fatalf("got %v, want damage that says %q", err, naming)
	}
}

func openLog(t *testing.T, cfg broker.Config) Log {
	cfg.Log = zerolog.Nop()
	b, err := broker.Open(t.Context(), cfg)
	must(t, err)
	t.Cleanup(b.Close)
	return Log{b}
}

func embeddedLog(t *testing.T) Log { return openLog(t, broker.Config{Dir: t.TempDir()}) }

// externalLog is on a NATS server of the test's own, which Belfry treats as it does a cluster.
func externalLog(t *testing.T) Log {
	s, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: t.TempDir(), SyncAlways: true, NoSigs: true,
	})
	must(t, err)
	t.Cleanup(func() { s.Shutdown(); s.WaitForShutdown() })
	s.Start()
	if !s.ReadyForConnections(time.Minute) {
		t.Fatal("NATS did not start")
	}
	return openLog(t, broker.Config{URL: s.ClientURL(), TrustSync: true})
}

// author makes frames as the writer does, one for each call, from events that are given to it.
type author struct {
	t     testing.TB
	name  string
	state *ledger.State
	now   task.Instant
}

func newAuthor(t testing.TB, name string) *author {
	return &author{t: t, name: name, state: ledger.NewState(), now: task.At(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))}
}

func (a *author) frame(e *ledger.Event) *Frame {
	a.now = a.now.Add(time.Second)
	e.V, e.Time = ledger.Format, a.now
	var b Batch
	b.Reset(a.state.Seq)
	pos, _ := b.Append(e, 0)
	_, _, err := a.state.Apply(e, pos)
	must(a.t, err)
	Seal(a.state, b.Frames()[0], a.name, a.now)
	return b.Frames()[0]
}

// create makes a change frame with a new task.
func (a *author) create() *Frame {
	number := a.state.LastNumber + 1
	const text = `{"name":"t%d","schedule":{"at":"2031-01-01T00:00:00Z","timezone":"UTC"},"action":{"http":{"url":"https://example.com/a"}}}`
	spec, err := task.Read(fmt.Appendf(nil, text, number))
	must(a.t, err)
	return a.frame(&ledger.Event{
		Type: ledger.TaskCreated, Owner: account.Root, Task: new(task.NewID(number, number, 0)), Receipt: &ledger.Receipt{Key: number},
		Saved: &ledger.Saved{Number: number, Version: 1, Spec: spec}, Clock: &ledger.Clock{Next: a.now.Add(time.Hour)},
	})
}

// finish makes a run frame with an outcome of the first task.
func (a *author) finish() *Frame {
	t := a.state.Task(1)
	run := t.NewRun(task.Manual, a.now, a.now)
	run.Status, run.Attempts = task.Succeeded, []task.Attempt{{Executor: "x", Started: a.now}}
	record := &ledger.Record{Ordinal: t.Records + 1, Prev: t.Head()}
	return a.frame(&ledger.Event{Type: ledger.RunFinished, Owner: t.Owner, Task: &t.ID, Run: run, Record: record})
}

// frames makes one for each letter: c for a change, r for a run.
func (a *author) frames(kinds string) (all []*Frame) {
	for _, kind := range kinds {
		if kind == 'c' {
			all = append(all, a.create())
		} else {
			all = append(all, a.finish())
		}
	}
	return all
}

func (a *author) write(l Log, kinds string) {
	a.t.Helper()
	for _, f := range a.frames(kinds) {
		must(a.t, l.Append(a.t.Context(), f))
	}
}

func snapshotOf(t testing.TB, s *ledger.State) []byte {
	t.Helper()
	var out bytes.Buffer
	must(t, s.WriteSnapshot(&out))
	return out.Bytes()
}
