// Package api holds the bodies of Belfry's public interface, which REST, NATS,
// the console and the Go client share. It imports nothing of the server.
package api

import (
	"encoding/json"
	"time"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/schedule/syntax"
	"github.com/belfry/belfry/domain/task"
)

// Limits of the interface.
const (
	MaxJarSize     = 512 << 20
	MaxBatchTasks  = 10_000
	MaxBatchSize   = 32 << 20
	MaxCalendar    = 8 << 20
	MaxPreview     = 10_000
	MaxBackfill    = 100_000
	MaxSecretSize  = 64 << 10
	MaxPageSize    = 1000
	DefaultPage    = 100
	DefaultPreview = 10
)

// Task is defined with the domain, because the KV bucket shows it too.
type Task = task.View

// Run is one run of a Task.
type Run = task.RunView

// Page is one page of a list.
type Page[T any] struct {
	Items []T    `json:"items" nullable:"false" doc:"The entries of this page."`
	Next  string `json:"next,omitempty" doc:"The cursor of the next page. It is absent on the last."`
}

// Batch is many tasks to save. They stay raw until each is read by itself, so
// that one bad task does not refuse the rest.
type Batch struct {
	Tasks []json.RawMessage `json:"tasks"`
}

// BatchResult answers a Batch.
type BatchResult struct {
	Items []BatchItem `json:"items" nullable:"false" doc:"One for each task, in order."`
}

// BatchItem is what came of one task of a batch.
type BatchItem struct {
	ID    string   `json:"id,omitempty" doc:"The task's id, if it was saved."`
	Error *Problem `json:"error,omitempty" doc:"Why it was not."`
}

// Preview asks for a schedule's times.
type Preview struct {
	Schedule syntax.Spec `json:"schedule" doc:"The schedule. It may lie in the past."`
	From     string      `json:"from,omitempty" doc:"Times at or after this. Now by default."`
	Count    int         `json:"count,omitempty" doc:"How many, at most 10,000. 10 by default."`
}

// Occurrences is a schedule in words and in times.
type Occurrences struct {
	Description string              `json:"description" doc:"The schedule in plain words."`
	Occurrences []syntax.Occurrence `json:"occurrences" nullable:"false" doc:"The times, in order."`
	Warning     string              `json:"warning,omitempty" doc:"Set if the calendar runs out or the cron line is ambiguous."`
}

// Why is what happened to a task at one time.
type Why struct {
	Status string `json:"status" doc:"A run's status, or not_due, excluded, scheduled or expired."`
	task.Explanation
	Run    *Run    `json:"run,omitempty" doc:"The run, if there was one."`
	Events []Event `json:"events" nullable:"false" doc:"The events that the answer rests on."`
}

// Event is one entry of the log.
type Event struct {
	Seq    uint64    `json:"seq" doc:"Its place in the log: the message's sequence times 10,000, plus its line."`
	Time   time.Time `json:"time" doc:"When it was decided."`
	Type   string    `json:"type" doc:"Such as task.updated." example:"task.updated"`
	Actor  string    `json:"actor,omitempty" doc:"The verified user, or belfry."`
	Via    string    `json:"via,omitempty" doc:"The interface that it came through."`
	Reason string    `json:"reason,omitempty" doc:"The Belfry-Reason that came with it."`
	TaskID string    `json:"task_id,omitempty" doc:"The task that it is about."`
	Data   EventData `json:"data" doc:"What changed."`
}

// EventData holds the parts of an event that its type has.
type EventData struct {
	Owner     string     `json:"owner,omitempty" doc:"Whose object it is."`
	Version   uint32     `json:"version,omitempty" doc:"The new version of the task or object."`
	Task      *task.Spec `json:"task,omitempty" doc:"The task as it was saved."`
	Next      time.Time  `json:"next_run_at,omitzero" required:"false" doc:"The due time that was chosen next."`
	Run       *Run       `json:"run,omitempty" doc:"The run after the event."`
	Jar       *Jar       `json:"jar,omitempty" doc:"The jar."`
	Calendar  *Calendar  `json:"calendar,omitempty" doc:"The calendar."`
	Queue     *Queue     `json:"queue,omitempty" doc:"The queue."`
	Secret    *Secret    `json:"secret,omitempty" doc:"The secret, without its value."`
	User      *User      `json:"user,omitempty" doc:"The user."`
	Key       *Key       `json:"key,omitempty" doc:"The API key, without its token."`
	Node      string     `json:"node,omitempty" doc:"The node that began to schedule."`
	DownFrom  time.Time  `json:"down_from,omitzero" required:"false" doc:"The last sign of life before it."`
	ClockFrom time.Time  `json:"clock_from,omitzero" required:"false" doc:"What the clock read before it jumped to the event's time."`
	LeftOut   int64      `json:"left_out,omitempty" doc:"The times that a backfill did not need to run."`
	Skip      bool       `json:"skip,omitempty" doc:"Whether the times since the backup were skipped."`
}

