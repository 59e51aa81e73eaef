package occurrences

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/task"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of the simulation")
	seeds     = flag.Uint64("seeds", 100, "how many seeds to simulate")
)

// TestSimulation plays random commands, crashes between any two frames, and
// steps of the clock. A referee that knows only the log checks the promises.
func TestSimulation(t *testing.T) {
	all := []uint64{1148, 1364} // an edit at the very instant at which a skipped range ends
	for i := range *seeds {
		all = append(all, *firstSeed+i)
	}
	for _, seed := range all {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			simulate(t, seed)
		})
	}
}

func pick[T any](w *world, choices ...T) T { return choices[w.random.IntN(len(choices))] }

func simulate(t *testing.T, seed uint64) {
	w := newWorld(t, seed, time.Date(2027, 1, 4, 10, 0, 0, 0, time.UTC))
	ref := &referee{t: t, tasks: map[uuid.UUID]*watched{}, started: map[ledger.Ticket]bool{}}
	performed := map[ledger.Ticket]bool{}
	w.written, w.self.Local = ref.read, seed%2 == 0
	w.behave = func(g ledger.Grant) (time.Duration, ledger.Finding) {
		if performed[g.Ticket] || !ref.started[g.Ticket] {
			t.Fatalf("%v was granted twice, or is not in the log", g.Ticket)
		}
		performed[g.Ticket] = true
		return pick(w, 0, time.Second, 3*time.Second, 20*time.Second), ledger.Finding{Ending: task.Ending{Status: pick(w, task.Succeeded, task.Succeeded, task.Failed, task.TimedOut)}}
	}
	w.boot()
	w.crashes = func() bool { return w.random.IntN(150) == 0 }
	for range 120 {
		w.act(ref)
	}

	// In calm weather everything comes to an outcome.
	w.crashes, w.mute, w.slow = nil, false, false
	w.pass(&ledger.Command{Queue: &ledger.Queue{Name: task.DefaultQueue}})
	for _, live := range slices.Collect(w.state.Tasks(ledger.Filter{})) {
		w.pass(control(ledger.Delete, live, nil))
	}
	w.wait(2 * time.Minute)
	for left := range w.state.Tasks(ledger.Filter{Hidden: true}) {
		t.Errorf("the task %s is left, with runs %+v", left.Title(), left.Open)
	}
	if len(w.d.flights)+len(w.d.routes.byKey)+w.d.due.Len() > 0 {
		t.Errorf("the dispatcher still holds %d flights, %d routes and %d timers", len(w.d.flights), len(w.d.routes.byKey), w.d.due.Len())
	}
	ref.closeBooks()
}

func (w *world) act(ref *referee) {
	name := pick(w, "a", "b", "c")
	t := w.task(name)
	switch n := w.random.IntN(24); {
	case t == nil || n < 2:
		when := fmt.Sprintf(`{"every": "%ds"}`, pick(w, 2, 5, 7))
		if name == "c" {
			when = fmt.Sprintf(`{"at": %q}`, w.now.Add(pick(w, -time.Minute, time.Second, 9*time.Second)))
		}
		c, err := w.put(name, fmt.Sprintf(
			`{"schedule": %s, "overlap": %q, "catch_up": %q, "on_lost": %q, "on_failure": %q, "jitter": %q, "catch_up_window": %q, "retry": {"max_attempts": %d, "backoff": "2s"}}`,
			when, pick(w, "skip", "queue", "allow", "replace"), pick(w, "latest", "all", "none"), pick(w, "retry", "fail"),
			pick(w, "continue", "continue", "pause"), pick(w, "", "3s"), pick(w, "", "30s"), pick(w, 1, 3)))
		if err != nil {
			w.t.Fatal(err)
		}
		w.pass(c)
	case n < 7:
		w.pass(control(pick(w, ledger.Pause, ledger.Resume, ledger.Resume, ledger.RunNow, ledger.Resume, ledger.Delete), t, nil))
	case n == 7 && len(t.Open) > 0:
		w.pass(control(ledger.Cancel, t, pick(w, t.Open...)))
	case n == 8 && ref.tasks[t.ID].failure.Event != nil:
		p := ref.tasks[t.ID].failure
		c := control(ledger.Retry, t, p.Event.Run)
		c.Control.Record = p.Pos
		w.pass(c)
	case n == 9:
		w.now = w.now.Add(pick(w, -20*time.Second, -time.Second, 4*time.Second, 100*time.Second))
	case n == 10:
		w.elapse(pick(w, 0, 3*time.Second, 90*time.Second))
		w.boot()
	case n == 11:
		w.slow, w.mute = w.random.IntN(3) == 0, !w.self.Local && w.random.IntN(3) == 0
	case n == 12:
		w.pass(&ledger.Command{Queue: &ledger.Queue{Name: task.DefaultQueue, Concurrency: pick(w, 0, 0, 2), Paused: w.random.IntN(4) == 0}})
	case n == 13:
		if !bytes.Equal(w.snapshot(w.state), w.snapshot(w.replay())) {
			w.t.Fatal("a replay of the log gives another state than the writer has")
		}
	default:
		w.wait(pick(w, 300*time.Millisecond, 2*time.Second, 8*time.Second))
	}
}

