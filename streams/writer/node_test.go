package writer

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/clock"
	"github.com/belfry/belfry/domain/dispatch"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/projections/occurrences"
	"github.com/belfry/belfry/streams/broker"
	"github.com/belfry/belfry/streams/eventlog"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for began := time.Now(); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func startNATS(t *testing.T) (url string) {
	s, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: t.TempDir(), SyncAlways: true, NoSigs: true,
	})
	must(t, err)
	t.Cleanup(func() { s.Shutdown(); s.WaitForShutdown() })
	s.Start()
	if !s.ReadyForConnections(time.Minute) {
		t.Fatal("NATS did not start")
	}
	return s.ClientURL()
}

// fault takes the place of publishing a change frame, which send would do.
type fault func(js *faultyJS, m *nats.Msg, send func() error) error

type faultyJS struct {
	jetstream.JetStream
	// next happens once. So does a failure to look at a stream, with lookFails.
	next      atomic.Pointer[fault]
	lookFails atomic.Bool
}

func (js *faultyJS) PublishMsg(ctx context.Context, m *nats.Msg, options ...jetstream.PublishOpt) (ack *jetstream.PubAck, err error) {
	send := func() (err error) {
		ack, err = js.JetStream.PublishMsg(context.WithoutCancel(ctx), m, options...)
		return err
	}
	if m.Subject == broker.ChangeSubject && js.next.Load() != nil {
		err = (*js.next.Swap(nil))(js, m, send)
	} else {
		err = send()
	}
	return ack, err
}

func (js *faultyJS) Stream(ctx context.Context, name string) (jetstream.Stream, error) {
	if js.lookFails.Swap(false) {
		return nil, errors.New("injected")
	}
	return js.JetStream.Stream(ctx, name)
}

// outcomeUnknown fails the append, and then the look at the log that would tell what came of it.
func outcomeUnknown(stored bool) fault {
	return func(js *faultyJS, _ *nats.Msg, send func() error) (err error) {
		if stored {
			err = send()
		}
		js.lookFails.Store(true)
		return cmp.Or[error](err, &jetstream.APIError{Code: 500})
	}
}

// overtaken puts another writer's frame in the place of this one.
func overtaken(js *faultyJS, m *nats.Msg, send func() error) error {
	rival := &nats.Msg{Subject: broker.RunSubject, Header: nats.Header{"Belfry-Writer": {"rival"}}}
	for _, name := range []string{"Belfry-Format", "Belfry-Seq", "Belfry-Time"} {
		rival.Header[name] = m.Header[name]
	}
	_, err := js.JetStream.PublishMsg(context.Background(), rival)
	return cmp.Or(err, send())
}

type testNode struct {
	*Node
	t    *testing.T
	js   *faultyJS
	stop func()
}

func startNode(t *testing.T, url string) *testNode {
	b, err := broker.Open(t.Context(), broker.Config{URL: url, TrustSync: true, Log: zerolog.Nop()})
	must(t, err)
	t.Cleanup(b.Close)
	js, began := &faultyJS{JetStream: b.JS}, time.Now()
	b.JS = js
	n, err := Open(t.Context(), Config{
		Log: eventlog.Log{Broker: b}, Logger: zerolog.Nop(), Follows: true,
		Clock: clock.New(time.Now, func() time.Duration { return time.Since(began) }, func(string) {}),
		Room:  func() bool { return true }, Decided: func(*ledger.Event) {}, Committed: func(time.Duration) {},
		TakeOver: func(tx *ledger.Tx, uptime func() time.Duration, solo bool) Dispatcher {
			return dispatch.TakeOver(tx, new(occurrences.Stream), uptime, solo)
		},
	})
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := n.Run(ctx); err != nil {
			t.Error(err)
		}
	})
	stop := func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	eventually(t, "the node knows of a writer", n.Ready)
	return &testNode{n, t, js, stop}
}

