package ledger

import (
	"cmp"
	"slices"

	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/protocol"
	"github.com/belfry/belfry/domain/task"
)

// Offer announces a waiting run to the executors. It changes no state: only a
// claim starts a run, so offering twice is harmless.
func (tx *Tx) Offer(t *task.Task, r *task.Run) {
	tr := t.Traits()
	tx.emit(t, &Event{Type: RunDue, Run: r, Route: tr.Route()})
}

// Start decides an executor's claim. It is the one place where an attempt
// begins, and it looks at the task as it is now, so any change decided before
// it wins. delay is what the run has waited for, if that is worth recording.
func (tx *Tx) Start(ticket protocol.Ticket, executor string, delay *task.Reason) (protocol.Grant, bool) {
	t := tx.Task(task.NumberIn(ticket.Run))
	r := t.RunByID(ticket.Run)
	if r == nil || tx.Restored {
		return protocol.Grant{}, false
	}
	if RunsOn(r, ticket, executor) {
		// The executor never heard the answer. It does not claim what it has begun.
		g, err := tx.Grant(t, r, ticket.Attempt)
		if err != nil {
			ending := task.Ending{Status: task.Failed, Reason: task.FreeText(problem.From(err).Message)}
			tx.End(protocol.Result{Ticket: ticket, Ending: ending}, executor)
		}
		return g, err == nil
	}
	if status, _ := tx.overtaken(t, r); status != "" || len(r.Attempts)+1 != ticket.Attempt ||
		r.ReadyAt() > tx.Now || !slices.Contains(t.InTurn(), r) {
		return protocol.Grant{}, false
	}
	g, err := tx.Grant(t, r, ticket.Attempt)
	if err != nil {
		tx.finish(t, &Event{Run: r.Ended(task.Failed, task.FreeText(problem.From(err).Message))})
		return protocol.Grant{}, false
	}
	e := &Event{Type: RunStarted, Run: r.Spanning(0, 1), Rest: tx.restOf(t, r)}
	if at := LateAt(t, r); at != 0 && at <= tx.Now {
		e.Troubles = troubles(t, task.TroubleLate)
	}
	if r.Fresh() {
		e.Run.Delay = cmp.Or(r.Delay, delay)
	}
	e.Run.Status, e.Run.Reason, e.Run.NotBefore = task.Running, nil, 0
	e.Run.Attempts = append(slices.Clip(r.Attempts), task.Attempt{
		Executor: executor, Version: t.Version, JarDigest: g.JarDigest, Started: tx.Now,
	})
	tx.emit(t, e)
	return g, true
}

// restOf is what remains of a range without its first time, or nil.
func (tx *Tx) restOf(t *task.Task, r *task.Run) *task.Run {
	if r.Count <= 1 {
		return nil
	}
	var next task.Instant
	if r.Trigger != task.Backfill {
		next = tx.after(t, r.At)
	} else if plan, err := tx.PastScheduleOf(t); err == nil {
		next = task.Found(plan.Next(r.At.Time()))
	}
	if next == 0 || next > r.Until || r.Count == 2 {
		next = r.Until // a calendar edit may have moved the times between
	}
	rest := t.NewRun(r.Trigger, next, tx.Now).Spanning(r.Until, r.Count-1)
	if next == r.Until {
		rest = rest.Spanning(0, 1)
	}
	if r.Trigger == task.Backfill {
		rest.First = cmp.Or(r.First, &r.ID)
	}
	rest.Delay, rest.Forced, rest.Late = r.Delay, r.Forced, true
	return rest
}

// RunsOn reports whether the ticket's attempt of r is running on that executor.
func RunsOn(r *task.Run, ticket protocol.Ticket, executor string) bool {
	return r != nil && r.Status == task.Running && len(r.Attempts) == ticket.Attempt && r.Latest().Executor == executor
}

// End records an attempt's result and what follows it. A result for an attempt
// that is not running there, such as one already recorded as lost, is dropped.
func (tx *Tx) End(f protocol.Result, executor string) {
	t := tx.Task(task.NumberIn(f.Run))
	r := t.RunByID(f.Run)
	if !RunsOn(r, f.Ticket, executor) {
		return
	}
	r = new(*r)
	r.Attempts = slices.Clone(r.Attempts)
	a := &r.Attempts[f.Attempt-1]
	a.Ending, a.Finished = f.Ending, max(a.Started, tx.Now.Add(-f.Ago))
	if r.Cancel != nil && f.Status == task.Cancelled {
		a.Reason = r.Cancel
	}
	e := &Event{Body: f.Body}
	if f.Status == task.Lost {
		e.Troubles = troubles(t, task.TroubleLost)
	}
	tr := t.Traits()
	wait, again := tr.NextAttempt(r, f.RetryAfter)
	switch {
	case f.Status == task.Succeeded:
		e.Run = r.Ended(task.Succeeded, f.Reason)
	case r.Cancel != nil:
		e.Run = r.Ended(task.Cancelled, r.Cancel)
	case !again || t.Deleted:
		e.Run = r.Ended(f.Status, f.Reason)
	default:
		r.Status, r.Reason, r.NotBefore = task.Retrying, f.Reason, tx.Now.Add(wait)
		e.Type, e.Run = RunRetrying, r
		tx.emit(t, e)
		return
	}
	tx.finish(t, e)
}

// Grant describes the attempt of a run with that number, or says why it cannot be made.
func (s *State) Grant(t *task.Task, r *task.Run, attempt int) (protocol.Grant, error) {
	tr := t.Traits()
	if err := s.CheckUses(t.Owner, &tr); err != nil {
		return protocol.Grant{}, err
	}
	g := protocol.Grant{
		Ticket: protocol.Ticket{Run: r.ID, Attempt: attempt}, Task: t.ID, Version: t.Version, At: r.At,
		Spec: t.Definition, Owner: t.Owner, Role: s.User(t.Owner).Role,
	}
	if tr.Kind == task.KindJar {
		g.JarDigest = s.JarDigest(t.Owner, tr.Target, tr.Digest)
	}
	for _, name := range tr.SecretNames() {
		g.Secrets = append(g.Secrets, s.Secret(t.Owner, name))
	}
	return g, nil
}
