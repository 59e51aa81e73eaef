package history

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/rs/zerolog"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/dispatch"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/protocol"
	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/projections/occurrences"
	"github.com/belfry/belfry/streams/broker"
	"github.com/belfry/belfry/streams/eventlog"
)

const member account.ID = 1

// past is a log that the real scheduler wrote, and a model of it that follows no links: each run as its last event left it.
type past struct {
	t      *testing.T
	log    eventlog.Log
	random *rand.Rand
	tx     *ledger.Tx
	batch  eventlog.Batch
	d      *dispatch.Dispatcher
	uptime time.Duration

	offered, running []protocol.Ticket
	model            map[uuid.UUID]Entry
	// records holds the places of each task's outcomes, in order.
	records map[uuid.UUID][]task.Pos
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newPast runs three tasks for hours. Runs overlap, end out of order, fail and are retried; the third task is deleted.
func newPast(t *testing.T, seed uint64) *past {
	b, err := broker.Open(t.Context(), broker.Config{Dir: t.TempDir(), Log: zerolog.Nop()})
	must(t, err)
	t.Cleanup(b.Close)
	p := &past{t: t, log: eventlog.Log{Broker: b}, random: rand.New(rand.NewPCG(seed, 0))}
	p.model, p.records = map[uuid.UUID]Entry{}, map[uuid.UUID][]task.Pos{}
	p.tx = &ledger.Tx{State: ledger.NewState(), Now: task.At(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)), Journal: &p.batch, Random: p.random}
	p.tx.Failed = func(fault error, stack []byte) { t.Fatalf("%v\n%s", fault, stack) }
	p.batch.Reset(0)
	p.d = dispatch.TakeOver(p.tx, new(occurrences.Stream), func() time.Duration { return p.uptime }, true)
	p.execute(&ledger.CreateUser{Email: "member@example.com", Role: account.Member})
	for i, owner := range []account.ID{account.Root, member, account.Root} {
		spec := &task.Spec{
			Schedule: schedule.Spec{Every: "1m"}, Action: task.Action{HTTP: &task.HTTPAction{URL: "https://example.com/"}},
			Overlap: []task.Overlap{task.OverlapAllow, task.OverlapSkip, task.OverlapQueue}[i], Retry: &task.Retry{MaxAttempts: 2},
		}
		save, err := p.tx.Prepare(&ledger.Draft{Spec: spec, Owner: owner, Zone: "UTC"}, p.tx.Now)
		must(t, err)
		p.execute(&save)
	}
	for step := range 100 {
		target := p.tx.Task(1 + p.random.Uint64N(2))
		if step < 70 && step%3 == 0 {
			target = p.tx.Task(3)
		}
		control := &ledger.Control{Verb: ledger.RunNow, Task: target.ID, Owner: target.Owner}
		failed := p.runs(func(e Entry) bool { return e.Task == target.ID && e.Run.Status == task.Failed })
		switch roll := p.random.IntN(8); {
		case step == 70:
			p.execute(&ledger.Control{Verb: ledger.Delete, Task: p.tx.Task(3).ID, Owner: account.Root})
		case roll == 0:
			p.execute(control)
		case (roll == 1 || target.Number == 3) && len(failed) > 0:
			e := failed[p.random.IntN(len(failed))]
			control.Verb, control.Run, control.Record = ledger.Retry, e.Run, e.Pos
			p.execute(control)
		}
		p.pass([]time.Duration{time.Second, 40 * time.Second, time.Minute, time.Minute, 5 * time.Minute}[p.random.IntN(5)])
	}
	return p
}

func (p *past) execute(c ledger.Command) {
	if result := p.tx.Execute(&ledger.Request{Command: c}); result.Err != nil {
		p.t.Fatal(result.Err)
	}
}