// creation makes a task with no name, so deciding it twice makes two. A key of zero is none.
func (n *testNode) creation(key uint64) *ledger.Request {
	call := task.Action{HTTP: &task.HTTPAction{URL: "https://example.com/"}}
	draft := &ledger.Draft{Owner: account.Root, Zone: "UTC", Spec: &task.Spec{Schedule: schedule.Spec{At: "2199-01-01"}, Action: call}}
	save, err := n.State().Prepare(draft, task.At(time.Now()))
	must(n.t, err)
	if key == 0 {
		return &ledger.Request{Command: &save}
	}
	return &ledger.Request{Command: &save, Receipt: &ledger.Receipt{Key: key}}
}

// create does as the refusals' hints say, since a busy machine can outlast one call's wait.
func (n *testNode) create(key uint64) (result ledger.Result) {
	n.t.Helper()
	eventually(n.t, "the task is created", func() bool {
		var err error
		result, err = n.Submit(n.t.Context(), n.creation(key))
		return err == nil
	})
	if result.Err != nil {
		n.t.Fatal(result.Err)
	}
	return result
}

// wantTasks checks both the node's state and a replay of the log.
func (n *testNode) wantTasks(want int) {
	n.t.Helper()
	current, err := n.Current(n.t.Context())
	must(n.t, err)
	replayed, err := n.cfg.Log.Load(n.t.Context(), 0, func(error) {})
	must(n.t, err)
	if current.All.Total() != want || replayed.All.Total() != want || current.ChangeHash != replayed.ChangeHash {
		n.t.Fatalf("the node has %d tasks and the log %d, want the same %d", current.All.Total(), replayed.All.Total(), want)
	}
}

func TestNobodyLearnsOfAChangeBeforeItIsStored(t *testing.T) {
	t.Parallel()
	n := startNode(t, startNATS(t))
	var stored atomic.Bool
	n.js.next.Store(new(fault(func(_ *faultyJS, _ *nats.Msg, send func() error) error {
		if n.State().All.Total() != 0 {
			t.Error("readers see a task that is not stored")
		}
		defer stored.Store(true)
		return send()
	})))
	if result := n.create(1); !stored.Load() || n.State().TaskByID(result.ID) == nil {
		t.Error("the caller was answered before the task was stored and could be read")
	}
}

func TestAFailedCommitIsDecidedAgainOnlyWithAKey(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		fault  fault
		stored int
	}{"stored": {outcomeUnknown(true), 1}, "not stored": {outcomeUnknown(false), 0}, "fenced": {overtaken, 0}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := startNode(t, startNATS(t))
			epoch := n.State().Epoch
			n.js.next.Store(&c.fault)
			if result := n.create(1); (result.Recalled != 0) != (c.stored == 1) || n.State().Epoch <= epoch {
				t.Errorf("got %+v in the epoch %d, after %d", result, n.State().Epoch, epoch)
			}
			n.wantTasks(1)

			n.js.next.Store(&c.fault)
			_, err := n.Submit(t.Context(), n.creation(0))
			if !errors.Is(err, problem.Unavailable) || !strings.Contains(err.Error(), "may or may not") {
				t.Errorf("with no key: got %v", err)
			}
			n.create(2)
			n.wantTasks(2 + c.stored)
		})
	}
}

func TestAStandbyForwardsAndThenTakesOver(t *testing.T) {
	t.Parallel()
	url := startNATS(t)
	first := startNode(t, url)
	first.create(1)
	standby := startNode(t, url)
	forwarded := standby.create(2)
	standby.wantTasks(2)
	first.wantTasks(2)

	first.stop()
	if again := standby.create(2); again.Recalled == 0 || again.ID != forwarded.ID || !standby.Leading() {
		t.Errorf("after the takeover the same request gave %+v", again)
	}
	standby.create(3)
	standby.wantTasks(3)
}

func TestAStandbyTakesOverFromAWriterThatDiedBeforeItAnswered(t *testing.T) {
	t.Parallel()
	url := startNATS(t)
	first, standby := startNode(t, url), startNode(t, url)
	first.js.next.Store(new(fault(func(_ *faultyJS, _ *nats.Msg, send func() error) error {
		defer first.cfg.Log.Conn.Close()
		return send()
	})))
	standby.create(1)
	standby.wantTasks(1)
}
