package ledger

import (
	"cmp"

	"github.com/google/uuid"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/reason"
	"github.com/belfry/belfry/domain/task"
)

// CheckUses says why an owner cannot have a task with these traits: it is
// checked when a task is saved, and again before each attempt.
func (c *Catalog) CheckUses(owner account.ID, tr *task.Traits) error {
	u := c.User(owner)
	switch {
	case !u.Active():
		return problem.New(problem.Forbidden, "the task's owner, %s, is disabled", c.OwnerName(owner))
	case !u.Role.Owns():
		return problem.New(problem.Forbidden, "%s has the role %s, which cannot have tasks", u.Email, u.Role)
	case tr.Kind != task.KindHTTP && !u.Role.Operates():
		return problem.New(problem.Forbidden, "a %s task needs the role operator, and %s is a %s", tr.Kind, u.Email, u.Role).
			At("action").Try("ask an admin")
	case tr.Kind == task.KindJar && c.JarDigest(owner, tr.Target, tr.Digest) == "":
		if tr.Digest != "" && c.Jar(owner, tr.Target) != nil {
			return problem.Field("action.jar.digest", "the jar %s has no version with this digest", tr.Target)
		}
		return problem.Field("action.jar.name", "there is no jar named %q", tr.Target).Suggest(problem.UploadJar, tr.Target)
	case tr.Calendar != "" && c.Calendar(tr.Calendar) == nil:
		return unknownCalendar(tr.Calendar)
	}
	for _, name := range tr.SecretNames() {
		if c.Secret(owner, name) == nil {
			return problem.Field("action", "there is no secret named %.140q", name).Suggest(problem.AddSecret, name)
		}
	}
	return tr.CheckSecretBytes(func(name string) int { return c.Secret(owner, name).Size() })
}

func (tx *Tx) save(req *Request, s *Save, r *Receipt) Outcome {
	var t *task.Task
	if s.ID != uuid.Nil {
		t = tx.TaskByID(s.ID)
	}
	tr := s.Spec.Traits()
	switch cal := tx.Calendar(tr.Calendar); {
	case t != nil && !t.Visible() && s.Base == 0:
		return refused(problem.New(problem.Conflict, "the deleted task with this id still has a run going").Try("try again when it has ended"))
	case t.Visible() != (s.Base != 0), t != nil && t.Version != s.Base, s.Calendar != 0 && cal != nil && cal.Saved != s.Calendar,
		s.Upsert && t == nil && s.Spec.Name() != "" && tx.TaskByName(s.Owner, s.Spec.Name()) != nil:
		return Outcome{Stale: true}
	}
	if t != nil && t.Owner != s.Owner { // it takes a right to the old owner's tasks too
		if err := tx.authorize(req, account.Own, t.Owner); err != nil {
			return refused(err)
		}
	}
	o := Outcome{Created: t == nil}
	if t == nil || t.Definition != s.Spec || t.Owner != s.Owner || s.ResetCount && t.Used > 0 {
		if err := tx.admit(s, t, &tr); err != nil {
			return refused(err)
		}
		t = tx.store(req, s, r, t, &tr)
	}
	o.ID = t.ID
	if _, batch := req.Command.(*SaveBatch); !batch {
		o.Task = &StoredTask{t}
	}
	return o
}

func (tx *Tx) admit(s *Save, t *task.Task, tr *task.Traits) error {
	if err := tx.CheckUses(s.Owner, tr); err != nil {
		return err
	}
	if name := s.Spec.Name(); name != "" {
		if other := tx.TaskByName(s.Owner, name); other != nil && other != t {
			return problem.New(problem.NameTaken, "there is a task named %s already", name).At("name").Suggest(problem.ReplaceTask, name)
		}
	}
	growth := taskBytes(s.Spec, 0)
	if t != nil && t.Owner == s.Owner {
		growth -= taskBytes(t.Definition, 0)
	}
	if err := cmp.Or(tx.checkQueue(s.Owner, tr.Queue), tx.checkRoom(s.Owner, growth)); err != nil {
		return err
	}
	if t == nil || t.Owner != s.Owner || t.Status().Finished() {
		return tx.checkTaskCount(s.Owner)
	}
	return nil
}

func (tx *Tx) store(req *Request, s *Save, r *Receipt, t *task.Task, tr *task.Traits) *task.Task {
	saved := &Saved{Spec: s.Spec, ResetCount: s.ResetCount}
	e := &Event{Type: TaskUpdated, Origin: req.Origin, Receipt: r, Owner: s.Owner, Saved: saved, Clock: s.Clock}
	if t == nil {
		saved.Number, saved.Version = tx.LastNumber+1, 1
		e.Type, e.Task = TaskCreated, new(cmp.Or(s.ID, tx.newID(saved.Number)))
		return tx.emit(nil, e)
	}
	saved.Number, saved.Version = t.Number, t.Version+1
	if e.Clock == nil && s.ResetCount && t.Spent() {
		e.Clock = &Clock{Next: t.Next, Memo: t.Plan.Memo} // nothing was due while the count was used up
	}
	if e.Clock != nil {
		t = tx.forgoDue(t, task.Because(reason.ScheduleEdited))
		if next := e.Clock.Next; !tr.Once && (s.Clock == nil || next != 0 && next <= t.Cursor) {
			// The old schedule moved on while this one was being prepared.
			edited := &task.Task{Definition: s.Spec, Plan: &task.Plan{Memo: e.Clock.Memo}}
			cursor := tx.Now
			if !tr.AfterFinish && !t.Traits().Once {
				cursor = max(cursor, t.Cursor) // the clock has been set back over times that ran
			}
			e.Clock = &Clock{Cursor: cursor, Next: firstAfter(tx.plan(edited), cursor), Memo: e.Clock.Memo}
		}
		if !tr.Once {
			tx.passOver(t, e, task.Gap{Span: task.Span{From: t.Cursor + 1, To: e.Clock.Cursor}, Waived: true})
		}
	}
	return tx.stepOver(tx.emit(t, e))
}

func (tx *Tx) newID(number uint64) uuid.UUID {
	return task.NewID(number, tx.Random.Uint64(), tx.Random.Uint64())
}