// pass claims what was offered, ends half of what runs, commits, and lets time go by.
func (p *past) pass(then time.Duration) {
	u := &protocol.Update{Executor: protocol.Executor{ID: "x", Requests: 1000, Local: true}, Claims: p.offered}
	p.running = slices.DeleteFunc(p.running, func(ticket protocol.Ticket) bool {
		status := []task.RunStatus{task.Succeeded, task.Failed, task.Failed, "", ""}[p.random.IntN(5)]
		if status != "" {
			u.Results = append(u.Results, protocol.Result{Ticket: ticket, Ending: task.Ending{Status: status}, Body: fmt.Sprint(ticket)})
		}
		return status != ""
	})
	for _, g := range p.d.Update(u).Grants {
		p.running = append(p.running, g.Ticket)
	}
	p.d.Advance("")
	p.offered = nil
	for _, f := range p.batch.Frames() {
		eventlog.Seal(p.tx.State, f, "writer", p.tx.Now)
		must(p.t, p.log.Append(p.t.Context(), f))
		must(p.t, f.Each("", 0, p.observe))
	}
	p.batch.Reset(p.tx.Seq)
	p.tx.Now, p.uptime = p.tx.Now.Add(then), p.uptime+then
}

func (p *past) observe(at ledger.Placed) error {
	e := at.Event
	for _, run := range append(e.More, e.Run, e.Rest) {
		if run != nil {
			p.model[run.ID] = Entry{Run: run, Task: *e.Task, Owner: e.Owner}
		}
	}
	switch e.Type {
	case ledger.RunFinished:
		p.model[e.Run.ID] = Entry{Run: e.Run, Task: *e.Task, Owner: e.Owner, Pos: at.Pos}
		p.records[*e.Task] = append(p.records[*e.Task], at.Pos)
	case ledger.RunDue:
		ticket := protocol.Ticket{Run: e.Run.ID, Attempt: len(e.Run.Attempts) + 1}
		if !slices.Contains(p.offered, ticket) {
			p.offered = append(p.offered, ticket)
		}
	}
	return nil
}

// runs picks from the model, by task and then serial, highest first.
func (p *past) runs(picks func(Entry) bool) []Entry {
	all := slices.SortedFunc(maps.Values(p.model), func(a, b Entry) int {
		return cmp.Or(cmp.Compare(task.NumberIn(b.Task), task.NumberIn(a.Task)), cmp.Compare(b.Run.Serial, a.Run.Serial))
	})
	return slices.DeleteFunc(all, func(e Entry) bool { return !picks(e) })
}

func (p *past) same(what string, got, want []Entry) {
	p.t.Helper()
	brief := func(entries []Entry) (lines []string) {
		for _, e := range entries {
			if e.Run != nil {
				lines = append(lines, fmt.Sprintf("%d/%d %s at %d", task.NumberIn(e.Task), e.Run.Serial, e.Run.Status, e.Pos))
			}
		}
		return lines
	}
	if !slices.Equal(brief(got), brief(want)) {
		p.t.Fatalf("%s:\n got %q\nwant %q", what, brief(got), brief(want))
	}
}

// checkTasks compares each run, and each task's list from every serial, with those of the model that are kept.
func (p *past) checkTasks(kept func(Entry) bool) {
	r := NewReader(p.log, p.tx.State)
	for _, e := range p.runs(func(Entry) bool { return true }) {
		found, err := r.Run(p.t.Context(), e.Run.ID)
		must(p.t, err)
		p.same("by id", []Entry{found}, p.runs(func(other Entry) bool { return other.Run == e.Run && kept(e) }))
		t := p.tx.TaskByID(e.Task)
		if t == nil {
			continue
		}
		var got []Entry
		must(p.t, r.TaskRuns(p.t.Context(), t, e.Run.Serial, func(e Entry) bool { got = append(got, e); return len(got) < 5 }))
		want := p.runs(func(other Entry) bool { return other.Task == e.Task && other.Run.Serial <= e.Run.Serial && kept(other) })
		p.same(fmt.Sprint("from serial ", e.Run.Serial), got, want[:min(len(want), 5)])
	}
}

