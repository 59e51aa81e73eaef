package dispatch

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/clock"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/protocol"
	"github.com/belfry/belfry/domain/reason"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/projections/occurrences"
	"github.com/belfry/belfry/streams/eventlog"
)

// world is a writer, a log and one executor with no I/O: time is a variable,
// and a crash is a replay of the frames that were written.
type world struct {
	t      testing.TB
	random *rand.Rand
	// now is what the wall clock reads. The writer acts on what clock makes of it.
	now    task.Instant
	uptime time.Duration
	clock  *clock.Clock
	jumped time.Duration

	log   []*eventlog.Frame
	state *ledger.State
	tx    *ledger.Tx
	batch *eventlog.Batch
	d     *Dispatcher
	sleep time.Duration
	// written sees each event once it is in the log.
	written func(ledger.Placed)
	// crashes, when set, says before each frame whether the writer dies instead.
	crashes      func() bool
	expectFaults bool

	self protocol.Executor
	// mute executors say nothing, though their jobs go on. Slow ones claim only when told to.
	mute, slow bool
	// stall, when set, is why the writer may start nothing.
	stall  reason.Code
	offers []protocol.Ticket
	jobs   []job
	// behave decides how long an attempt takes and how it ends.
	behave func(protocol.Grant) (time.Duration, protocol.Result)
}

type job struct {
	protocol.Result
	ends time.Duration
}

func newWorld(t testing.TB, seed uint64, start time.Time) *world {
	return &world{
		t: t, random: rand.New(rand.NewPCG(seed, 1)), now: task.At(start), written: func(ledger.Placed) {},
		self: protocol.Executor{ID: "x0", Node: "x", Processes: 4, Requests: 64, Java: true, Local: true},
	}
}

func (w *world) replay() *ledger.State {
	s := ledger.NewState()
	for _, f := range w.log {
		events, err := f.Events("")
		if err == nil {
			err = eventlog.Fold(s, f, events)
		}
		if err != nil {
			w.t.Fatal(err)
		}
	}
	return s
}

func (w *world) snapshot(s *ledger.State) []byte {
	var out bytes.Buffer
	if err := s.WriteSnapshot(&out); err != nil {
		w.t.Fatal(err)
	}
	return out.Bytes()
}

// boot starts a writer on what the log holds, by way of a snapshot. A local executor dies with the old one.
func (w *world) boot() {
	var err error
	if w.state, err = ledger.ReadSnapshot(bytes.NewReader(w.snapshot(w.replay()))); err != nil {
		w.t.Fatal(err)
	}
	if w.self.Local {
		w.self.ID, w.jobs = fmt.Sprint("x", len(w.log)), nil
	}
	w.tx = &ledger.Tx{State: w.state, Random: w.random, Observe: func(*ledger.Event, *task.Task, *task.Task) {}}
	w.tx.Failed = func(fault error, stack []byte) {
		if !w.expectFaults {
			w.t.Fatalf("%v\n%s", fault, stack)
		}
	}
	w.clock, w.jumped = clock.New(func() time.Time { return w.now.Time() }, func() time.Duration { return w.uptime }, func(string) {}), 0
	w.begin()
	w.tx.TakeOver("node")
	w.d = TakeOver(w.tx, new(occurrences.Stream), func() time.Duration { return w.uptime }, w.self.Local)
	w.sleep = 0
	w.commit()
}

func (w *world) begin() {
	w.batch = new(eventlog.Batch)
	w.batch.Reset(w.state.Seq)
	reading := w.clock.Read()
	w.tx.Now, w.tx.Journal = task.At(reading.Now), w.batch
	if reading.Jumped != w.jumped {
		w.tx.Jumped(reading.Jumped - w.jumped)
	}
	w.jumped = reading.Jumped
}

// believed is the time that the writer acts on.
func (w *world) believed() task.Instant { return task.At(w.clock.Now()) }

// restore goes back to a backup of the log's first frames.
func (w *world) restore(frames int) {
	w.log, w.jobs, w.offers = w.log[:frames:frames], nil, nil
	w.self.ID += "r"
	s, batch := w.replay(), new(eventlog.Batch)
	batch.Reset(s.Seq)
	e := &ledger.Event{V: ledger.Format, Type: ledger.LogRestored, Time: w.now, Outage: &ledger.Outage{From: s.Alive, To: w.now}}
	batch.Append(e, 0)
	eventlog.Seal(s, batch.Frames()[0], "restore", w.now)
	w.log = append(w.log, batch.Frames()[0])
}

// commit reports whether the writer survived.
func (w *world) commit() bool {
	for _, f := range w.batch.Frames() {
		if w.crashes != nil && w.crashes() {
			w.boot()
			return false
		}
		if len(f.Data) > 1<<20 {
			w.t.Fatalf("NATS refuses a frame of %d bytes, and would for ever", len(f.Data))
		}
		eventlog.Seal(w.state, f, "writer", w.tx.Now)
		w.log = append(w.log, f)
		events, err := f.Events("")
		if err != nil {
			w.t.Fatal(err)
		}
		for _, p := range events {
			w.written(p)
			if p.Event.Type == ledger.RunDue {
				w.offers = append(w.offers, protocol.Ticket{Run: p.Event.Run.ID, Attempt: len(p.Event.Run.Attempts) + 1})
			}
		}
	}
	return true
}

