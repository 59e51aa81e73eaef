// Package ledger is Belfry's whole state and the rules that change it.
// A Tx decides: it turns commands and the passing of time into events.
// State.Apply folds events and decides nothing, so a replay gives the same
// state under any later release or zone data.
package ledger

import (
	"strings"

	"github.com/google/uuid"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/task"
)

// Format is the version of events, frames and snapshots that this build writes.
const Format = 3

// MaxEvent bounds an event's JSON, so that its frame fits in the 1 MiB that NATS allows by default.
const MaxEvent = 960 << 10

// Type names an event.
type Type string

// Changes: what people did. They are hash-chained and kept for the audit.
const (
	TaskCreated     Type = "task.created"
	TaskUpdated     Type = "task.updated"
	TaskRescheduled Type = "task.rescheduled"
	TaskPaused      Type = "task.paused"
	TaskStopped     Type = "task.stopped"
	TaskResumed     Type = "task.resumed"
	TaskDeleted     Type = "task.deleted"
	TaskExpired     Type = "task.expired"
	RunRequested    Type = "task.run_requested"
	CancelRequested Type = "task.cancel_requested"
	JarSaved        Type = "jar.saved"
	JarDeleted      Type = "jar.deleted"
	CalendarSaved   Type = "calendar.saved"
	CalendarDeleted Type = "calendar.deleted"
	QueueSaved      Type = "queue.saved"
	QueueDeleted    Type = "queue.deleted"
	SecretSaved     Type = "secret.saved"
	SecretDeleted   Type = "secret.deleted"
	UserSaved       Type = "user.saved"
	UserRemoved     Type = "user.removed"
	KeyCreated      Type = "key.created"
	KeyRevoked      Type = "key.revoked"
	LogRestored     Type = "log.restored"
	LogReleased     Type = "log.released"
	LinkUsed        Type = "console.link_used"
	LoggedOut       Type = "console.logged_out"
)

// Run events: what the scheduler did. They expire.
const (
	RunQueued     Type = "run.queued"
	RunDue        Type = "run.due"
	RunAmended    Type = "run.amended"
	RunStarted    Type = "run.started"
	RunRetrying   Type = "run.retrying"
	RunFinished   Type = "run.finished"
	NoticeSent    Type = "run.notice"
	WriterStarted Type = "run.writer_started"
	ClockJumped   Type = "run.clock_jumped"
	// Realigned moves a task to where it belongs after the clock was corrected.
	Realigned Type = "run.realigned"
	// Unchanged keeps the idempotency key of a request that had nothing to change.
	Unchanged Type = "run.unchanged"
)

// IsChange tells changes from run events.
func (t Type) IsChange() bool { return !strings.HasPrefix(string(t), "run.") }

// Event is one line of the log. Its Type says which parts are set.
type Event struct {
	V    int          `json:"v"`
	Type Type         `json:"type"`
	Time task.Instant `json:"time"`
	Origin
	Receipt *Receipt `json:"receipt,omitempty"`

	// Owner is whose task, jar, secret, key or account the event is about.
	Owner account.ID `json:"owner,omitempty"`
	Task  *uuid.UUID `json:"task,omitempty"`
	// Version is a catalog object's after the event. Formats 1 and 2 have none.
	Version uint32 `json:"version,omitempty"`
	// Prev is the task's previous change, or the catalog object's if that had a Version.
	Prev  task.Pos `json:"prev,omitempty"`
	Link  *Link    `json:"link,omitempty"`
	Saved *Saved   `json:"saved,omitempty"`
	Clock *Clock   `json:"clock,omitempty"`
	// Timeline replaces the task's.
	Timeline *task.Timeline `json:"timeline,omitempty"`

	// Run is the whole run as it stands after the event.
	Run *task.Run `json:"run,omitempty"`
	// Rest is what remains of a range whose first time has started.
	Rest *task.Run `json:"rest,omitempty"`
	// More holds a backfill's further ranges, and LeftOut counts the times between them.
	More    []*task.Run `json:"more,omitempty"`
	LeftOut int64       `json:"left_out,omitempty"`
	// Body is the start of the response to the attempt that just ended.
	Body     string         `json:"body,omitempty"`
	Record   *Record        `json:"record,omitempty"`
	Troubles []task.Trouble `json:"notify,omitempty"`
	Notice   string         `json:"notice,omitempty"`

	Jar      *Jar           `json:"jar,omitempty"`
	Calendar *SavedCalendar `json:"calendar,omitempty"`
	Queue    *Queue         `json:"queue,omitempty"`
	Secret   *task.Secret   `json:"secret,omitempty"`
	User     *account.User  `json:"user,omitempty"`
	Key      *account.Key   `json:"key,omitempty"`
	Outage   *Outage        `json:"outage,omitempty"`
	Release  *Release       `json:"release,omitempty"`

	// Route is where a run.due event goes. The frame's subject stores it.
	Route task.Route `json:"-"`
}

