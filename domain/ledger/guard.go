package ledger

import (
	"fmt"
	"runtime/debug"

	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/task"
)

// Guard keeps one decision that panics from stopping the writer, and every
// writer after it. The events that it had completed stand, as after a crash.
func (tx *Tx) Guard(decide func()) (fault error) {
	defer func() {
		cause := recover()
		if cause == nil {
			return
		}
		if tx.unapplied {
			tx.Journal.Undo()
			tx.unapplied = false
		}
		fault = fmt.Errorf("the scheduler failed on it: %s", task.ClipReason(fmt.Sprint(cause)))
		if refusal, ok := cause.(*problem.Error); ok {
			fault = refusal
		}
		if tx.Failed != nil {
			tx.Failed(fault, debug.Stack())
		}
	}()
	decide()
	return nil
}

// GuardTask is Guard for a decision about one task, which a fault stops, with
// the reason for its owner to see. It reports whether all went well.
func (tx *Tx) GuardTask(number uint64, decide func()) bool {
	fault := tx.Guard(decide)
	if fault == nil {
		return true
	}
	e := &Event{Type: TaskStopped, Origin: System(fault.Error())}
	if t := tx.Task(number); t != nil && !t.Deleted && t.Pause == nil {
		if t.Internal {
			e.Type = TaskDeleted // nobody could resume it
		}
		_ = tx.Guard(func() { tx.emit(t, e) }) // Failed has been told
	}
	return false
}
