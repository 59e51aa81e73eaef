package history

import (
	"cmp"
	"fmt"
	"time"

	"github.com/belfry/belfry/domain/reason"
	"github.com/belfry/belfry/domain/task"
)

// sentence says what became of one of a run's due times, without the full stop.
func sentence(e Entry, at task.Instant, waits *task.Reason) task.Explanation {
	run := e.Run
	subject := task.Explainf("The run due at %v", at)
	switch run.Trigger {
	case task.Manual:
		subject = task.Explainf("The manual run at %v", at)
	case task.Backfill:
		subject = task.Explainf("The backfill run for %v", at)
	}
	if run.Status == task.Skipped || run.Status == task.Missed {
		return task.Explainf("%v was %v: %v", subject, run.Status, run.Reason)
	}
	if len(run.Attempts) > 0 {
		started := run.Attempts[0].Started
		var late task.Explanation
		if run.Delay != nil {
			late = task.Explainf(", %v late because %v,", started.Sub(run.At).Round(time.Second), run.Delay.ExplainPast())
		}
		subject = task.Explainf("%v started at %v%v and", subject, started, late)
	}
	attempts := ""
	if n := len(run.Attempts); n > 1 {
		attempts = fmt.Sprintf(" on attempt %d", n)
	}
	waits = cmp.Or(waits, task.Because(reason.Starting))
	switch last := run.Latest(); run.Status {
	case task.Succeeded:
		return task.Explainf("%v succeeded%v after %v", subject, attempts, last.Finished.Sub(last.Started).Round(time.Millisecond))
	case task.Running:
		return task.Explainf("%v is still running%v", subject, attempts)
	case task.Queued:
		return task.Explainf("%v is waiting: %v", subject, waits)
	case task.Retrying:
		return task.Explainf("%v is waiting for a retry (attempt %v: %v): %v", subject, len(run.Attempts), run.Reason, waits)
	case task.TimedOut:
		return task.Explainf("%v timed out%v: %v", subject, attempts, run.Reason)
	case task.Failed:
		return task.Explainf("%v failed%v: %v", subject, attempts, run.Reason)
	default:
		return task.Explainf("%v was %v%v: %v", subject, run.Status, attempts, run.Reason)
	}
}
