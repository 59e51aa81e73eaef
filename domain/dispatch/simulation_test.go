package dispatch

import (
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/protocol"
	"github.com/belfry/belfry/domain/reason"
	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/task"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of the simulation")
	seeds     = flag.Uint64("seeds", 100, "how many seeds to simulate")
	trace     = flag.Bool("events", false, "log each event of the simulation")
)

// TestSimulation plays random commands, crashes between any two frames,
// restores, and a clock that steps and jumps. A referee that knows only the log
// checks the promises.
func TestSimulation(t *testing.T) {
	// 526 sets the clock back over a release skip, and 243 and 642 restore a backup from a clock that was ahead.
	// 6620 rewinds a task twice that was made on such a clock.
	all := []uint64{243, 526, 642, 6620}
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

type simulation struct {
	*world
	ref       *referee
	performed map[protocol.Ticket]bool
	// ahead is how wrong the wall clock is.
	ahead time.Duration
	// backup counts the frames of the latest one.
	backup int
	// Values that are large, and bursts, slow every replay down, so only some seeds have them.
	large, bursts, calm bool
}

func simulate(t *testing.T, seed uint64) {
	s := &simulation{
		world: newWorld(t, seed, time.Date(2027, 1, 4, 10, 0, 0, 0, time.UTC)), ref: newReferee(t), performed: map[protocol.Ticket]bool{},
		large: seed%20 == 3, bursts: seed%20 == 4,
	}
	s.written, s.behave = s.read, s.attempt
	s.self.Local, s.self.Requests = seed%2 == 0, 300
	s.boot()
	s.pass(addMember())
	s.setCalendar()
	s.backup = len(s.log)
	s.crashes = func() bool { return s.random.IntN(150) == 0 }
	for range 100 {
		s.act()
	}
	s.calmDown()
	s.ref.closeBooks()
}

func (s *simulation) read(p ledger.Placed) {
	if *trace {
		s.t.Logf("%s %.700s", p.Event.Time, must(json.Marshal(p.Event)))
	}
	s.ref.read(p)
}

func (s *simulation) attempt(g protocol.Grant) (time.Duration, protocol.Result) {
	if s.performed[g.Ticket] || !s.ref.started[g.Ticket] {
		s.t.Fatalf("%v was granted twice, or is not in the log", g.Ticket)
	}
	s.performed[g.Ticket] = true
	ending := task.Ending{Status: pick(s.world, task.Succeeded, task.Succeeded, task.Failed, task.TimedOut)}
	if s.calm {
		ending.Status = task.Succeeded
	} else if s.large && ending.Status == task.Failed {
		ending.Reason = task.FreeText(strings.Repeat("<\x00", 50_000))
	}
	return pick(s.world, 0, time.Second, 3*time.Second, 20*time.Second), protocol.Result{Ending: ending}
}

// calmDown ends all faults and deletes every task, after which everything must come to an outcome.
func (s *simulation) calmDown() {
	s.crashes, s.mute, s.slow, s.stall, s.calm = nil, false, false, "", true
	s.pass(&ledger.Release{})
	s.pass(&ledger.SaveQueue{Name: task.DefaultQueue})
	s.pass(&ledger.UpdateUser{ID: member, Role: account.Operator, MaxLogBytes: new(int64(0))})
	s.correctClock()
	for _, live := range slices.Collect(s.state.Tasks(ledger.Filter{})) {
		s.pass(control(ledger.Delete, live, nil))
	}
	s.wait(50 * 24 * time.Hour) // a notice's retry may have been planned on a wrong clock
	for left := range s.state.Tasks(ledger.Filter{Hidden: true}) {
		s.t.Errorf("the task %s is left, with runs %+v", left.Title(), left.Open)
	}
	if d := s.d; len(d.flights)+len(d.routes.byKey) > 0 || d.due.Next() != 0 {
		s.t.Errorf("the dispatcher still holds %d flights, %d routes and a timer for %s", len(d.flights), len(d.routes.byKey), d.due.Next())
	}
}

func (s *simulation) act() {
	w := s.world
	name := pick(w, "every", "member", "once", "cron", "loop")
	t := w.task(name)
	switch n := w.random.IntN(30); {
	case t == nil || n < 2:
		s.save(name)
	case n < 7:
		w.pass(control(pick(w, ledger.Pause, ledger.Resume, ledger.Resume, ledger.RunNow, ledger.Resume, ledger.Delete), t, nil))
	case n < 10:
		s.steer(t)
	case n < 14:
		s.administer()
	case n < 20:
		s.mishap()
	case n == 20:
		w.checkReplay()
	default:
		w.wait(pick(w, 300*time.Millisecond, 2*time.Second, 8*time.Second, 20*time.Second))
	}
}

func (s *simulation) save(name string) {
	w := s.world
	when := fmt.Sprintf(`{"every": "%ds", "start": "2027-01-04"}`, pick(w, 3, 5, 7))
	switch name {
	case "once":
		when = fmt.Sprintf(`{"at": %q}`, w.believed().Add(pick(w, -time.Minute, time.Second, 9*time.Second, time.Hour)))
	case "cron":
		when = `{"cron": "* * * * *", "timezone": "Europe/Lisbon", "calendar": "days", "start": "2027-01-04"}`
	case "loop":
		when = `{"after_finish": "6s"}`
	}
	notify := pick(w, "null", `{"url": "http://pager.invalid/"}`)
	if s.large && name == "once" {
		notify = fmt.Sprintf(`{"url": "http://pager.invalid/?%s"}`, strings.Repeat("&", 200_000))
	}
	w.pass(must(w.put(name, fmt.Sprintf(`{"schedule": %s, "overlap": %q, "catch_up": %q, "on_lost": %q, "on_failure": %q, "jitter": %q,
		"catch_up_window": %q, "retry": {"max_attempts": %d, "backoff": "2s"}, "notify": %s}`,
		when, pick(w, "skip", "queue", "allow", "replace"), pick(w, "latest", "all", "none"), pick(w, "retry", "fail"),
		pick(w, "continue", "continue", "pause"), pick(w, "", "3s"), pick(w, "", "30s"), pick(w, 1, 3), notify))))
}

func (s *simulation) steer(t *task.Task) {
	w := s.world
	switch failure := s.ref.tasks[t.ID].failure; pick(w, ledger.Cancel, ledger.Retry, ledger.Backfill) {
	case ledger.Cancel:
		if len(t.Open) > 0 {
			w.pass(control(ledger.Cancel, t, pick(w, t.Open...)))
		}
	case ledger.Retry:
		if failure.Event != nil {
			c := control(ledger.Retry, t, failure.Event.Run)
			c.Record = failure.Pos
			w.pass(c)
		}
	default:
		s.backfill(t)
	}
}

func (s *simulation) backfill(t *task.Task) {
	plan, now := must(s.state.PastScheduleOf(t)), s.believed()
	c := control(ledger.Backfill, t, nil)
	for _, from := range []task.Instant{now.Add(-90 * time.Second), now.Add(-15 * time.Second)} {
		count, last := plan.Span(from.Time(), from.Add(15*time.Second).Time())
		if count > 0 && !plan.AfterFinish() {
			first := task.Found(plan.Next((from - 1).Time()))
			c.Ranges = append(c.Ranges, ledger.Range{Span: task.Span{From: first, To: task.At(last)}, Count: count})
		}
	}
	s.pass(c)
}

func (s *simulation) setCalendar() {
	spec := schedule.CalendarSpec{Dates: []string{"2030-01-01", pick(s.world, "2027-01-04", "2027-01-05", "2027-01-06", "2027-01-07")}}
	s.pass(&ledger.SaveCalendar{Name: "days", Spec: spec})
}

func (s *simulation) administer() {
	w := s.world
	switch w.random.IntN(5) {
	case 0:
		q := &ledger.SaveQueue{Name: task.DefaultQueue, Concurrency: pick(w, 0, 0, 2), Paused: w.random.IntN(4) == 0}
		q.Owners = pick(w, nil, []account.ID{member})
		w.pass(q)
	case 1:
		s.setCalendar()
	case 2:
		u := &ledger.UpdateUser{ID: member, Disabled: new(w.random.IntN(4) == 0)}
		u.Role = pick(w, account.Member, account.Member, account.Operator, account.Auditor)
		u.MaxLogBytes, u.MaxBytes = new(pick[int64](w, 0, 20_000)), new(pick[int64](w, 0, 2000))
		w.pass(u)
	case 3:
		s.backup = len(w.log)
	default:
		if s.bursts {
			c := must(w.put("", fmt.Sprintf(`{"schedule": {"at": %q}}`, w.believed().Add(2*time.Second))))
			w.pass(&ledger.SaveBatch{Saves: slices.Repeat([]ledger.Save{*c}, 200)})
		}
	}
}

func (s *simulation) mishap() {
	w := s.world
	switch w.random.IntN(8) {
	case 0:
		w.now = w.now.Add(pick(w, -20*time.Second, -time.Second, 4*time.Second, 50*time.Second))
		w.pass(nil)
	case 1:
		w.elapse(pick(w, 0, 3*time.Second, 90*time.Second))
		w.boot()
	case 2, 3:
		w.slow, w.mute = w.random.IntN(3) == 0, !w.self.Local && w.random.IntN(3) == 0
		w.stall = pick(w, "", "", "", reason.DiskFull)
	case 4:
		s.restoreAndRelease()
	case 5:
		s.jumpClock()
	default:
		s.correctClock()
	}
}

// restoreAndRelease loses all since the backup. What ran since may run again, so the referee starts over too.
func (s *simulation) restoreAndRelease() {
	if s.ahead != 0 {
		return // what an admin skips after a restore stays skipped, whatever the clock does
	}
	s.restore(s.backup)
	s.ref, s.performed = newReferee(s.t), map[protocol.Ticket]bool{}
	for _, f := range s.log {
		for _, p := range must(f.Events("")) {
			s.ref.read(p)
		}
	}
	s.boot()
	s.wait(2 * time.Second)
	for s.state.Restored {
		s.pass(&ledger.Release{Skip: s.random.IntN(2) == 0})
	}
}

func (s *simulation) jumpClock() {
	if s.ahead != 0 {
		return
	}
	s.ahead = pick(s.world, 3*24*time.Hour, 40*24*time.Hour)
	s.now = s.now.Add(s.ahead)
	switch s.random.IntN(8) {
	case 0:
		s.wait(6 * time.Minute)
	case 1, 2, 3:
		s.boot()
	}
	s.wait(8 * time.Second)
	const retention = 30 * 24 * time.Hour
	if cutoff, right := s.state.Cutoff(s.believed(), retention), s.now.Add(-s.ahead-retention); cutoff > right.Add(2*time.Minute) {
		s.t.Fatalf("history up to %s would expire, but only that up to %s is old enough", cutoff, right)
	}
}

func (s *simulation) correctClock() {
	if s.ahead == 0 {
		return
	}
	s.now, s.ahead, s.stall = s.now.Add(-s.ahead), 0, ""
	if s.random.IntN(2) == 0 {
		s.boot()
	}
	s.wait(2 * time.Second)
	for t := range s.state.Tasks(ledger.Filter{Status: task.Active}) {
		s.ref.checkAwake(t, s.now)
	}
}
