package ledger

import (
	"slices"

	"github.com/google/uuid"

	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/reason"
	"github.com/belfry/belfry/domain/task"
)

func (ctl *Control) decide(tx *Tx, req *Request) Outcome {
	t := tx.TaskByID(ctl.Task)
	if t == nil || t.Owner != ctl.Owner || !t.Visible() && ctl.Verb != Cancel {
		return refused(problem.New(problem.NotFound, "the task no longer exists"))
	}
	if err := CheckVersion("task", t.Version, ctl.IfVersion); err != nil {
		return refused(err)
	}
	if ctl.Seen != 0 && ctl.Seen != t.Change {
		return Outcome{Stale: true}
	}
	switch ctl.Verb {
	case Pause:
		return tx.pause(req, t)
	case Restart:
		return tx.restart(req, t, ctl.Save)
	case Delete:
		return tx.change(req, tx.forgoDue(t, task.Because(reason.TaskDeleted)), &Event{Type: TaskDeleted})
	case Cancel:
		return tx.cancel(req, t, ctl.Run.ID)
	}
	if err := tx.CheckUses(t.Owner, new(t.Traits())); err != nil {
		return refused(err)
	}
	if t.Status().Finished() {
		if err := tx.checkTaskCount(t.Owner); err != nil {
			return refused(err)
		}
	}
	if ctl.Verb == Resume {
		return tx.resume(req, t)
	}
	return tx.request(req, t, ctl)
}

func (tx *Tx) pause(req *Request, t *task.Task) Outcome {
	// Pausing again also holds the runs that were asked for during the pause.
	if t.Pause != nil && !slices.ContainsFunc(t.Open, func(r *task.Run) bool { return r.Forced && r.Waiting() }) {
		return unchanged(t)
	}
	if status := t.Status(); status.Finished() {
		return refused(problem.New(problem.Conflict, "the task is %s, so there is nothing to pause", status))
	}
	return tx.change(req, t, &Event{Type: TaskPaused})
}

func (tx *Tx) resume(req *Request, t *task.Task) Outcome {
	if t.Pause == nil {
		return unchanged(t)
	}
	e := &Event{Type: TaskResumed}
	t = tx.Settle(t)
	switch tr := t.Traits(); {
	case tr.Once:
	case !t.Pause.Stopped:
		t = tx.forgoDue(t, nil)
	case t.Next != 0 && t.Next <= tx.Now:
		e.Clock = &Clock{Cursor: tx.Now, Next: tx.after(t, tx.Now)}
		tx.passOver(t, e, task.Gap{Span: task.Span{From: t.Next, To: tx.Now}, Waived: true})
	}
	return tx.change(req, t, e)
}

// restart resumes a task with an edit, and gives up the retries that it waited for.
// The pause ends last, so a crash halfway leaves the task paused.
func (tx *Tx) restart(req *Request, t *task.Task, edit *Save) Outcome {
	if status := t.Status(); status != task.Paused {
		return refused(problem.New(problem.Conflict, "the task is %s, not paused", status))
	}
	if err := tx.CheckUses(t.Owner, new(edit.Spec.Traits())); err != nil {
		return refused(err)
	}
	if o := tx.save(req, edit, nil); o.Err != nil || o.Stale {
		return o
	}
	t = tx.TaskByID(t.ID)
	for _, r := range t.Open {
		if r.Status == task.Retrying && r.Cancel == nil {
			r = new(*r)
			r.Cancel = &task.Reason{Code: reason.TaskRestarted, User: req.Actor}
			t = tx.emit(t, &Event{Type: CancelRequested, Origin: req.Origin, Run: r})
		}
	}
	return tx.resume(req, t)
}

// cancel stops a run. A backfill's first id stands for all that is left of it.
func (tx *Tx) cancel(req *Request, t *task.Task, id uuid.UUID) Outcome {
	o := refused(problem.New(problem.Conflict, "the run has ended already"))
	for _, r := range t.Open {
		switch {
		case !r.Status.Unfinished() || r.ID != id && (r.First == nil || *r.First != id):
		case r.Cancel == nil:
			r = new(*r)
			r.Cancel = &task.Reason{Code: reason.Cancelled, User: req.Actor, Text: req.Reason}
			o = tx.change(req, t, &Event{Type: CancelRequested, Run: r})
			t = o.Task.Task
		case o.Err != nil:
			o = unchanged(t)
		}
	}
	return o
}