// checkPages compares the lists across tasks with the model, from a frame on.
func (p *past) checkPages(first uint64) {
	for _, q := range []Query{
		{Limit: 7}, {Limit: 3, Owner: member}, {Limit: 1, Statuses: []task.RunStatus{task.Failed}},
		{Limit: 4, Owner: account.Root, Statuses: []task.RunStatus{task.Running, task.Succeeded, task.Missed}},
	} {
		picks := func(e Entry) bool {
			return cmp.Or(q.Owner, e.Owner) == e.Owner && (q.Statuses == nil || slices.Contains(q.Statuses, e.Run.Status))
		}
		open := p.runs(func(e Entry) bool { return picks(e) && e.Pos == 0 })
		finished := p.runs(func(e Entry) bool { return picks(e) && e.Pos.Seq() >= first })
		slices.SortFunc(finished, func(a, b Entry) int { return cmp.Compare(b.Pos, a.Pos) })
		var got []Entry
		for more := true; more; more = q.Cursor != "" {
			page, next, err := NewReader(p.log, p.tx.State).Runs(p.t.Context(), q)
			if err != nil || len(page) > q.Limit {
				p.t.Fatalf("%+v gave %d runs, %v", q, len(page), err)
			}
			got, q.Cursor = append(got, page...), next
		}
		p.same(fmt.Sprintf("%+v", q), got, append(open, finished...))
	}
}

// checkAnswers asks why of each due time that has an outcome, and for the response to each attempt.
func (p *past) checkAnswers() {
	r := NewReader(p.log, p.tx.State)
	for _, e := range p.runs(func(e Entry) bool { return e.Pos != 0 && p.tx.TaskByID(e.Task) != nil }) {
		for i := range e.Run.Attempts {
			body, err := r.Body(p.t.Context(), e, i+1)
			if want := fmt.Sprint(protocol.Ticket{Run: e.Run.ID, Attempt: i + 1}); err != nil || body != want {
				p.t.Fatalf("the body is %q, want %q, %v", body, want, err)
			}
		}
		for at := e.Run.At; at <= e.Run.Last() && e.Run.Trigger.Scheduled(); at = at.Add(time.Minute) {
			a, err := r.Why(p.t.Context(), Question{Task: p.tx.TaskByID(e.Task), From: at, To: at, Now: p.tx.Now})
			if err != nil || a.Run == nil {
				p.t.Fatalf("why at %s: got %+v, %v", at, a, err)
			}
			p.same("why at "+at.String(), []Entry{*a.Run}, []Entry{e})
		}
	}
}

func TestHistoryMatchesAModel(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			p := newPast(t, seed)
			retried := func(deleted bool) int {
				return len(p.runs(func(e Entry) bool { return e.Run.Reopened && (p.tx.TaskByID(e.Task) == nil) == deleted }))
			}
			if retried(false) == 0 || retried(true) == 0 || p.tx.Task(1).Records < 2*broker.KeptOutcomes {
				t.Fatal("too little has happened to test the links")
			}
			p.checkTasks(func(Entry) bool { return true })
			p.checkPages(1)
			p.checkAnswers()

			from := uint64(1)
			for _, first := range []uint64{p.tx.Seq / 2, p.tx.Seq - 10, p.tx.Seq + 1} {
				for range 2 { // as after a trim that was cut short
					must(t, Keep(t.Context(), p.log, p.tx.State, from, first-1))
				}
				must(t, p.log.Purge(t.Context(), broker.LogStream, "", first))
				from = first
				p.checkPages(first)
				p.checkTasks(func(e Entry) bool {
					records := p.records[e.Task]
					latest := records[max(len(records)-broker.KeptOutcomes, 0):]
					return e.Pos == 0 || e.Pos.Seq() >= first || p.tx.TaskByID(e.Task).Visible() && slices.Contains(latest, e.Pos)
				})
			}
		})
	}
}
