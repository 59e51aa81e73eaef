//go:build unix

package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/protocol"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/streams/broker"
	"github.com/belfry/belfry/streams/eventlog"
)

// chaosBook is the checker's own account of the log. It shares no rule with the ledger.
type chaosBook struct {
	t        *testing.T
	seq      uint64
	epoch    uint64
	writer   string
	changes  map[string]int
	requests map[string]bool
	tasks    map[string]*chaosTask
	// attempts holds each started attempt's ending, which is empty while it runs.
	attempts map[chaosAttempt]task.RunStatus
	totals   map[task.RunStatus]int64
	faults   int
	writers  int
}

type chaosTask struct {
	// Its due times are each second from first up to end. A recurring task's end is its deletion.
	first, end task.Instant
	skips      bool
	deleted    bool
	outcomes   map[task.Instant]int
	running    int
}

const chaosStep = task.Instant(time.Second / time.Microsecond)

func (b *chaosBook) fail(format string, args ...any) {
	b.t.Helper()
	b.faults++
	if b.faults <= 20 {
		b.t.Errorf(format, args...)
	}
}

// checkChaos waits for every run to end, checks the invariants, and returns the totals.
func checkChaos(t *testing.T, url string, load *chaosLoad) string {
	nats, err := broker.Open(t.Context(), broker.Config{URL: url})
	if err != nil {
		t.Fatal(err)
	}
	defer nats.Close()
	b := &chaosBook{
		t: t, changes: map[string]int{}, requests: map[string]bool{}, tasks: map[string]*chaosTask{},
		attempts: map[chaosAttempt]task.RunStatus{}, totals: map[task.RunStatus]int64{},
	}
	var open []string
	for deadline := time.Now().Add(protocol.Lease + 2*servertest.Patience); time.Now().Before(deadline); time.Sleep(250 * time.Millisecond) {
		end, err := nats.State(t.Context(), broker.LogStream)
		if err == nil {
			err = eventlog.Log{Broker: nats}.Scan(t.Context(), b.seq+1, end.LastSeq, b.readFrame)
		}
		if err != nil {
			t.Fatal(err)
		}
		open = b.unsettled()
		if len(open) == 0 {
			break
		}
	}
	for _, what := range open {
		b.fail("%s", what)
	}
	load.note(func() {
		b.checkOutcomes()
		b.checkCalls(load.calls)
		for _, change := range load.acked {
			if n := b.changes[change]; n != 1 {
				b.fail("%s was acknowledged, and is in the log %d times", change, n)
			}
		}
	})
	if b.totals[task.Succeeded] == 0 || b.totals[task.Skipped] == 0 {
		b.fail("the load never ran or never overlapped: %v", b.totals)
	}
	lost := 0
	for _, status := range b.attempts {
		if status == task.Lost {
			lost++
		}
	}
	return fmt.Sprintf("%d commands acknowledged, %d attempts (%d lost), %d calls received, %d takeovers\n"+
		"due times by outcome: %s\n%d violations",
		len(load.acked), len(b.attempts), lost, len(load.calls), b.writers-1, strings.TrimPrefix(fmt.Sprint(b.totals), "map"), b.faults)
}

func (b *chaosBook) readFrame(f *eventlog.Frame) error {
	if f.Epoch < b.epoch || f.Epoch == b.epoch && f.Writer != b.writer {
		b.fail("message %d is from %s in epoch %d, after %s in epoch %d", f.Seq, f.Writer, f.Epoch, b.writer, b.epoch)
	}
	if f.Epoch != b.epoch {
		b.writers++
	}
	b.seq, b.epoch, b.writer = f.Seq, f.Epoch, f.Writer
	return f.Each("", 0, func(p ledger.Placed) error {
		if p.Event.Task != nil {
			b.readEvent(p.Event.Task.String(), p.Event)
		}
		return nil
	})
}

