package dispatch

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/protocol"
	"github.com/belfry/belfry/domain/task"
)

// oneHost is a lone host's share of 1,024 slots.
const oneHost = 478

// crowd makes a world in which n calls to one host are due at 10:00, and the
// task "lone" a millisecond later. It returns how many starts came before lone's.
func crowd(t *testing.T, n int, loneURL string, takes time.Duration) (w *world, ahead *int) {
	w = newWorld(t, 1, time.Date(2027, 1, 4, 9, 0, 0, 0, time.UTC))
	w.self.Requests = 1024
	starts := 0
	ahead = new(-1)
	w.behave = func(g protocol.Grant) (time.Duration, protocol.Result) {
		if g.Spec.Name() == "lone" {
			*ahead = starts
		}
		starts++
		return takes, protocol.Result{Ending: task.Ending{Status: task.Succeeded}}
	}
	w.boot()
	lone := must(w.put("lone", fmt.Sprintf(`{"schedule": {"at": "2027-01-04T10:00:00.001Z"}, "action": {"http": {"url": %q}}}`, loneURL)))
	one := *must(w.put("", `{"schedule": {"at": "2027-01-04T10:00:00Z"}}`))
	w.pass(&ledger.SaveBatch{Saves: append([]ledger.Save{*lone}, slices.Repeat([]ledger.Save{one}, n)...)})
	w.elapse(time.Hour)
	return w, ahead
}

func TestHostThatHangsLeavesRoom(t *testing.T) {
	t.Parallel()
	w, ahead := crowd(t, 10_000, "http://other.invalid/", time.Hour)
	w.wait(time.Millisecond)
	if *ahead < 0 || *ahead > oneHost {
		t.Fatalf("lone started after %d others; want it on time, behind the slow host's share", *ahead)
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

// hanging makes a world in which calls to hosts named hang-N never end, and counts the starts of the task "healthy".
func hanging(t *testing.T, healthy string) (w *world, starts *int) {
	w, starts = newWorld(t, 1, time.Date(2027, 1, 4, 9, 0, 0, 0, time.UTC)), new(int)
	w.self.Requests = 1024
	w.behave = func(g protocol.Grant) (time.Duration, protocol.Result) {
		if g.Spec.Name() != healthy {
			return 365 * 24 * time.Hour, protocol.Result{}
		}
		*starts++
		return 0, protocol.Result{Ending: task.Ending{Status: task.Succeeded}}
	}
	w.boot()
	w.pass(addMember())
	w.pass(must(w.put(healthy, `{"schedule": {"every": "1s"}}`)))
	w.settle()
	return w, starts
}

func (w *world) hang(owner string, calls, hosts, queues int) {
	c := new(ledger.SaveBatch)
	for i := range calls {
		c.Saves = append(c.Saves, *must(w.put(fmt.Sprint(owner, i), fmt.Sprintf(
			`{"schedule": {"at": "2027-01-04"}, "queue": "q%d", "action": {"http": {"url": "http://hang-%d.invalid/"}}}`, i%queues, i%hosts))))
	}
	w.pass(c)
}

func TestHangingCallsNeverStopAHealthyTask(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		healthy, owner string
		hosts, queues  int
	}{
		"8 hosts of the same owner":       {"healthy", "call", 8, 1},
		"1,100 hosts of the same owner":   {"healthy", "call", 1100, 1},
		"1,100 queues of the same owner":  {"healthy", "call", 1, 1100},
		"1,100 hosts of the same member":  {"member-healthy", "member", 1100, 1},
		"1,100 queues of another member":  {"healthy", "member", 1100, 1100},
		"a member beside a trusted owner": {"member-healthy", "call", 1, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, starts := hanging(t, c.healthy)
			w.hang(c.owner, 1100, c.hosts, c.queues)
			w.wait(15 * time.Second)
			if *starts != 16 {
				t.Errorf("the healthy task started %d times of 16, beside %d open calls", *starts, len(w.d.flights))
			}
			for call := range w.state.Tasks(ledger.Filter{Open: true}) {
				why := w.d.waits(call, call.Open[0])
				if call.Open[0].Waiting() && (!strings.Contains(why.String(), "--max-requests") || strings.HasPrefix(why.String(), "0 ")) {
					t.Fatalf("a call that waits says: %s", why)
				}
			}
			if c.owner == "member" && len(w.d.flights) > 256 {
				t.Errorf("a member holds %d of 1,024 slots", len(w.d.flights))
			}
		})
	}
}

func TestBusyMemberWritesNoMoreThanTheirBudget(t *testing.T) {
	t.Parallel()
	const limit = 1 << 20
	w, starts := hanging(t, "healthy")
	w.pass(&ledger.UpdateUser{ID: member, MaxLogBytes: new(int64(limit))})
	for i := range 300 {
		w.pass(must(w.put(fmt.Sprint("member", i), `{"schedule": {"every": "1s"}}`)))
	}
	w.wait(6 * time.Minute)
	written := 0
	for _, f := range w.log {
		for _, line := range f.Lines() {
			if bytes.Contains(line, []byte(`"owner":1,`)) {
				written += len(line)
			}
		}
	}
	if written > limit+limit/10 || written < limit/2 || *starts != 361 {
		t.Errorf("the member wrote %d bytes, and the healthy task started %d times", written, *starts)
	}
	if why := w.d.Inspect(&ledger.Inspect{Task: w.task("member7").ID}).Waits; why.String() != "its owner has used up max_log_bytes" {
		t.Errorf("a held task says %q", why)
	}
	w.pass(&ledger.UpdateUser{ID: member, MaxLogBytes: new(int64(1 << 30))})
	w.wait(time.Second)
	if next := w.task("member7").Next; next <= w.now {
		t.Errorf("with a higher limit the task is still behind, at %s", next)
	}
}
