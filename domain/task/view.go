package task

import (
	"strconv"
	"time"

	"github.com/google/uuid"
)

// View is a task as every interface shows it. It is also what they accept, so
// that what was read can be saved again; the read-only fields are then ignored.
type View struct {
	ID     string `json:"id,omitempty" readOnly:"true" format:"uuid" doc:"The task's id."`
	Number uint64 `json:"number,omitempty" readOnly:"true" doc:"Rises with each new task."`
	Spec
	Owner       string      `json:"owner,omitempty" doc:"The owner's email address. Only an admin can name another user."`
	Version     uint32      `json:"version,omitempty" readOnly:"true" doc:"Rises with each edit. Send it as If-Match."`
	Status      Status      `json:"status,omitempty" readOnly:"true" enum:"active,paused,completed,failed" doc:"Where the task stands."`
	NextRunAt   time.Time   `json:"next_run_at,omitzero" readOnly:"true" required:"false" doc:"The next due time, if there is one."`
	RunsLeft    *int        `json:"runs_left,omitempty" readOnly:"true" doc:"What is left of the schedule's count."`
	Running     int         `json:"running,omitempty" readOnly:"true" doc:"How many of its runs are running now."`
	LastRun     *RunView    `json:"last_run,omitempty" readOnly:"true" doc:"The latest run that ended, in brief."`
	Recent      []RunStatus `json:"recent,omitempty" readOnly:"true" doc:"Up to 16 latest outcomes, newest first."`
	PausedBy    string      `json:"paused_by,omitempty" readOnly:"true" doc:"Who paused or stopped it."`
	PauseReason string      `json:"pause_reason,omitempty" readOnly:"true" doc:"The reason that they gave."`
	Warning     string      `json:"warning,omitempty" readOnly:"true" doc:"Its calendar has run out, or its cron is ambiguous."`
	CreatedAt   time.Time   `json:"created_at,omitzero" readOnly:"true" required:"false" doc:"When it was created."`
	UpdatedAt   time.Time   `json:"updated_at,omitzero" readOnly:"true" required:"false" doc:"When it was last changed."`
	DeletedAt   time.Time   `json:"deleted_at,omitzero" readOnly:"true" required:"false" doc:"Set when as_of is after the task's deletion."`
}

// ETag is the If-Match that holds until the task is edited.
func (v View) ETag() string { return `"` + strconv.FormatUint(uint64(v.Version), 10) + `"` }

// Redacted returns the task as an auditor sees it. A new field is hidden until it is named here.
func (v View) Redacted() View {
	return View{
		ID: v.ID, Number: v.Number, Spec: v.Spec.Redacted(), Owner: v.Owner, Version: v.Version, Status: v.Status,
		NextRunAt: v.NextRunAt, RunsLeft: v.RunsLeft, Running: v.Running, LastRun: v.LastRun, Recent: v.Recent,
		PausedBy: v.PausedBy, PauseReason: v.PauseReason, Warning: v.Warning,
		CreatedAt: v.CreatedAt, UpdatedAt: v.UpdatedAt, DeletedAt: v.DeletedAt,
	}
}

// RunView is a run as every interface shows it.
type RunView struct {
	ID          string    `json:"id" format:"uuid" doc:"The run's id, the same for all its attempts."`
	TaskID      string    `json:"task_id" format:"uuid" doc:"Its task."`
	TaskName    string    `json:"task_name,omitempty" doc:"Its task's name, while the task exists."`
	TaskVersion uint32    `json:"task_version,omitempty" doc:"The version of the task that ran."`
	JarDigest   string    `json:"jar_digest,omitempty" doc:"The version of the jar that ran."`
	Trigger     Trigger   `json:"trigger,omitempty" enum:"schedule,catch_up,manual,backfill" doc:"Why the run exists."`
	Status      RunStatus `json:"status" enum:"queued,running,retrying,succeeded,failed,timed_out,cancelled,lost,skipped,missed" doc:"Where the run stands."`
	Explanation
	ScheduledAt   time.Time     `json:"scheduled_at" doc:"Its due time."`
	Until         time.Time     `json:"until,omitzero" required:"false" doc:"The last due time, when the run stands for a range."`
	Count         int64         `json:"count,omitempty" doc:"How many due times the range holds."`
	StartedAt     time.Time     `json:"started_at,omitzero" required:"false" doc:"When its first attempt started."`
	FinishedAt    time.Time     `json:"finished_at,omitzero" required:"false" doc:"When it ended."`
	NextAttemptAt time.Time     `json:"next_attempt_at,omitzero" required:"false" doc:"The end of its jitter or of a retry's wait."`
	Attempt       int           `json:"attempt" doc:"The number of its latest attempt, from 1; 0 if none started."`
	Attempts      []AttemptView `json:"attempts,omitempty" doc:"Every attempt, oldest first."`
	ExitCode      *int          `json:"exit_code,omitempty" doc:"The latest attempt's exit code."`
	StatusCode    int           `json:"status_code,omitempty" doc:"The latest attempt's HTTP status."`
	Dir           string        `json:"dir,omitempty" doc:"The folder in which the process worked."`
}