// pass is one pass of the writer, with the executor's update and maybe a command.
func (w *world) pass(c ledger.Command) ledger.Result { return w.request(&ledger.Request{Command: c}) }

func (w *world) request(req *ledger.Request) (result ledger.Result) {
	w.begin()
	if req.Command != nil {
		req.Actor = "ana"
		result = w.tx.Execute(req)
	}
	u := &protocol.Update{Executor: w.self}
	orders := new(protocol.Orders)
	if !w.mute {
		for _, j := range w.jobs {
			if j.ends <= w.uptime {
				u.Results = append(u.Results, j.Result)
			}
		}
		for _, ticket := range w.offers {
			if !w.slow && !slices.Contains(u.Claims, ticket) && !slices.ContainsFunc(w.jobs, func(j job) bool { return j.Ticket == ticket }) {
				u.Claims = append(u.Claims, ticket)
			}
		}
		orders = w.d.Update(u)
	}
	heard := len(w.offers)
	w.sleep = w.d.Advance(w.stall)
	if !w.commit() {
		return ledger.Result{}
	}
	w.d.Orders(func(string, *protocol.Orders) {})
	if w.mute {
		return result
	}
	if !w.slow {
		w.offers = w.offers[heard:]
	}
	w.jobs = slices.DeleteFunc(w.jobs, func(j job) bool { return j.ends <= w.uptime })
	for _, g := range orders.Grants {
		takes, f := w.behave(g)
		f.Ticket = g.Ticket
		w.jobs = append(w.jobs, job{f, w.uptime + takes})
	}
	for i, j := range w.jobs {
		if slices.Contains(orders.Cancel, j.Ticket) {
			w.jobs[i].ends, w.jobs[i].Ending = w.uptime, task.Ending{Status: task.Cancelled}
		}
	}
	return result
}

// settle makes passes until nothing more happens at this instant.
func (w *world) settle() {
	for quiet, passes := 0, 0; quiet < 2; passes++ {
		frames := len(w.log)
		w.pass(nil)
		if len(w.log) > frames || w.sleep == 0 {
			quiet = 0
		} else {
			quiet++
		}
		if passes > 100_000 {
			w.t.Fatal("the scheduler never comes to rest")
		}
	}
}

// wait lets time pass, stopping wherever something is due.
func (w *world) wait(d time.Duration) {
	for end := w.uptime + d; ; {
		w.settle()
		if w.uptime == end {
			return
		}
		step := end - w.uptime
		if w.sleep < maxSleep || len(w.d.offers) > 0 || w.mute && len(w.d.flights) > 0 {
			step = min(step, w.sleep)
		}
		if w.believed() != w.now {
			step = min(step, time.Second)
		}
		if !w.state.Restored && w.stall == "" {
			step = min(step, w.untilTimer())
		}
		for _, j := range w.jobs {
			if j.ends > w.uptime {
				step = min(step, j.ends-w.uptime)
			}
		}
		w.elapse(max(step.Truncate(time.Microsecond), time.Microsecond))
	}
}

func (w *world) untilTimer() time.Duration {
	wait := time.Duration(math.MaxInt64)
	alarm, _ := w.d.alarms.First()
	for _, at := range []task.Instant{w.d.due.Next(), task.Instant(alarm.At)} {
		if at != 0 {
			wait = min(wait, at.Sub(w.believed()))
		}
	}
	for _, p := range w.d.notices {
		wait = min(wait, p.until-w.uptime)
	}
	for id, e := range w.d.executors {
		if id != w.self.ID { // one from before a restore, whose lease runs out
			wait = min(wait, e.heard+protocol.Lease+leaseMargin+time.Microsecond-w.uptime)
		}
	}
	return wait
}

func (w *world) elapse(d time.Duration) { w.now, w.uptime = w.now.Add(d), w.uptime+d }

// member is the first user that is added. The tasks whose names start with "member" are theirs.
const member account.ID = 1

func ownerOf(name string) account.ID {
	if strings.HasPrefix(name, "member") {
		return member
	}
	return account.Root
}

func (w *world) task(name string) *task.Task { return w.state.TaskByName(ownerOf(name), name) }

func addMember() ledger.Command {
	return &ledger.CreateUser{Email: "member@example.com", Role: account.Member}
}

// put prepares the command that saves a task, whose action is an HTTP call unless it names one.
func (w *world) put(name, body string) (*ledger.Save, error) {
	draft := ledger.Draft{Owner: ownerOf(name), Replaces: w.task(name), Zone: "UTC", Spec: &task.Spec{Name: name}}
	if err := json.Unmarshal([]byte(body), &draft.Spec); err != nil {
		w.t.Fatal(err)
	}
	if draft.Spec.Action == (task.Action{}) {
		draft.Spec.Action.HTTP = &task.HTTPAction{URL: "http://receiver.invalid/"}
	}
	save, err := w.state.Prepare(&draft, w.believed())
	return &save, err
}

func control(verb ledger.Verb, t *task.Task, r *task.Run) *ledger.Control {
	return &ledger.Control{Verb: verb, Task: t.ID, Owner: t.Owner, Run: r}
}

func (w *world) checkReplay() {
	if !bytes.Equal(w.snapshot(w.state), w.snapshot(w.replay())) {
		w.t.Fatal("a replay of the log gives another state than the writer has")
	}
}
