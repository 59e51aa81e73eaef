package ledger

import (
	"cmp"
	"fmt"
	"math/rand/v2"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/clock"
	"github.com/belfry/belfry/domain/problem"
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

// Stall is a time in which no run could start, and the reason as a clause.
type Stall struct {
	task.Span
	Reason string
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
		e.Task, after = &t.ID, t.Latest()
		if e.Type.IsChange() {
			e.Prev, e.Link = t.Change, linkAfter(t)
		}
	}
	if e.Run != nil {
		e.Run, e.Body = e.Run.Clipped(), task.Clip(e.Body, maxBody)
	}
	e.Owner = cmp.Or(e.Owner, ownerOf(t, e))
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

func ownerOf(t *task.Task, e *Event) account.ID {
	switch {
	case t != nil:
		return t.Owner
	case e.Jar != nil:
		return e.Jar.Owner
	case e.Secret != nil:
		return e.Secret.Owner
	case e.Key != nil:
		return e.Key.User
	case e.User != nil:
		return e.User.ID
	}
	return 0
}

// change emits the change that a command asked for.
func (tx *Tx) change(c *Command, t *task.Task, e *Event) Outcome {
	e.Origin, e.Receipt = c.Origin, c.Receipt
	if after := tx.emit(t, e); after != nil {
		t = after
	}
	o := unchanged(t)
	o.Event = e
	return o
}

func unchanged(t *task.Task) Outcome {
	if t == nil {
		return Outcome{}
	}
	return Outcome{ID: t.ID, Task: &StoredTask{t}}
}

// Execute decides a user's command.
func (tx *Tx) Execute(c *Command) Result {
	if c.Saves == nil {
		return Result{Outcome: tx.once(c, c.Receipt, func() Outcome { return tx.execute(c) })}
	}
	items := make([]Outcome, len(c.Saves))
	for i := range c.Saves {
		items[i] = tx.once(c, c.Saves[i].Receipt, func() Outcome { return tx.save(c, &c.Saves[i]) })
	}
	return Result{Items: items}
}

// once decides a request, unless its idempotency key says that it has been.
func (tx *Tx) once(c *Command, r *Receipt, decide func() Outcome) (o Outcome) {
	if pos, err := tx.Recall(r, tx.Now); pos != 0 || err != nil {
		return Outcome{Recalled: pos, ID: tx.recalledTask(pos), Err: problem.From(err)}
	}
	if !c.Frees() {
		if err := tx.checkBudget(c.By); err != nil {
			return refused(err)
		}
	}
	if err := tx.Guard(func() { o = tx.remember(c, r, decide()) }); err != nil {
		return refused(err)
	}
	return o
}

func (tx *Tx) execute(c *Command) Outcome {
	switch {
	case c.Control != nil:
		return tx.control(c)
	case c.Jar != nil:
		return tx.jar(c)
	case c.Calendar != nil:
		return tx.calendar(c)
	case c.Queue != nil:
		return tx.queue(c)
	case c.Secret != nil:
		return tx.secret(c)
	case c.User != nil:
		return tx.user(c)
	case c.Key != nil:
		return tx.key(c)
	case c.Release != nil:
		return tx.release(c)
	case c.Session != "":
		return tx.change(c, nil, &Event{Type: c.Session, Owner: c.By})
	case c.Expire != nil:
		tx.expire(c.Expire)
		return Outcome{}
	}
	return refused(problem.New(problem.Internal, "the scheduler does not know this command").Try("run the same version on every node"))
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

func (tx *Tx) release(c *Command) Outcome {
	if !tx.Restored {
		return refused(problem.New(problem.Conflict, "this server is not waiting after a restore"))
	}
	return tx.change(c, nil, &Event{Type: LogReleased, Release: c.Release, Outage: &Outage{From: tx.RestoredFrom, To: tx.Now}})
}
