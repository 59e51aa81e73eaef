package occurrences

import (
	"fmt"
	"testing"
	"time"

	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/task"
)

// crowd makes a world in which n calls to one host are due at 10:00, and the
// task "lone" a millisecond later. It returns how many starts came before lone's.
func crowd(t *testing.T, n int, loneURL string, takes time.Duration) (w *world, ahead *int) {
	w = newWorld(t, 1, time.Date(2027, 1, 4, 9, 0, 0, 0, time.UTC))
	w.self.Requests = 1024
	starts := 0
	ahead = new(-1)
	w.behave = func(g ledger.Grant) (time.Duration, ledger.Finding) {
		if g.Spec.Name() == "lone" {
			*ahead = starts
		}
		starts++
		return takes, ledger.Finding{Ending: task.Ending{Status: task.Succeeded}}
	}
	w.boot()
	c := must(w.put("lone", fmt.Sprintf(`{"schedule": {"at": "2027-01-04T10:00:00.001Z"}, "action": {"http": {"url": %q}}}`, loneURL)))
	one := must(w.put("", `{"schedule": {"at": "2027-01-04T10:00:00Z"}}`)).Saves[0]
	for range n {
		c.Saves = append(c.Saves, one)
	}
	w.pass(c)
	w.elapse(time.Hour)
	return w, ahead
}

func TestHostThatHangsLeavesRoom(t *testing.T) {
	t.Parallel()
	w, ahead := crowd(t, 10_000, "http://other.invalid/", time.Hour)
	w.wait(time.Millisecond)
	if *ahead != 512 {
		t.Fatalf("lone started after %d others; want it on time, behind the 512 that are the slow host's share", *ahead)
	}
}

func TestBurstMakesWayForTheSameHost(t *testing.T) {
	t.Parallel()
	w, ahead := crowd(t, 10_000, "http://receiver.invalid/", 0)
	w.pass(nil)
	w.elapse(time.Millisecond)
	w.settle()
	if *ahead < 0 || *ahead > 1500 {
		t.Fatalf("lone started after %d of the burst", *ahead)
	}
	if done := w.state.All.Count(task.Completed); done != 10_001 {
		t.Fatalf("%d tasks completed", done)
	}
}

func TestBacklogCountsOnlyWhatWaits(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, time.Date(2027, 1, 4, 9, 0, 0, 0, time.UTC))
	w.self.Queues = []string{"other"}
	w.boot()
	for _, name := range []string{"cancelled", "paused", "edited"} {
		w.pass(must(w.put(name, `{"schedule": {"at": "2027-01-04"}}`)))
	}
	w.pass(control(ledger.Cancel, w.task("cancelled"), w.task("cancelled").Open[0]))
	w.pass(control(ledger.Pause, w.task("paused"), nil))
	w.pass(must(w.put("edited", `{"schedule": {"at": "2027-01-04"}, "timeout": "1m"}`)))
	if routes := w.d.Inspect(&ledger.Inspect{Load: true}).Routes; len(routes) != 1 || routes[0].Waiting != 1 || routes[0].Served {
		t.Errorf("the load is %+v", routes)
	}
}
