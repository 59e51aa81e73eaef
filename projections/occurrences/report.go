package occurrences

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/task"
)

// Inspect tells what only the dispatcher knows: the executors, the backlog, and
// which limit a run waits for.
func (d *Dispatcher) Inspect(q *ledger.Inspect) *ledger.Report {
	d.now = d.uptime()
	report := new(ledger.Report)
	if t := d.tx.TaskByID(q.Task); t != nil {
		report.Exists, report.Number = true, t.Number
	}
	if t := d.tx.Task(task.NumberIn(q.Run)); t.RunByID(q.Run) != nil {
		report.Waits = d.waits(t, t.RunByID(q.Run))
	}
	if !q.Load {
		return report
	}
	for _, e := range d.executors {
		if e.Node != "" && (e.Local || d.now-e.heard < silence) {
			use := ledger.ExecutorUse{Executor: e.Executor, Running: e.processes + e.requests}
			use.Queues = slices.DeleteFunc(slices.Clone(e.Queues), func(name string) bool { return name == ledger.NoticeQueue })
			report.Executors = append(report.Executors, use)
		}
	}
	for key, r := range d.routes.byKey {
		use := ledger.RouteUse{Route: key, Served: d.served(key)}
		for _, s := range r.value.owners.byKey {
			use.Running += s.value.flying
			for _, l := range s.value.lanes.byKey {
				use.Waiting += l.value.ready.Len()
			}
		}
		if use.Waiting+use.Running > 0 {
			report.Routes = append(report.Routes, use)
		}
	}
	slices.SortFunc(report.Executors, func(a, b ledger.ExecutorUse) int { return cmp.Compare(a.ID, b.ID) })
	slices.SortFunc(report.Routes, func(a, b ledger.RouteUse) int {
		return cmp.Or(cmp.Compare(a.Queue, b.Queue), cmp.Compare(a.Class, b.Class))
	})
	return report
}

func (d *Dispatcher) served(key task.Route) bool {
	for _, e := range d.executors {
		if e.serves(key, d.now) {
			return true
		}
	}
	return false
}

// waits says in a clause why a run has not started, or "" if it is not waiting.
func (d *Dispatcher) waits(t *task.Task, r *task.Run) string {
	switch {
	case !r.Waiting():
		return ""
	case d.tx.Restored:
		return "the server was restored from a backup, and starts nothing until an admin releases it"
	case t.Pause != nil && t.Held(r):
		return ledger.PauseReason(t.Pause)
	case r.ReadyAt() > d.tx.Now && r.Status == task.Retrying:
		return "its next attempt is at " + r.ReadyAt().String()
	case r.ReadyAt() > d.tx.Now:
		return "jitter delays it until " + r.ReadyAt().String()
	case !slices.Contains(t.InTurn(), r):
		return "an earlier run of the task is still going"
	case d.flights[r.ID] != nil:
		return "it has been offered to an executor"
	}
	l := d.laneOf(t)
	defer d.tidy(l)
	key := l.share.route.key
	switch _, why := d.admit(l); why {
	case queuePaused:
		return fmt.Sprintf("%s paused the queue %s", d.tx.Queue(key.Queue).PausedBy, key.Queue)
	case queueFull:
		return fmt.Sprintf("the queue %s is at its concurrency limit of %d", key.Queue, d.tx.Queue(key.Queue).Concurrency)
	case queueRate:
		return fmt.Sprintf("the queue %s is at its rate limit of %g a second", key.Queue, d.tx.Queue(key.Queue).Rate)
	case ownerRate:
		_, calls := d.tx.User(t.Owner).Limits()
		return fmt.Sprintf("its owner is at the call rate limit of %g a second", calls)
	case unserved:
		if key.Class == task.Jars && d.served(task.Route{Queue: key.Queue, Class: task.Commands}) {
			return fmt.Sprintf("no executor of the queue %s has Java: install a JDK, or name one with --java", key.Queue)
		}
		return "no executor serves the queue " + key.Queue
	case noSlot:
		if key.Class == task.Requests {
			return "every executor is at its limit of requests (--max-requests)"
		}
		return "every executor is at its limit of processes (--max-processes)"
	case hostShare:
		return fmt.Sprintf("%d calls to the same host are open, the limit of its share of --max-requests", l.flying)
	}
	return "runs that were due earlier are ahead of it"
}
