package sandbox

import (
	"time"

	"github.com/belfry/belfry/adapters/internal/action"
)

// The executor writes one plan and then orders to the supervisor's standard
// input, and reads one report from its standard output. The supervisor's
// standard error is the job's output. Nothing travels in the supervisor's own
// arguments or environment, where ps would show it and the loader obey it.

// supervisorName is the argv[0] by which the binary knows that it is a supervisor.
const supervisorName = "belfry-supervisor"

// plan is all that a supervisor needs to start a job.
type plan struct {
	// Argv is empty in a probe, which builds the isolation and starts nothing.
	Argv  []string
	Env   []string
	Dir   string
	Stdin string
	Held  bool
	Grace time.Duration

	Isolation isolation
	// UID is the job's own, or zero if it keeps the server's.
	UID    int
	Home   string
	Temp   string
	Grants []mount
	Hidden []string
	// Own paths belong to this job, and show even inside a hidden folder.
	Own []mount
}

// order is a word from the executor.
type order struct {
	// Lease is when to kill the job, or zero for never. It is an instant, not a
	// span, so that an order which was held up does not lengthen the lease.
	Lease time.Time
	// Release lets the job run, for at most Timeout unless that is zero.
	Release bool
	Timeout time.Duration
	Stop    bool
}

// report is the supervisor's last word, sent once no process of the job is left.
type report struct {
	// Released is false if none of the job's own code can have run.
	Released bool
	Outcome  action.Outcome
	// Reason is empty when the exit code says it all.
	Reason   string
	Exited   bool
	ExitCode int
	// Leftovers says that the job ended by itself while processes of it still ran.
	Leftovers bool
}

// withLeftovers adds to a reason that work may have been cut short, which no exit code shows.
func (r *report) withLeftovers(reason string) string {
	const ended = "it left processes in the background, which were ended"
	switch {
	case !r.Leftovers:
		return reason
	case reason == "":
		return ended + "; have it wait for them"
	default:
		return reason + "; " + ended
	}
}
