package ledger

import (
	"github.com/google/uuid"

	"github.com/belfry/belfry/domain/protocol"
	"github.com/belfry/belfry/domain/task"
)

// Inspect asks the writer for what only it knows.
type Inspect struct {
	// Run, when set, asks what that waiting run waits for.
	Run uuid.UUID
	// Task, when set, asks whether that task exists, and what keeps its due time from getting a run.
	Task uuid.UUID
	// Load asks for the executors and the backlog.
	Load bool
}

// Target implements Command.
func (*Inspect) Target() Target { return Target{} }

// Report answers an Inspect.
type Report struct {
	Exists    bool          `json:",omitempty"`
	Number    uint64        `json:",omitempty"` // of the task that exists
	Waits     *task.Reason  `json:",omitempty"`
	Executors []ExecutorUse `json:",omitempty"`
	Routes    []RouteUse    `json:",omitempty"`
}

// ExecutorUse is an executor and its load.
type ExecutorUse struct {
	protocol.Executor
	Running int
}

// RouteUse is the load on one class of one queue.
type RouteUse struct {
	task.Route
	// Waiting counts the tasks with a run that could start if there were room.
	Waiting, Running int
	Served           bool
}
