package ledger

import (
	"slices"

	"github.com/belfry/belfry/domain/task"
)

// Expirable reports whether a task is a one-shot that finished before a time.
func Expirable(t *task.Task, before task.Instant) bool {
	return t.Visible() && len(t.Open) == 0 && max(t.Last.Finished, t.Updated) < before && t.Cursor != 0 &&
		t.Traits().Once && t.Status().Finished()
}

// Expire removes what has been of no use since Before.
type Expire struct {
	Before task.Instant
	// Tasks holds the numbers of finished one-shots.
	Tasks []uint64
	// Jars also drops jar versions that nothing can run.
	Jars bool
}

// Target implements Command.
func (*Expire) Target() Target { return Target{} }

func (x *Expire) decide(tx *Tx, _ *Request) Outcome { //nolint:unparam // every command has this method
	origin := System("past the run retention")
	for _, number := range x.Tasks {
		if t := tx.Task(number); Expirable(t, x.Before) {
			tx.emit(t, &Event{Type: TaskExpired, Origin: origin})
		}
	}
	if !x.Jars {
		return Outcome{}
	}
	for _, j := range slices.Collect(tx.Jars(0)) {
		if len(j.Versions) == 1 && !j.Retired {
			continue
		}
		pruned := *j
		switch pruned.Versions = tx.versionsToKeep(j, x.Before); len(pruned.Versions) {
		case len(j.Versions):
		case 0:
			tx.emit(nil, &Event{Type: JarDeleted, Origin: origin, Jar: &pruned})
		default:
			tx.emit(nil, &Event{Type: JarSaved, Origin: origin, Jar: &pruned})
		}
	}
	return Outcome{}
}
