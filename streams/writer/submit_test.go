package writer

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/streams/eventlog"
)

func TestWhatIsSubmittedAgain(t *testing.T) {
	const unknown, notStored = "may or may not have been stored", "no scheduler can write"
	unclear := unclearError{io.ErrUnexpectedEOF}
	plain := &ledger.Request{Command: new(ledger.Control)}
	keyed := &ledger.Request{Command: new(ledger.Control), Receipt: new(ledger.Receipt)}
	for name, c := range map[string]struct {
		request *ledger.Request
		// answers are the writer's, in turn. The last one is repeated.
		answers []error
		want    string
	}{
		"one that was not looked at":  {plain, []error{errNotLeading, errNotLeading, nil}, ""},
		"not one that may be stored":  {plain, []error{unclear, nil}, unknown},
		"one with an idempotency key": {keyed, []error{unclear, errNotLeading, nil}, ""},
		"an executor's update":        {&ledger.Request{Command: new(ledger.ExecutorUpdate)}, []error{unclear, nil}, ""},
		"not a batch without keys": {
			&ledger.Request{Command: &ledger.SaveBatch{Saves: []ledger.Save{{}}}}, []error{unclear, nil}, unknown,
		},
		"not for ever":                     {plain, []error{errNotLeading}, notStored},
		"a doubt outlasts later rejection": {keyed, []error{unclear, errNotLeading}, unknown},
	} {
		synctest.Test(t, func(t *testing.T) {
			n := &Node{commands: make(chan *request, 1)}
			n.updates = n.commands
			n.leading.Store(true)
			defer close(n.commands)
			go func() {
				try := 0
				for r := range n.commands {
					r.answer(ledger.Result{}, c.answers[min(try, len(c.answers)-1)])
					try++
				}
			}()
			began := time.Now()
			_, err := n.Submit(t.Context(), c.request)
			if c.want == "" && err != nil || c.want != "" && (!errors.Is(err, problem.Unavailable) || !strings.Contains(err.Error(), c.want)) {
				t.Errorf("%s: got %v, want %q", name, err, c.want)
			}
			if waited := time.Since(began); waited > failoverWait+time.Second {
				t.Errorf("%s: the caller waited %s", name, waited)
			}
		})
	}
}

func TestAReaderNeverSharesAQuestionThatWasSentBeforeItCame(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var q endQuery
		ends := make(chan uint64)
		ask := func() (uint64, error) { return <-ends, nil }
		first := q.join(ask)
		synctest.Wait()
		second, third := q.join(ask), q.join(ask)
		ends <- 1
		ends <- 2
		synctest.Wait()
		if first.seq != 1 || second.seq != 2 || third.seq != 2 {
			t.Errorf("they were told %d, %d and %d", first.seq, second.seq, third.seq)
		}
	})
}

func TestAWriterThatKeepsFailingIsStuck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var n Node
		for failing := time.Now(); time.Since(failing) < 2*StuckAfter; time.Sleep(time.Second) {
			n.health.stepped(io.ErrUnexpectedEOF)
			if err := n.Stuck(); (err != nil) != (time.Since(failing) > StuckAfter) {
				t.Fatalf("after %s: %v", time.Since(failing), err)
			}
		}
		n.health.stepped(eventlog.ErrFenced)
		if err := n.Stuck(); err != nil {
			t.Errorf("as a standby: %v", err)
		}
	})
}
