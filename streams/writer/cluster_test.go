package writer

import (
	"strconv"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/protocol"
)

func TestAnOvertakenUpdateIsDropped(t *testing.T) {
	n := &Node{updates: make(chan *request, 8), stopped: make(chan struct{})}
	n.leading.Store(true)
	defer close(n.stopped)
	take := n.inOrder()
	for _, sent := range []struct {
		node   string
		serial int
	}{{"a", 9}, {"a", 11}, {"a", 10}, {"b", 1}} {
		serial := strconv.Itoa(sent.serial)
		data, err := packRequest(&ledger.Request{Command: &ledger.ExecutorUpdate{Executor: protocol.Executor{ID: sent.node + serial}}})
		if err != nil {
			t.Fatal(err)
		}
		take(&nats.Msg{Data: data, Header: nats.Header{nodeHeader: {sent.node}, serialHeader: {serial}}})
	}
	got := ""
	for range len(n.updates) {
		got += (<-n.updates).Update().ID + " "
	}
	if want := "a9 a11 b1 "; got != want {
		t.Errorf("the writer got %q, want %q", got, want)
	}
}

func TestWhenAStandbyTriesToLead(t *testing.T) {
	p := &peers{all: map[string]Peer{}}
	echoes := func(n int) {
		for range n {
			p.hear(Peer{ID: "self"}, true)
		}
	}
	expect := func(what string, got, want bool) {
		t.Helper()
		if got != want {
			t.Errorf("%s: tries is %v", what, got)
		}
	}
	p.hear(Peer{ID: "a", Leading: true, Epoch: 5}, false)
	echoes(missedBeats - 1)
	expect("after a short silence", p.vacant(), false)
	echoes(2)
	expect("after a long silence", p.stillVacant(5), true)
	expect("when the log shows that another has just won", p.stillVacant(9), false)
	echoes(missedBeats)
	expect("when that one was never heard", p.stillVacant(9), true)

	p.hear(Peer{ID: "b", Leading: true, Epoch: 12}, false)
	p.hear(Peer{ID: "a", Leading: true, Epoch: 5}, false)
	if leader, _ := p.current(); leader != "b" {
		t.Errorf("a deposed leader woke up, and %q is taken to lead", leader)
	}
	p.hear(Peer{ID: "b", Leaving: true}, false)
	expect("when the leader says that it leaves", p.stillVacant(12), true)
}
