package dispatch

import (
	"cmp"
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
	} else if report.Exists {
		report.Waits = d.waitsToFire(d.tx.TaskByID(q.Task))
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
