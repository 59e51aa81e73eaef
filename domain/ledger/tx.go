package ledger

import (
	"cmp"
	"fmt"
	"math/rand/v2"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/clock"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/reason"
	"github.com/belfry/belfry/domain/task"
)

// Journal takes the events that a Tx decides and says where in the log each
// will lie. The place must be beyond after, which is the last event that this
// one depends on.
type Journal interface {
	Append(e *Event, after task.Pos) (pos task.Pos, size int)
	// Undo takes back the event that was appended last.
	Undo()
}

// Tx decides against a state that nobody else reads. The events of one command
// can fall in several frames, and a crash can come between any two, so each
// event leaves a state that makes sense: Settle finishes what is left.
type Tx struct {
	*State
	Now     task.Instant
	Journal Journal
	Random  rand.Source
	// Observe sees each event after it is applied, with its task before and after.
	Observe func(e *Event, old, t *task.Task)

	// Failed, if set, is told of each decision that broke down.
	Failed func(fault error, stack []byte)
	// Stall is the latest time in which the writer could start nothing.
	Stall Stall

	budgets map[account.ID]*budget
	// unapplied is set while the journal holds an event that the state does not.
	unapplied bool
	// event holds each event about a task in turn, so the journal and Observe must not keep one.
	event Event
}

// Stall is a time in which no run could start, and why.
type Stall struct {
	task.Span
	Code reason.Code
}

// emit logs and applies an event about t, which is nil for a new task and for
// the catalog. It returns the task as it is afterwards, or nil if it is gone.
// It panics on an event that cannot be stored; see Guard.
func (tx *Tx) emit(t *task.Task, given *Event) *task.Task {
	e := &tx.event
	if t == nil && given.Task == nil {
		e = new(Event) // the catalog may keep it
	}
	*e = *given
	e.V, e.Time = Format, tx.Now
	var after task.Pos
	if t != nil {
		e.Task, e.Owner, after = &t.ID, cmp.Or(e.Owner, t.Owner), t.Latest()
		if e.Type.IsChange() {
			e.Prev, e.Link = t.Change, linkAfter(t)
		}
	} else if e.Task == nil {
		tx.stamp(e)
	}
	if e.Run != nil {
		e.Run, e.Body = e.Run.Clipped(), task.Clip(e.Body, maxBody)
	}
	pos, size := tx.Journal.Append(e, after)
	tx.unapplied = true
	if size > MaxEvent {
		panic(problem.New(problem.TooLarge, "its %s event would take %d KiB, and the log takes at most %d KiB", e.Type, size>>10, MaxEvent>>10))
	}
	old, t, err := tx.Apply(e, pos)
	if err != nil {
		panic(fmt.Sprintf("decided an event that does not apply: %v", err))
	}
	tx.unapplied = false
	tx.spend(e.Owner, size)
	tx.Observe(e, old, t)
	*given = *e
	return t
}

// maxBody is more than an executor keeps of any response.
const maxBody = 64 << 10

// change emits the change that a command asked for.
func (tx *Tx) change(req *Request, t *task.Task, e *Event) Outcome {
	e.Origin, e.Receipt = req.Origin, req.Receipt
	if after := tx.emit(t, e); after != nil {
		t = after
	}
	o := unchanged(t)
	o.Event, o.Version, o.Created = e, e.Version, e.Version == 1
	return o
}

func unchanged(t *task.Task) Outcome {
	if t == nil {
		return Outcome{}
	}
	return Outcome{ID: t.ID, Task: &StoredTask{t}}
}

// Execute decides a request. The dispatcher answers an Inspect and an ExecutorUpdate.
func (tx *Tx) Execute(req *Request) Result {
	switch c := req.Command.(type) {
	case decider:
		return Result{Outcome: tx.once(req, req.Receipt, req.Command.Target(), func() Outcome { return c.decide(tx, req) })}
	case *SaveBatch:
		items := make([]Outcome, len(c.Saves))
		for i := range c.Saves {
			s := &c.Saves[i]
			items[i] = tx.once(req, s.Receipt, s.Target(), func() Outcome { return tx.save(req, s, s.Receipt) })
		}
		return Result{Items: items}
	}
	return Result{Outcome: refused(errUnknownCommand())}
}

// once decides a command that is allowed, unless its idempotency key says that it has been.
func (tx *Tx) once(req *Request, r *Receipt, target Target, decide func() Outcome) (o Outcome) {
	if pos, err := tx.Recall(r, tx.Now); pos != 0 || err != nil {
		return Outcome{Recalled: pos, ID: tx.recalledTask(pos), Err: problem.From(err)}
	}
	err := tx.authorize(req, target.Needs, target.Owner)
	if err == nil && req.IfVersion != 0 {
		err = CheckVersion(target.Kind, tx.Version(target.Ref), req.IfVersion)
	}
	if err == nil && !target.Frees {
		err = tx.checkBudget(req.By.User)
	}
	if err == nil {
		err = tx.Guard(func() { o = tx.remember(req, r, decide()) })
	}
	if err != nil {
		return refused(err)
	}
	return o
}

// TakeOver records that a new writer runs from now on.
func (tx *Tx) TakeOver(node string) {
	outage := &Outage{From: tx.Alive, To: tx.Now, Node: node}
	if tx.Seq == tx.Epoch && tx.Outage.From != 0 {
		outage.From = tx.Outage.From // the last writer died before it did anything
	}
	tx.emit(nil, &Event{Type: WriterStarted, Outage: outage})
	if behind := tx.Alive.Sub(tx.Now); tx.Alive != 0 && behind > clock.Tolerance {
		tx.Jumped(-behind)
	}
}

// Target implements Command.
func (*Release) Target() Target { return Target{Needs: account.Administer} }

func (r *Release) decide(tx *Tx, req *Request) Outcome {
	if !tx.Restored {
		return refused(problem.New(problem.Conflict, "this server is not waiting after a restore"))
	}
	return tx.change(req, nil, &Event{Type: LogReleased, Release: r, Outage: &Outage{From: tx.RestoredFrom, To: tx.Now}})
}
