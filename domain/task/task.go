package task

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/google/uuid"

	"github.com/belfry/belfry/domain/account"
)

// Status is where a task stands. It is derived, never stored.
type Status string

// The statuses of a task.
const (
	Active    Status = "active"
	Paused    Status = "paused"
	Completed Status = "completed"
	Broken    Status = "failed"
)

// Statuses lists them all.
var Statuses = [...]Status{Active, Paused, Completed, Broken}

// Task is a stored task. A Task in a state is never changed in place, so
// readers need no lock.
type Task struct {
	Definition
	ID      uuid.UUID
	Number  uint64
	Owner   account.ID
	Version uint32
	// ScheduleVersion is the version that last changed the schedule.
	ScheduleVersion uint32
	// Deleted tasks stay, unseen, until their last run has ended.
	Deleted bool
	// Internal tasks deliver notifications. Nobody sees them.
	Internal bool
	// Next is the earliest due time that has no run yet.
	Next             Instant
	Created, Updated Instant
	// Change is the task's latest change event.
	Change Pos
	// Life is shared and empty until something happens to the task.
	*Life
	// Plan is nil for a plain one-shot, which never needs its schedule again.
	Plan *Plan
}

// Life is the part of a task that its runs and pauses write.
type Life struct {
	// Cursor is an instant up to which every due time has a run.
	Cursor Instant
	// Used counts the scheduled runs that started.
	Used  int
	Pause *Pause
	// Halt is an on_failure policy that is yet to be carried out.
	Halt OnFailure
	// Open holds the runs that have no record in the history yet, by serial.
	// A skipped range stays open for as long as it grows.
	Open []*Run
	// Issued is the latest serial.
	Issued uint64
	// Records counts the finished-run events, and Trail holds the places of
	// those whose ordinal is Records with low bits cleared, oldest first.
	Records uint64
	Trail   []Pos
	// Reopened gives the latest record of each run that a user retried.
	Reopened map[uint64]Pos
	Last     Summary
	// Recent holds the latest 16 outcomes, 4 bits each, the newest lowest.
	Recent uint64
	// Touched is the latest run event.
	Touched Pos
	// Backfilled is where a search for the outcomes of backfills starts, and
	// Scheduled one for those of due times, unless that is Head.
	Scheduled  Pos          `json:",omitempty"`
	Backfilled Pos          `json:",omitempty"`
	Changes    *ChangeIndex `json:",omitempty"`
	Timeline   *Timeline    `json:",omitempty"`
}

// ChangeIndex is what the task's next change needs to link itself to the earlier ones.
type ChangeIndex struct {
	// Count and Trail are to linked changes what Records and Trail are to records.
	Count uint64
	Trail []Pos
	// From these places back lie the latest definition, plan, backfill, and change that is not about a run.
	Saved, Plan, Backfill, Edit Pos
}

// NoActivity is the Life of every task to which nothing has happened.
var NoActivity = &Life{}

// Pause says who holds a task back.
type Pause struct {
	Since  Instant
	By     string
	Reason string
	// Stopped marks on_failure: stop, under which nothing is due at all.
	Stopped bool
}

// Summary is a finished run in brief.
type Summary struct {
	ID                    uuid.UUID
	Status                RunStatus
	Reason                *Reason `json:",omitempty"`
	At, Started, Finished Instant
	Attempt               int32
	// Code is the exit code or the HTTP status, or -1.
	Code int32
}

// Plan holds a task's schedule, loaded when it is first needed.
type Plan struct {
	Memo string
	// Loaded is the cache of package ledger. It has no type here, so that the Go client links no engine.
	Loaded atomic.Value
}

// Title is the task's name, or else its id.
func (t *Task) Title() string { return cmp.Or(t.Name(), t.ID.String()) }

// Visible reports whether users can see the task.
func (t *Task) Visible() bool { return t != nil && !t.Deleted && !t.Internal }

// Latest is the task's latest event of any kind.
func (t *Task) Latest() Pos { return max(t.Change, t.Touched) }

// Head is the task's latest finished-run event.
func (l *Life) Head() Pos {
	if len(l.Trail) == 0 {
		return 0
	}
	return l.Trail[len(l.Trail)-1]
}

// Spent reports whether the schedule's count is used up.
func (t *Task) Spent() bool {
	if t.Used == 0 {
		return false
	}
	count := t.Traits().Count
	return count > 0 && t.Used >= count
}

// Due is the instant at which the scheduler must next make a run, or zero.
func (t *Task) Due() Instant {
	if t == nil || t.Deleted || t.Pause != nil || t.Halt != "" || t.Spent() {
		return 0
	}
	return t.Next
}

// DueBy reports whether the scheduler must make a run by an instant.
func (t *Task) DueBy(now Instant) bool { return t.Due() != 0 && t.Due() <= now }

// Busy reports whether a run is unfinished.
func (l *Life) Busy() bool {
	return slices.ContainsFunc(l.Open, func(r *Run) bool { return r.Status.Unfinished() })
}

// Status derives where the task stands.
func (t *Task) Status() Status {
	switch {
	case t.Pause != nil && t.Pause.Stopped:
		return Broken
	case t.Pause != nil:
		return Paused
	case t.Due() != 0 || t.Halt != "" || t.Busy():
		return Active
	case t.Last.Status.Failure() && t.Traits().Once:
		return Broken
	}
	return Completed
}

// Finished reports whether the task will do nothing more by itself.
func (s Status) Finished() bool { return s == Completed || s == Broken }

// Run returns an open run by its serial, or nil.
func (l *Life) Run(serial uint64) *Run {
	if i, ok := l.Find(serial); ok {
		return l.Open[i]
	}
	return nil
}

// Find returns a serial's place in Open, or the place where it belongs.
func (l *Life) Find(serial uint64) (int, bool) {
	return slices.BinarySearchFunc(l.Open, serial, func(r *Run, serial uint64) int { return cmp.Compare(r.Serial, serial) })
}

// RunByID returns an open run, or nil.
func (t *Task) RunByID(id uuid.UUID) *Run {
	if t == nil {
		return nil
	}
	if r := t.Run(t.SerialIn(id)); r != nil && r.ID == id {
		return r
	}
	return nil
}
