package ledger

import (
	"cmp"
	"fmt"
	"math/rand/v2"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/task"
)

// Journal takes the events that a Tx decides and says where in the log each
// will lie. The place must be beyond after, which is the last event that this
// one depends on.
type Journal interface {
	Append(e *Event, after task.Pos) task.Pos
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

	// event holds each event about a task in turn, so the journal and Observe must not keep one.
	event Event
}

// emit logs and applies an event about t, which is nil for a new task and for
// the catalog. It returns the task as it is afterwards, or nil if it is gone.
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
			e.Prev = t.Change
		}
	}
	e.Owner = cmp.Or(e.Owner, ownerOf(t, e))
	old, t, err := tx.Apply(e, tx.Journal.Append(e, after))
	if err != nil {
		panic(fmt.Sprintf("decided an event that does not apply: %v", err))
	}
	tx.Observe(e, old, t)
	*given = *e
	return t
}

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
	if c.Saves != nil {
		items := make([]Outcome, len(c.Saves))
		for i := range c.Saves {
			items[i] = tx.save(c, &c.Saves[i])
		}
		return Result{Items: items}
	}
	if pos, err := tx.Recall(c.Receipt, tx.Now); pos != 0 || err != nil {
		return Result{Outcome: Outcome{Recalled: pos, Err: problem.From(err)}}
	}
	return Result{Outcome: tx.execute(c)}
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
}

func (tx *Tx) release(c *Command) Outcome {
	if !tx.Restored {
		return refused(problem.New(problem.Conflict, "this server is not waiting after a restore"))
	}
	return tx.change(c, nil, &Event{Type: LogReleased, Release: c.Release, Outage: &Outage{From: tx.RestoredFrom, To: tx.Now}})
}