// Origin is who made a change, through which interface, and why.
type Origin struct {
	Actor  string `json:"actor,omitempty"`
	Via    string `json:"via,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// System is the origin of a change that Belfry makes by itself.
func System(reason string) Origin { return Origin{Actor: "belfry", Via: "scheduler", Reason: reason} }

// Saved is a task's new definition.
type Saved struct {
	Number  uint64          `json:"number"`
	Version uint32          `json:"version"`
	Spec    task.Definition `json:"spec"`
	// ResetCount makes the schedule's count start again.
	ResetCount bool `json:"reset_count,omitempty"`
}

// Clock is where a task stands in its schedule after the event.
type Clock struct {
	Cursor task.Instant `json:"cursor,omitempty"`
	Next   task.Instant `json:"next,omitempty"`
	// Memo goes with a new or rebased schedule: see schedule.Schedule.Memo.
	Memo string `json:"memo,omitempty"`
}

// Record links a finished run into the history, which is read from the log.
type Record struct {
	// Ordinal counts the task's records from 1.
	Ordinal uint64 `json:"n"`
	// Prev is the task's previous record. Skip is the one whose ordinal is this
	// one's without its lowest set bit, so a search takes logarithmic time.
	Prev task.Pos `json:"prev,omitempty"`
	Skip task.Pos `json:"skip,omitempty"`
	// Low is the lowest serial that has no record yet, and Floor the earliest
	// due time. Searches rely on both only rising.
	Low   uint64       `json:"low"`
	Floor task.Instant `json:"floor,omitempty"`
	// Like is the previous record with this status, and OwnLike the previous
	// one that also has this owner.
	Like    task.Pos `json:"like,omitempty"`
	OwnLike task.Pos `json:"own_like,omitempty"`
	// Backfill is where the search for earlier outcomes of backfills goes on.
	// Before format 3 that is Prev.
	Backfill task.Pos `json:"backfill,omitempty"`
	// Scheduled is where the search for earlier outcomes of due times goes on, unless that is Prev.
	Scheduled task.Pos `json:"scheduled,omitempty"`
	// Gap marks an outcome that a correction of the clock may withdraw.
	Gap bool `json:"gap,omitempty"`
	// Halt is the on_failure policy that this failure sets off.
	Halt task.OnFailure `json:"halt,omitempty"`
	// Internal marks a notification's delivery, which is in no history.
	Internal bool `json:"internal,omitempty"`
}

// SavedCalendar is a calendar as the log holds it.
type SavedCalendar struct {
	Name string                `json:"name"`
	Spec schedule.CalendarSpec `json:"spec"`
}

// Outage is a time in which no scheduler ran. From is the last sign of life.
// For a jump of the clock, it is what the clock read before and after.
type Outage struct {
	From task.Instant `json:"from,omitempty"`
	To   task.Instant `json:"to"`
	Node string       `json:"node,omitempty"`
}

// Release is an admin's choice after a restore.
type Release struct {
	// Skip forgoes every due time up to now; otherwise catch_up applies.
	Skip bool `json:"skip"`
}
