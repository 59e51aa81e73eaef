package ledger

import (
	"time"

	"github.com/google/uuid"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/task"
)

// Lease is how long an executor's attempts stay its own after the writer last
// heard from it. It outlasts a NATS election.
const Lease = 30 * time.Second

// Executor is what a process that runs jobs says of itself.
type Executor struct {
	// ID is new at each start, and after a lapsed lease.
	ID   string
	Node string
	// Queues is empty when it serves all.
	Queues []string `json:",omitempty"`
	// Processes and Requests are its slots; both are zero while it drains.
	Processes, Requests int
	Java                bool
	// Local executors live and die with the only writer, so they need no lease.
	Local bool
}

// ExecutorUpdate is everything that an executor has to tell the writer. Sending
// one twice is harmless.
type ExecutorUpdate struct {
	Executor
	Claims []Ticket `json:",omitempty"`
	// Declined gives back offers for which there was no room.
	Declined []Ticket  `json:",omitempty"`
	Results  []Finding `json:",omitempty"`
	// Renew asks for a fenced append, without which a lease is not renewed.
	Renew bool `json:",omitempty"`
	// Leaving says that it runs nothing and will not be back.
	Leaving bool `json:",omitempty"`
}

// Ticket names one attempt of a run.
type Ticket struct {
	Run     uuid.UUID
	Attempt int
}

// Finding is an attempt's result.
type Finding struct {
	Ticket
	task.Ending
	Body       string        `json:",omitempty"`
	RetryAfter time.Duration `json:",omitempty"`
	// Ago is how long before the update it ended. A duration, so that no
	// executor's clock gets into the log.
	Ago time.Duration `json:",omitempty"`
}

// ExecutorOrders is what the writer tells an executor.
type ExecutorOrders struct {
	// Grants are the claims that were committed. The others were refused.
	Grants []Grant `json:",omitempty"`
	// Cancel names attempts to stop.
	Cancel []Ticket `json:",omitempty"`
	// Prepare hints at jar runs that are about to be due, and Discard takes hints back by task.
	Prepare []Grant     `json:",omitempty"`
	Discard []uuid.UUID `json:",omitempty"`
	// Claim names offers that are kept for this executor, because it was given the hint.
	Claim []Ticket `json:",omitempty"`
}

// Grant is all that an executor needs for one attempt.
type Grant struct {
	Ticket
	Task      uuid.UUID
	Version   uint32
	At        task.Instant
	Spec      task.Definition
	Owner     account.ID
	Role      account.Role
	JarDigest string    `json:",omitempty"`
	Secrets   []*Secret `json:",omitempty"`
}

// Grant describes the attempt of a run with that number, or says why it cannot be made.
func (s *State) Grant(t *task.Task, r *task.Run, attempt int) (Grant, error) {
	tr := t.Traits()
	if err := s.CheckUses(t.Owner, &tr); err != nil {
		return Grant{}, err
	}
	g := Grant{Ticket: Ticket{r.ID, attempt}, Task: t.ID, Version: t.Version, At: r.At, Spec: t.Definition, Owner: t.Owner, Role: s.User(t.Owner).Role}
	if tr.Kind == task.KindJar {
		g.JarDigest = s.JarDigest(t.Owner, tr.Target, tr.Digest)
	}
	for _, name := range tr.SecretNames() {
		g.Secrets = append(g.Secrets, s.Secret(t.Owner, name))
	}
	return g, nil
}

// Inspect asks the writer for what only it knows.
type Inspect struct {
	// Run, when set, asks what that waiting run waits for.
	Run uuid.UUID
	// Task, when set, asks whether that task exists, and what keeps its due time from getting a run.
	Task uuid.UUID
	// Load asks for the executors and the backlog.
	Load bool
}

// Report answers an Inspect.
type Report struct {
	Exists    bool          `json:",omitempty"`
	Number    uint64        `json:",omitempty"` // of the task that exists
	Waits     string        `json:",omitempty"`
	Executors []ExecutorUse `json:",omitempty"`
	Routes    []RouteUse    `json:",omitempty"`
}

// ExecutorUse is an executor and its load.
type ExecutorUse struct {
	Executor
	Running int
}

// RouteUse is the load on one class of one queue.
type RouteUse struct {
	task.Route
	// Waiting counts the tasks with a run that could start if there were room.
	Waiting, Running int
	Served           bool
}
