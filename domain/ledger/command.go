package ledger

import (
	"github.com/google/uuid"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/protocol"
	"github.com/belfry/belfry/domain/task"
)

// Command is a request for the writer, already authorised and checked as far
// as is possible without the latest state. One of its parts is set. It crosses
// between nodes as JSON.
type Command struct {
	Origin
	// By is the caller, whose limits apply. It is zero for Belfry's own commands.
	By      account.ID `json:",omitempty"`
	Receipt *Receipt   `json:",omitempty"`

	Saves    []Save           `json:",omitempty"`
	Control  *Control         `json:",omitempty"`
	Jar      *JarCommand      `json:",omitempty"`
	Calendar *SavedCalendar   `json:",omitempty"`
	Queue    *Queue           `json:",omitempty"`
	Secret   *task.Secret     `json:",omitempty"`
	User     *UserCommand     `json:",omitempty"`
	Key      *account.Key     `json:",omitempty"`
	Release  *Release         `json:",omitempty"`
	Expire   *Expire          `json:",omitempty"`
	Executor *protocol.Update `json:",omitempty"`
	Inspect  *Inspect         `json:",omitempty"`
	// Session is LinkUsed or LoggedOut. The Receipt stands for the link or the session.
	Session Type `json:",omitempty"`
	// Delete turns a jar, calendar, queue, secret, user or key command into its removal.
	Delete bool `json:",omitempty"`
	// Brief leaves the tasks out of the result of Saves.
	Brief bool `json:",omitempty"`
}

// Frees reports whether the command only ends or removes something, which no
// limit and no full disk may prevent.
func (c *Command) Frees() bool {
	if c.Control != nil {
		return c.Control.Verb == Pause || c.Control.Verb == Delete || c.Control.Verb == Cancel
	}
	return c.Delete || c.Session == LoggedOut
}

// Save creates or replaces a task. The caller did the schedule's heavy work
// against the task and calendar that it saw; if either has changed since, the
// result is Stale and the caller works it out again.
type Save struct {
	// ID and Base are the task to replace and its version. With Base zero the
	// task is new, and takes ID if that is set.
	ID    uuid.UUID
	Base  uint32 `json:",omitempty"`
	Owner account.ID
	Spec  task.Definition
	// Clock is the new schedule's first due time. It is nil when the schedule stays.
	Clock      *Clock   `json:",omitempty"`
	Calendar   task.Pos `json:",omitempty"`
	ResetCount bool     `json:",omitempty"`
	// Upsert makes a new task whose name has been taken meanwhile Stale, not refused.
	Upsert  bool     `json:",omitempty"`
	Receipt *Receipt `json:",omitempty"`
}

// Verb is something to do to a task or one of its runs.
type Verb string

// The verbs.
const (
	Pause    Verb = "pause"
	Resume   Verb = "resume"
	Restart  Verb = "restart"
	Delete   Verb = "delete"
	RunNow   Verb = "run"
	Backfill Verb = "backfill"
	Cancel   Verb = "cancel"
	Retry    Verb = "retry"
)

// Control steers a task.
type Control struct {
	Verb Verb
	Task uuid.UUID
	// Owner is whose task the caller was allowed to steer.
	Owner account.ID
	// IfVersion refuses the command unless the task has that version.
	IfVersion uint32 `json:",omitempty"`
	// Seen, if set, makes the result Stale unless it is still the task's latest change.
	Seen task.Pos `json:",omitempty"`
	// Ranges is what a backfill is to run, and LeftOut counts the times that it need not.
	Ranges  []Range `json:",omitempty"`
	LeftOut int64   `json:",omitempty"`
	// Run is the run to cancel (its ID), or the finished run to retry (whole).
	Run *task.Run `json:",omitempty"`
	// Record is the place of the finished run to retry.
	Record task.Pos `json:",omitempty"`
	// Save is the edit that goes with a restart.
	Save *Save `json:",omitempty"`
}

// Range is consecutive due times.
type Range struct {
	task.Span
	Count int64
}

// JarCommand adds a version to a jar, or deletes the jar.
type JarCommand struct {
	Owner   account.ID
	Name    string
	Version JarVersion
	// New refuses a name that is taken.
	New bool
	// Retire lets a deletion go ahead while tasks pin the jar's versions.
	Retire bool
}

// UserCommand creates a user (ID zero), changes the fields that are set, or removes the user.
type UserCommand struct {
	ID                    account.ID
	Email                 string
	Role                  account.Role
	PasswordHash          string
	Disabled              *bool
	MaxTasks              *int
	CallRate              *float64
	MaxBytes, MaxLogBytes *int64
	MaxStreams            *int
}

// Expire removes what has been of no use since Before.
type Expire struct {
	Before task.Instant
	// Tasks holds the numbers of finished one-shots.
	Tasks []uint64
	// Jars also drops jar versions that nothing can run.
	Jars bool
}

// Result is the writer's answer, given once everything that it rests on is on disk.
type Result struct {
	Outcome
	Items []Outcome `json:",omitempty"`
	// Seq is a frame that a node must have applied to see the command's effect.
	Seq      uint64
	Executor *protocol.Orders `json:",omitempty"`
	Report   *Report          `json:",omitempty"`
}

// Outcome is what came of a command, or of one Save.
type Outcome struct {
	Err   *problem.Error `json:",omitempty"`
	Stale bool           `json:",omitempty"`
	// Recalled is the change that an earlier request with the same idempotency key made.
	Recalled task.Pos `json:",omitempty"`

	ID      uuid.UUID
	Created bool        `json:",omitempty"`
	Task    *StoredTask `json:",omitempty"`
	// LeftOut counts the times that a backfill did not need to run.
	LeftOut int64 `json:",omitempty"`
	// Event is the change that was made, unless it was a Save. It is nil when nothing changed.
	Event *Event `json:",omitempty"`
}

func refused(err error) Outcome { return Outcome{Err: problem.From(err)} }
