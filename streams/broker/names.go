package broker

import (
	"strings"

	"github.com/belfry/belfry/domain/task"
)

// The streams and buckets.
const (
	LogStream      = "BELFRY_LOG"
	AuditStream    = "BELFRY_AUDIT"
	OutputStream   = "BELFRY_OUTPUT"
	KeptStream     = "BELFRY_KEPT"
	TasksBucket    = "BELFRY_TASKS"
	JarsBucket     = "BELFRY_JARS"
	SnapshotBucket = "BELFRY_SNAPSHOTS"
)

// The subjects. Streams are bound to wildcards only: NATS lets a reply be sent
// to a literal subject that a stream listens on.
const (
	ChangeSubject = "belfry.log.change"
	RunSubject    = "belfry.log.run"
	AuditSubject  = "belfry.audit.change"
	OutputPrefix  = "belfry.output."
	KeptPrefix    = "belfry.kept."

	// InternalPrefix starts the subjects on which nodes talk to each other.
	InternalPrefix = "belfry.internal."
	inboxPrefix    = "belfry.inbox"
)

// ExecutorsPrefix starts the names of the log's consumers that executors pull from.
const ExecutorsPrefix = "due-"

// MaxAckPending is how many offers one of those consumers may have out.
const MaxAckPending = 10_000

// KeptOutcomes is how many outcomes of a recurring task outlive the retention.
const KeptOutcomes = 20

// DueSubject is the subject of a route's offers. A queue of "*" matches all.
func DueSubject(r task.Route) string {
	return "belfry.log.due." + string(r.Class) + "." + strings.ReplaceAll(r.Queue, ".", "~")
}
