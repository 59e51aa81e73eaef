// Package action is the contract between the executor and the things that it
// can run. An action performs one attempt and says how it went; retries,
// overlap and every other policy are decided elsewhere.
package action

import (
	"context"
	"io"
	"time"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/task"
)

// Runner performs attempts of one kind of action. When ctx ends or the job's
// timeout passes, Run stops the work and returns once nothing of it is left.
type Runner interface {
	Run(ctx context.Context, job *Job) Result
}

// Job is one attempt, ready to start.
type Job struct {
	TaskID      string
	TaskVersion uint32
	RunID       string
	ScheduledAt time.Time
	Attempt     int
	// Folder names the task's lasting folder, where its id alone will not do.
	Folder string
	// OwnerID is the user whose task this is.
	OwnerID account.ID
	// Admin lets a process run where the kernel gives no isolation.
	Admin bool
	// Private lets a request reach private and loopback addresses.
	Private bool

	// Action has its secrets filled in already.
	Action task.Action
	// SigningKey is the value of an HTTP action's signing secret.
	SigningKey string
	// JarDigest is the version of the jar to run, as "sha256:<hex>".
	JarDigest string
	// Timeout is zero when there is none.
	Timeout time.Duration
	// Output takes a process's standard output and error, in the order
	// written, from one goroutine at a time.
	Output io.Writer
}

// Outcome is how an attempt ended.
type Outcome uint8

// The outcomes.
const (
	Succeeded Outcome = iota
	Failed
	TimedOut
	// Stopped means that ctx ended first, or that the executor's lease ran out.
	Stopped
)

// Result is the end of one attempt.
type Result struct {
	Outcome Outcome
	// Reason says in a short clause what went wrong, such as "exit code 3" or
	// "HTTP status 500". Auditors read it, so it holds no output, argument or
	// part of a URL beyond the host. For a timeout it is empty, or says how far the work had got.
	Reason string

	// ExitCode is nil unless a process exited. Death by a signal is 128 plus its number.
	ExitCode *int
	// Dir is the folder on the executor's host in which a process worked.
	Dir string

	// StatusCode is zero unless an HTTP response arrived.
	StatusCode int
	// Body is the start of the response body, at most MaxBody bytes of it.
	Body []byte
	// BodySize counts all of the body that arrived.
	BodySize int64
	// BodyCut says that Body stops short of the body's end, perhaps in the middle of a secret.
	BodyCut bool
	// RetryAfter is the wait that the response asked for.
	RetryAfter time.Duration
}

// MaxBody bounds Result.Body. It leaves room to mask secrets before the body
// is cut to the length that is stored.
const MaxBody = 64 << 10
