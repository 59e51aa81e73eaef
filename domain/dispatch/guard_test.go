package dispatch

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/protocol"
	"github.com/belfry/belfry/domain/task"
)

func TestPanicStopsOnlyItsTask(t *testing.T) {
	t.Parallel()
	for _, at := range []ledger.Type{ledger.RunDue, ledger.RunStarted, ledger.RunFinished} {
		w, starts := hanging(t, "healthy")
		healthy := w.behave
		w.behave = func(g protocol.Grant) (time.Duration, protocol.Result) {
			_, finding := healthy(g)
			finding.Status = task.Succeeded
			return 0, finding
		}
		w.expectFaults = true
		w.tx.Observe = func(e *ledger.Event, old, now *task.Task) {
			w.d.observe(e, old, now)
			if e.Type == at && now.Name() == "cursed" {
				panic("a fault of ours")
			}
		}
		w.pass(must(w.put("cursed", `{"schedule": {"every": "1s"}}`)))
		w.wait(5 * time.Second)
		cursed := w.task("cursed")
		if *starts != 6 || cursed.Status() != task.Broken || !strings.Contains(cursed.Pause.Reason, "a fault of ours") {
			t.Errorf("after a panic at %s the healthy task started %d times, and the other is %s", at, *starts, cursed.Status())
		}
		w.checkReplay()
	}
}

func TestEventThatCannotBeStoredIsRefusedWhole(t *testing.T) {
	t.Parallel()
	w, starts := hanging(t, "healthy")
	w.expectFaults = true
	huge := &ledger.SaveSecret{Owner: member, Name: "s", Sealed: bytes.Repeat([]byte("x"), ledger.MaxEvent)}
	result := w.request(&ledger.Request{Command: huge, Receipt: &ledger.Receipt{Key: 1}})
	w.wait(time.Second)
	if !errors.Is(result.Err, problem.TooLarge) || w.state.Secret(member, "s") != nil ||
		w.state.Holds(&ledger.Receipt{Key: 1}) || *starts != 2 {
		t.Errorf("the answer is %v, and the healthy task started %d times", result.Err, *starts)
	}
	w.checkReplay()
}

func TestLongReasonsNeverOutgrowAnEvent(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, time.Date(2027, 1, 4, 9, 0, 0, 0, time.UTC))
	reason := "lookup " + strings.Repeat("\x01é", 20_000) + ": no such host"
	w.behave = func(protocol.Grant) (time.Duration, protocol.Result) {
		return 0, protocol.Result{Ending: task.Ending{Status: task.Failed, Reason: task.FreeText(reason), Dir: reason}, Body: reason}
	}
	w.boot()
	w.pass(must(w.put("a", `{"schedule": {"at": "2027-01-04"}, "retry": {"max_attempts": 100, "backoff": "1ms", "max_backoff": "1ms"}}`)))
	w.wait(time.Second)
	last := w.task("a").Last
	if last.Attempt != 100 || !strings.HasPrefix(last.Reason.String(), "lookup ") ||
		!strings.HasSuffix(last.Reason.String(), "é: no such host") {
		t.Errorf("it ended after %d attempts with %q", last.Attempt, last.Reason)
	}
}
