package task

import (
	"slices"

	"github.com/google/uuid"
)

// RunStatus is where a run, or one attempt, stands.
type RunStatus string

// The statuses of a run.
const (
	Queued    RunStatus = "queued"
	Running   RunStatus = "running"
	Retrying  RunStatus = "retrying"
	Succeeded RunStatus = "succeeded"
	Failed    RunStatus = "failed"
	TimedOut  RunStatus = "timed_out"
	Cancelled RunStatus = "cancelled"
	Lost      RunStatus = "lost"
	Skipped   RunStatus = "skipped"
	Missed    RunStatus = "missed"
)

// Outcomes lists the statuses in which a run ends. Snapshots rely on the order.
var Outcomes = [...]RunStatus{Succeeded, Failed, TimedOut, Cancelled, Lost, Skipped, Missed}

// Outcome is the status's place in Outcomes, or -1.
func (s RunStatus) Outcome() int { return slices.Index(Outcomes[:], s) }

// Unfinished reports whether the run may still start or end.
func (s RunStatus) Unfinished() bool { return s == Queued || s == Running || s == Retrying }

// Failure reports whether the run tried and did not succeed.
func (s RunStatus) Failure() bool { return s == Failed || s == TimedOut || s == Lost }

// Trigger is why a run exists.
type Trigger string

// The triggers.
const (
	OnSchedule Trigger = "schedule"
	CaughtUp   Trigger = "catch_up"
	Manual     Trigger = "manual"
	Backfill   Trigger = "backfill"
)

// Scheduled reports whether the run is the outcome of a due time, and not an extra.
func (t Trigger) Scheduled() bool { return t == OnSchedule || t == CaughtUp }

// Run is one due time, or a range of them, on its way to an outcome. Runs in a
// state are never changed in place.
type Run struct {
	ID uuid.UUID `json:"id"`
	// Serial counts the task's runs from 1, with no gap.
	Serial uint64 `json:"serial"`
	// Version is the task's version when the run was made.
	Version uint32    `json:"version"`
	Trigger Trigger   `json:"trigger"`
	Status  RunStatus `json:"status"`
	At      Instant   `json:"at"`
	// Until and Count are set when the run stands for Count due times from At.
	Until Instant `json:"until,omitempty"`
	Count int64   `json:"count,omitempty"`
	// First is the id that a backfill was given, on the runs that follow its first.
	First *uuid.UUID `json:"first,omitempty"`
	// NotBefore holds it back for jitter or a retry's wait.
	NotBefore Instant   `json:"not_before,omitempty"`
	Reason    *Reason   `json:"reason,omitempty"`
	Attempts  []Attempt `json:"attempts,omitempty"`
	// Delay says what kept a run from being made, or from starting, on time.
	Delay *Reason `json:"delay,omitempty"`
	// Reopened marks a run that a user retried after it had ended, and Base
	// counts the attempts from before, which use up no allowance.
	Reopened bool `json:"reopened,omitempty"`
	Base     int  `json:"base,omitempty"`
	// Forced marks a run that a user asked for during a pause, which does not hold it.
	Forced bool `json:"forced,omitempty"`
	// Cancel is the reason, once the run has been told to stop.
	Cancel *Reason `json:"cancel,omitempty"`
	// Late is set once its lateness has been reported.
	Late bool `json:"late,omitempty"`
}

// Attempt is one start of a run.
type Attempt struct {
	Executor  string  `json:"executor"`
	Version   uint32  `json:"version"`
	JarDigest string  `json:"jar_digest,omitempty"`
	Started   Instant `json:"started"`
	Finished  Instant `json:"finished,omitempty"`
	Ending
	// Record is the run.retrying or run.finished event that holds the response body.
	Record Pos `json:"record,omitempty"`
}

// Ending is how an attempt ended.
type Ending struct {
	Status     RunStatus `json:"status,omitempty"`
	Reason     *Reason   `json:"reason,omitempty"`
	ExitCode   *int      `json:"exit_code,omitempty"`
	StatusCode int       `json:"status_code,omitempty"`
	Dir        string    `json:"dir,omitempty"`
	// Bytes is the whole size of the output or the response body.
	Bytes int64 `json:"bytes,omitempty"`
}

// Latest returns the latest attempt, or an empty one.
func (r *Run) Latest() Attempt {
	if len(r.Attempts) == 0 {
		return Attempt{}
	}
	return r.Attempts[len(r.Attempts)-1]
}

// Times is how many due times the run stands for.
func (r *Run) Times() int64 { return max(r.Count, 1) }

// Last is the last due time that the run stands for.
func (r *Run) Last() Instant {
	if r.Count > 1 {
		return r.Until
	}
	return r.At
}

// Span is from the run's first due time to its last.
func (r *Run) Span() Span { return Span{r.At, r.Last()} }

// Waiting reports whether the run waits for an attempt to start.
func (r *Run) Waiting() bool { return r.Status == Queued || r.Status == Retrying }

// Fresh reports whether the run waits for its first attempt, and was not reopened.
func (r *Run) Fresh() bool { return r.Status == Queued && !r.Reopened }

// ReadyAt is the earliest instant at which the next attempt may start.
func (r *Run) ReadyAt() Instant {
	if r.NotBefore != 0 {
		return r.NotBefore
	}
	return r.At
}

// Spanning returns the run, standing for count due times up to until.
func (r Run) Spanning(until Instant, count int64) *Run {
	r.Until, r.Count = until, count
	if count == 1 {
		r.Until, r.Count = 0, 0
	}
	return &r
}

// Ended returns the run with its outcome.
func (r Run) Ended(status RunStatus, why *Reason) *Run {
	r.Status, r.Reason, r.NotBefore = status, why, 0
	return &r
}