func (b *chaosBook) readEvent(id string, e *ledger.Event) {
	if e.Type.IsChange() {
		b.changes[string(e.Type)+" "+id]++
	}
	t := b.tasks[id]
	switch e.Type {
	case ledger.TaskCreated:
		spec, traits := e.Saved.Spec.Spec(), e.Saved.Spec.Traits()
		if b.requests[spec.Labels["request"]] {
			b.fail("the task %s is the second that one request made", id)
		}
		t = &chaosTask{first: e.Clock.Next, skips: traits.Overlap == task.OverlapSkip, outcomes: map[task.Instant]int{}}
		b.tasks[id], b.requests[spec.Labels["request"]] = t, true
		if traits.Once {
			t.end = t.first
		}
	case ledger.TaskDeleted:
		t.end, t.deleted = e.Time, true
	case ledger.RunStarted:
		attempt := chaosAttempt{e.Run.ID.String(), len(e.Run.Attempts)}
		if _, again := b.attempts[attempt]; again {
			b.fail("the log starts %v twice", attempt)
		}
		if t.deleted || e.Time < e.Run.At || t.skips && t.running > 0 {
			b.fail("the log starts %v after a delete, early or beside another run: %+v", attempt, *t)
		}
		b.attempts[attempt], t.running = "", t.running+1
	case ledger.RunRetrying, ledger.RunFinished:
		attempt := chaosAttempt{e.Run.ID.String(), len(e.Run.Attempts)}
		if status, started := b.attempts[attempt]; started && status == "" {
			b.attempts[attempt], t.running = e.Run.Latest().Status, t.running-1
		}
		if e.Type == ledger.RunFinished {
			b.totals[e.Run.Status] += e.Run.Times()
			for i := range task.Instant(e.Run.Times()) {
				t.outcomes[e.Run.At+i*chaosStep]++
			}
		}
	}
}

// unsettled lists what still lacks an ending.
func (b *chaosBook) unsettled() (open []string) {
	for id, t := range b.tasks {
		if t.running > 0 {
			open = append(open, "an attempt of the task "+id+" never ended")
		}
		for at := t.first; at <= t.end; at += chaosStep {
			if t.outcomes[at] == 0 {
				open = append(open, fmt.Sprintf("the task %s has no outcome for %s", id, at))
			}
		}
	}
	return open
}

func (b *chaosBook) checkOutcomes() {
	for id, t := range b.tasks {
		for at, n := range t.outcomes {
			if n > 1 || at < t.first || at > t.end || (at-t.first)%chaosStep != 0 {
				b.fail("the task %s, due each second from %s to %s, has %d outcomes for %s", id, t.first.Time(), t.end.Time(), n, at.Time())
			}
		}
	}
}

// checkCalls holds the receiver's record, which is in order of arrival, against the log.
func (b *chaosBook) checkCalls(calls []*chaosCall) {
	seen, latest := map[chaosAttempt]bool{}, map[string]*chaosCall{}
	for _, call := range calls {
		_, started := b.attempts[call.chaosAttempt]
		switch before := latest[call.task]; {
		case !started:
			b.fail("%v reached the receiver, and the log never started it", call.chaosAttempt)
		case seen[call.chaosAttempt]:
			b.fail("%v reached the receiver twice", call.chaosAttempt)
		case call.began.Before(call.due):
			b.fail("%v reached the receiver %s early", call.chaosAttempt, call.due.Sub(call.began))
		case call.slow && before != nil && (before.ended.IsZero() || before.ended.After(call.began)):
			b.fail("%v overlapped %v at the receiver", call.chaosAttempt, before.chaosAttempt)
		}
		seen[call.chaosAttempt], latest[call.task] = true, call
	}
	for attempt, status := range b.attempts {
		if status == task.Succeeded && !seen[attempt] {
			b.fail("%v succeeded in the log, and never reached the receiver", attempt)
		}
	}
}