// AttemptView is one attempt of a run.
type AttemptView struct {
	Attempt int       `json:"attempt" doc:"Its number, from 1."`
	Status  RunStatus `json:"status" doc:"How it ended, or running."`
	Explanation
	Executor   string    `json:"executor" doc:"Where it ran."`
	StartedAt  time.Time `json:"started_at" doc:"When it started."`
	FinishedAt time.Time `json:"finished_at,omitzero" required:"false" doc:"When it ended."`
	ExitCode   *int      `json:"exit_code,omitempty" doc:"A process's exit code."`
	StatusCode int       `json:"status_code,omitempty" doc:"A response's HTTP status."`
	OutputSize int64     `json:"output_size,omitempty" doc:"Bytes of output or response body, also those that were not kept."`
}

// View shows the task, all but the fields that need the rest of the state.
func (t *Task) View() View {
	v := View{
		ID: t.ID.String(), Number: t.Number, Spec: t.Spec(), Version: t.Version, Status: t.Status(),
		NextRunAt: t.Due().Time(), CreatedAt: t.Created.Time(), UpdatedAt: t.Updated.Time(),
	}
	if count := int(v.Schedule.Count); count > 0 {
		v.RunsLeft = new(max(count-t.Used, 0))
	}
	if t.Pause != nil {
		v.PausedBy, v.PauseReason = t.Pause.By, t.Pause.Reason
	}
	for _, r := range t.Open {
		if r.Status == Running {
			v.Running++
		}
	}
	for recent := t.Recent; recent != 0; recent >>= 4 {
		v.Recent = append(v.Recent, Outcomes[recent&15-1])
	}
	if last := t.Last; last.Status != "" {
		v.LastRun = &RunView{
			ID: last.ID.String(), TaskID: v.ID, Status: last.Status, Explanation: last.Reason.Explain(), Attempt: int(last.Attempt),
			ScheduledAt: last.At.Time(), StartedAt: last.Started.Time(), FinishedAt: last.Finished.Time(),
		}
		if last.Code >= 0 && v.Action.HTTP != nil {
			v.LastRun.StatusCode = int(last.Code)
		} else if last.Code >= 0 {
			v.LastRun.ExitCode = new(int(last.Code))
		}
	}
	return v
}

// View shows the run. recorded is when its outcome was logged, or zero.
func (r *Run) View(taskID uuid.UUID, recorded Instant) RunView {
	v := RunView{
		ID: r.ID.String(), TaskID: taskID.String(), TaskVersion: r.Version, Trigger: r.Trigger, Status: r.Status,
		Explanation: r.Reason.Explain(), ScheduledAt: r.At.Time(), Until: r.Until.Time(), Count: r.Count,
		FinishedAt: recorded.Time(), NextAttemptAt: r.NotBefore.Time(), Attempt: len(r.Attempts),
	}
	for i, a := range r.Attempts {
		if a.Status == "" {
			a.Status = Running
		}
		v.Attempts = append(v.Attempts, AttemptView{
			Attempt: i + 1, Status: a.Status, Explanation: a.Reason.Explain(), Executor: a.Executor, StartedAt: a.Started.Time(),
			FinishedAt: a.Finished.Time(), ExitCode: a.ExitCode, StatusCode: a.StatusCode, OutputSize: a.Bytes,
		})
		v.StartedAt, v.TaskVersion, v.JarDigest = r.Attempts[0].Started.Time(), a.Version, a.JarDigest
		v.ExitCode, v.StatusCode, v.Dir = a.ExitCode, a.StatusCode, a.Dir
	}
	return v
}

// Summary shows a run that has just ended in brief.
func (r *Run) Summary(recorded Instant) Summary {
	s := Summary{ID: r.ID, Status: r.Status, Reason: r.Reason, At: r.At, Finished: recorded, Attempt: int32(len(r.Attempts)), Code: -1}
	if len(r.Attempts) > 0 {
		s.Started = r.Attempts[0].Started
	}
	if a := r.Latest(); a.ExitCode != nil {
		s.Code = int32(*a.ExitCode)
	} else if a.StatusCode != 0 {
		s.Code = int32(a.StatusCode)
	}
	return s
}