// Jar is the uploads under one name. The top-level fields are the newest version's.
type Jar struct {
	ID      string `json:"id" doc:"The jar's id, which stays over its versions."`
	Name    string `json:"name" doc:"Its name."`
	Owner   string `json:"owner" doc:"Whose it is."`
	Version uint32 `json:"version,omitempty" doc:"Rises with each change. It is also the ETag."`
	JarVersion
	CreatedAt time.Time    `json:"created_at" doc:"When the first version was uploaded."`
	Versions  []JarVersion `json:"versions,omitempty" doc:"The versions that are kept, newest first."`
}

// JarVersion is one upload.
type JarVersion struct {
	Digest     string    `json:"digest" doc:"sha256: and the SHA-256 of its bytes."`
	Size       int64     `json:"size" doc:"Its size in bytes."`
	MainClass  string    `json:"main_class" doc:"The Main-Class of its manifest."`
	UploadedAt time.Time `json:"uploaded_at" doc:"When it was uploaded."`
}

// Queue is the limits on a queue, across the cluster.
type Queue struct {
	Name        string   `json:"name,omitempty" readOnly:"true" doc:"Its name."`
	Version     uint32   `json:"version,omitempty" readOnly:"true" doc:"Its ETag. A queue that was never saved has none."`
	Concurrency int      `json:"concurrency,omitempty" doc:"The most runs at once. No limit by default."`
	Rate        float64  `json:"rate,omitempty" doc:"The most starts a second. No limit by default."`
	Paused      bool     `json:"paused" required:"false" doc:"While set, its runs wait."`
	Owners      []string `json:"owners,omitempty" doc:"Who may put tasks in it, beside admins. Without it: all, but no member if it has a concurrency."`
	Waiting     int      `json:"waiting,omitempty" readOnly:"true" doc:"Tasks with a run that waits for room or for an executor."`
	Running     int      `json:"running,omitempty" readOnly:"true" doc:"Runs that hold a slot."`
	Unserved    bool     `json:"unserved,omitempty" readOnly:"true" doc:"Set when runs wait that no executor can take."`
}

// Secret names a value that is never shown again.
type Secret struct {
	Name      string    `json:"name" doc:"Its name, as in ${secret:name}."`
	Owner     string    `json:"owner" doc:"Whose it is."`
	Version   uint32    `json:"version,omitempty" doc:"Rises with each change. It is also the ETag."`
	UpdatedAt time.Time `json:"updated_at" doc:"When its value was last set."`
}

// SecretValue sets a secret.
type SecretValue struct {
	Value string `json:"value" doc:"At most 64 KiB."`
}

// User is an account.
type User struct {
	ID          account.ID   `json:"id" doc:"The user's number. Built-in users have negative ones."`
	Email       string       `json:"email" doc:"The address, trimmed and in lower case."`
	Version     uint32       `json:"version,omitempty" doc:"Rises with each change. It is also the ETag."`
	Role        account.Role `json:"role" enum:"member,operator,auditor,admin" doc:"What the user may do."`
	Disabled    bool         `json:"disabled" doc:"A disabled user's tokens are refused."`
	MaxTasks    int          `json:"max_tasks,omitempty" doc:"The cap on unfinished tasks."`
	CallRate    float64      `json:"call_rate,omitempty" doc:"The cap on attempts a second."`
	MaxBytes    int64        `json:"max_bytes,omitempty" doc:"The cap on what is stored: tasks, finished ones too, their open runs, and secrets."`
	MaxLogBytes int64        `json:"max_log_bytes,omitempty" doc:"The cap on the bytes of events in an hour."`
	MaxStreams  int          `json:"max_streams,omitempty" doc:"The cap on open streams, and on other requests served at once, on each node."`
	CreatedAt   time.Time    `json:"created_at,omitzero" required:"false" doc:"When the user was added."`

	PasswordChangedAt time.Time `json:"password_changed_at,omitzero" required:"false" doc:"When the password was last replaced."`
}

