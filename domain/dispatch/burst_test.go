package dispatch

import (
	"testing"
	"time"

	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/task"
)

func (w *world) tally() map[ledger.Type]int {
	seen := map[ledger.Type]int{}
	w.written = func(p ledger.Placed) { seen[p.Event.Type]++ }
	return seen
}

func TestBurstQueuesNoRunThatSoonStarts(t *testing.T) {
	t.Parallel()
	w, _ := crowd(t, 3000, "http://other.invalid/", time.Millisecond)
	seen := w.tally()
	w.wait(time.Second)
	if seen[ledger.RunQueued] != 0 || seen[ledger.RunStarted] != 3001 || w.state.All.Count(task.Completed) != 3001 {
		t.Errorf("the log has %v", seen)
	}
}

func TestBurstThatStallsShowsEveryRun(t *testing.T) {
	t.Parallel()
	w, _ := crowd(t, 2000, "http://other.invalid/", time.Minute)
	seen := w.tally()
	w.settle()
	paused, deleted := w.state.Task(2000), w.state.Task(2001)
	if len(paused.Open)+len(deleted.Open) != 0 {
		t.Fatal("the last of the burst have runs already")
	}
	w.pass(control(ledger.Pause, paused, nil))
	w.pass(control(ledger.Delete, deleted, nil))
	w.wait(maxDeferral)
	const waiting = 2000 - oneHost - 2
	if load := w.d.Inspect(&ledger.Inspect{Load: true}).Routes; seen[ledger.RunQueued] != waiting || load[0].Waiting != waiting {
		t.Errorf("the log has %v, and the load is %+v", seen, load)
	}
	w.wait(time.Hour)
	if seen[ledger.RunStarted] != 1999 || w.state.Task(2000).Used != 0 {
		t.Errorf("the log has %v", seen)
	}
}

func TestBurstLosesNoTaskToACrash(t *testing.T) {
	t.Parallel()
	w, _ := crowd(t, 2000, "http://other.invalid/", time.Millisecond)
	w.wait(time.Millisecond)
	w.boot()
	w.wait(time.Minute)
	for x := range w.state.Tasks(ledger.Filter{}) {
		if x.Records != 1 || x.Last.Status != task.Succeeded {
			t.Fatalf("task %d has %d outcomes, the last %s", x.Number, x.Records, x.Last.Status)
		}
	}
}

func TestBurstMakesNoTaskMissItsTime(t *testing.T) {
	t.Parallel()
	w, _ := crowd(t, 600, "http://other.invalid/", time.Minute)
	w.settle()
	for name, policy := range map[string]string{"none": `"catch_up": "none"`, "window": `"catch_up_window": "1s"`} {
		w.pass(must(w.put(name, `{"schedule": {"at": "2027-01-04T10:00:00.001Z"}, `+policy+`}`)))
	}
	w.wait(time.Millisecond)
	w.elapse(time.Hour)
	w.boot()
	w.wait(time.Hour)
	for _, name := range []string{"none", "window"} {
		if last := w.task(name).Last; last.Status != task.Succeeded {
			t.Errorf("%s was %s: %s", name, last.Status, last.Reason)
		}
	}
}
