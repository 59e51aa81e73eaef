package history

import (
	"cmp"
	"fmt"
	"time"

	"github.com/belfry/belfry/domain/task"
)

// sentence says what became of one of a run's due times, without the full stop.
func sentence(e Entry, at task.Instant, waits string) string {
	run := e.Run
	subject := "The run due at " + at.String()
	switch run.Trigger {
	case task.Manual:
		subject = "The manual run at " + at.String()
	case task.Backfill:
		subject = "The backfill run for " + at.String()
	}
	if run.Status == task.Skipped || run.Status == task.Missed {
		return fmt.Sprintf("%s was %s: %s", subject, run.Status, run.Reason)
	}
	if len(run.Attempts) > 0 {
		started := run.Attempts[0].Started
		subject += " started at " + started.String()
		if late := started.Sub(run.At); run.Delay != "" {
			subject += fmt.Sprintf(", %s late because %s,", late.Round(time.Second), run.Delay)
		}
		subject += " and"
	}
	attempts := ""
	if n := len(run.Attempts); n > 1 {
		attempts = fmt.Sprintf(" on attempt %d", n)
	}
	switch last := run.Latest(); run.Status {
	case task.Succeeded:
		return fmt.Sprintf("%s succeeded%s after %s", subject, attempts, last.Finished.Sub(last.Started).Round(time.Millisecond))
	case task.Running:
		return fmt.Sprintf("%s is still running%s", subject, attempts)
	case task.Queued:
		return fmt.Sprintf("%s is waiting: %s", subject, cmp.Or(waits, "it is about to start"))
	case task.Retrying:
		return fmt.Sprintf("%s is waiting for a retry (attempt %d: %s): %s", subject, len(run.Attempts), run.Reason, cmp.Or(waits, "it is about to start"))
	case task.TimedOut:
		return fmt.Sprintf("%s timed out%s: %s", subject, attempts, run.Reason)
	case task.Failed:
		return fmt.Sprintf("%s failed%s: %s", subject, attempts, run.Reason)
	default:
		return fmt.Sprintf("%s was %s%s: %s", subject, run.Status, attempts, run.Reason)
	}
}