// NewUser adds an account.
type NewUser struct {
	Credentials
	Role string `json:"role,omitempty" enum:"member,operator,auditor,admin" doc:"member by default."`
}

// UserPatch changes the fields that it holds.
type UserPatch struct {
	Role            string   `json:"role,omitempty" enum:"member,operator,auditor,admin" doc:"Lowering it pauses the tasks that it no longer allows."`
	Password        string   `json:"password,omitempty" doc:"A new password, which ends the user's logins."`
	CurrentPassword string   `json:"current_password,omitempty" doc:"Needed to change your own password, unless you are an admin."`
	Disabled        *bool    `json:"disabled,omitempty" doc:"Disabling pauses the user's tasks."`
	MaxTasks        *int     `json:"max_tasks,omitempty" doc:"0 is the role's default: 10,000 for a member, otherwise none."`
	CallRate        *float64 `json:"call_rate,omitempty" doc:"0 is the role's default: 100 for a member, otherwise none."`
	MaxBytes        *int64   `json:"max_bytes,omitempty" doc:"0 is the role's default: 32 MiB for a member, otherwise none."`
	MaxLogBytes     *int64   `json:"max_log_bytes,omitempty" doc:"0 is the role's default: 32 MiB for a member, otherwise none."`
	MaxStreams      *int     `json:"max_streams,omitempty" doc:"0 is the role's default: 16 for a member, otherwise none."`
}

// Credentials log a user in.
type Credentials struct {
	Email    string `json:"email" doc:"The address, in any letter case." example:"ana@example.com"`
	Password string `json:"password" doc:"From 8 characters to 72 bytes."`
}

// Login is a token that lasts a while.
type Login struct {
	Token     string    `json:"token" doc:"Send it as Authorization: Bearer."`
	ExpiresAt time.Time `json:"expires_at" doc:"When it stops working."`
}

// NewKey asks for an API key.
type NewKey struct {
	Name string `json:"name,omitempty" doc:"What the key is for." example:"deploy script"`
	User string `json:"user,omitempty" doc:"An admin may name another user, by address or number."`
}

// Key is an API key.
type Key struct {
	ID        string    `json:"id" doc:"Revoke it by this."`
	Name      string    `json:"name,omitempty" doc:"What it is for."`
	User      string    `json:"user" doc:"Whose it is."`
	Version   uint32    `json:"version,omitempty" doc:"Always 1, since a key never changes. It is also the ETag."`
	Token     string    `json:"token,omitempty" doc:"Shown only when the key is made."`
	CreatedAt time.Time `json:"created_at" doc:"When it was made."`
}

// Cluster is the nodes and their load.
type Cluster struct {
	Leader   string   `json:"leader,omitempty" doc:"The node that schedules. It is absent during a failover."`
	Seq      uint64   `json:"seq" doc:"The log's last message."`
	Restored bool     `json:"restored,omitempty" doc:"Set while a restored server waits for an admin's choice."`
	Problems []string `json:"problems,omitempty" doc:"What is wrong with the node that answers: its disk, clock, writer or projections."`
	Nodes    []Node   `json:"nodes" nullable:"false" doc:"The nodes heard from in the last seconds."`
	Queues   []Queue  `json:"queues" nullable:"false" doc:"The queues that have limits or work."`
}

// Node is one process.
type Node struct {
	Name    string   `json:"name" doc:"Its --node-name."`
	Roles   []string `json:"roles" doc:"Its --roles."`
	Leader  bool     `json:"leader" doc:"Whether it schedules."`
	Lag     uint64   `json:"lag" doc:"Messages of the log that it had yet to apply when last heard."`
	Queues  []string `json:"queues,omitempty" doc:"The queues that its executor serves; absent for all."`
	Java    bool     `json:"java,omitempty" doc:"Whether its executor can run jars."`
	Running int      `json:"running" doc:"The attempts that it runs."`
}

// Release is an admin's choice after a restore.
type Release struct {
	Missed string `json:"missed" enum:"run,skip" doc:"run applies each task's catch_up to the times since the backup; skip records them all as skipped."`
}