// referee follows the log with a model of its own.
type referee struct {
	t       *testing.T
	tasks   map[uuid.UUID]*watched
	started map[ledger.Ticket]bool
}

type watched struct {
	spec            task.Spec
	version         uint32
	paused, deleted bool
	running         int
	// forced holds the runs that were asked for during the current pause.
	forced  map[uuid.UUID]bool
	eras    []*era
	failure ledger.Placed
}

// era is the life of one schedule.
type era struct {
	version uint32
	// The due times are first, and then one every period if that is not zero. All up to end are owed an outcome.
	first, period, end task.Instant
	outcomes           map[uuid.UUID]*task.Run
}

func (ref *referee) read(p ledger.Placed) {
	e := p.Event
	if e.Task == nil {
		return
	}
	if ref.tasks[*e.Task] == nil {
		ref.tasks[*e.Task] = &watched{forced: map[uuid.UUID]bool{}}
	}
	m := ref.tasks[*e.Task]
	if n := len(m.eras); n > 0 && (e.Type == ledger.TaskDeleted || e.Saved != nil && e.Clock != nil) {
		m.eras[n-1].end = e.Time
	}
	switch r := e.Run; e.Type {
	case ledger.TaskCreated, ledger.TaskUpdated:
		if m.spec, m.version = e.Saved.Spec.Spec(), e.Saved.Version; e.Clock != nil {
			period, _ := schedule.ParseDuration(cmp.Or(m.spec.Schedule.Every, "0s"))
			m.eras = append(m.eras, &era{version: m.version, first: e.Clock.Next, period: task.Instant(period.Microseconds()), outcomes: map[uuid.UUID]*task.Run{}})
		}
	case ledger.TaskPaused, ledger.TaskResumed:
		m.paused = e.Type == ledger.TaskPaused
		clear(m.forced)
	case ledger.TaskDeleted:
		m.deleted = true
	case ledger.RunRequested:
		m.forced[r.ID] = m.paused
	case ledger.RunStarted:
		ref.checkStart(m, e)
	case ledger.RunRetrying:
		m.running--
	case ledger.RunFinished:
		ref.checkOutcome(m, p)
	}
}

func (ref *referee) checkStart(m *watched, e *ledger.Event) {
	r := e.Run
	ticket := ledger.Ticket{Run: r.ID, Attempt: len(r.Attempts)}
	for complaint, broken := range map[string]bool{
		"started twice":                  ref.started[ticket],
		"started early":                  e.Time < r.At && len(r.Attempts) == 1 && !r.Reopened,
		"started after a delete":         m.deleted,
		"started during a pause":         m.paused && !m.forced[r.ID],
		"started an old version":         r.Latest().Version != m.version,
		"started for an edited schedule": len(r.Attempts) == 1 && !r.Reopened && r.Trigger.Scheduled() && r.Version < m.eras[len(m.eras)-1].version,
		"overlaps another":               m.running > 0 && m.spec.Overlap != task.OverlapAllow,
	} {
		if broken {
			ref.t.Fatalf("at %s a run %s: %+v", e.Time, complaint, r)
		}
	}
	ref.started[ticket] = true
	m.running++
	if e.Rest != nil {
		m.forced[e.Rest.ID] = m.forced[r.ID]
	}
}

func (ref *referee) checkOutcome(m *watched, p ledger.Placed) {
	r := p.Event.Run
	if len(r.Attempts) > r.Base && r.Latest().Record == 0 {
		m.running-- // this event ends the attempt
	}
	if r.Status.Failure() {
		m.failure = p
	}
	if !r.Trigger.Scheduled() {
		return
	}
	for _, era := range slices.Backward(m.eras) {
		if era.version <= r.Version {
			if era.outcomes[r.ID] != nil && !r.Reopened {
				ref.t.Fatalf("a run has two outcomes: %+v", r)
			}
			era.outcomes[r.ID] = r
			return
		}
	}
}

// closeBooks checks that each due time has exactly one outcome.
func (ref *referee) closeBooks() {
	for _, m := range ref.tasks {
		for _, era := range m.eras {
			runs := slices.SortedFunc(maps.Values(era.outcomes), func(a, b *task.Run) int { return cmp.Compare(a.At, b.At) })
			next := era.first
			for _, r := range runs {
				if r.At != next || r.Last() != r.At+era.period*task.Instant(r.Times()-1) {
					ref.t.Fatalf("the next due time is %s, but the next outcome is %+v", next, r)
				}
				next = r.Last() + cmp.Or(era.period, math.MaxInt64/2)
			}
			if next <= era.end {
				ref.t.Fatalf("the due time %s has no outcome; its schedule lasted until %s", next, era.end)
			}
		}
	}
}
