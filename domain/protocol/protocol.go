// Package protocol is what executors and the writer say to each other.
package protocol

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

// Update is everything that an executor has to tell the writer. Sending
// one twice is harmless.
type Update struct {
	Executor
	Claims []Ticket `json:",omitempty"`
	// Declined gives back offers for which there was no room.
	Declined []Ticket `json:",omitempty"`
	Results  []Result `json:",omitempty"`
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

// Result is an attempt's result.
type Result struct {
	Ticket
	task.Ending
	Body       string        `json:",omitempty"`
	RetryAfter time.Duration `json:",omitempty"`
	// Ago is how long before the update it ended. A duration, so that no
	// executor's clock gets into the log.
	Ago time.Duration `json:",omitempty"`
}

// Orders is what the writer tells an executor.
type Orders struct {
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
	JarDigest string         `json:",omitempty"`
	Secrets   []*task.Secret `json:",omitempty"`
}
