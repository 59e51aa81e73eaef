package chronotask

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/service"
	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/schedule/syntax"
	"github.com/belfry/belfry/domain/task"
)

// ChronoJobBrief is a job as its creation shows it. huma documents an embedded type only if it is exported.
type ChronoJobBrief struct {
	ID            uint64 `json:"id" doc:"The task's number."`
	Name          string `json:"name"`
	URL           string `json:"url"`
	Method        string `json:"method"`
	ScheduleType  string `json:"schedule_type" enum:"once,interval"`
	ScheduleValue *int64 `json:"schedule_value" doc:"Seconds. Null for a calendar schedule set through /v1."`
	NextRunAt     *int64 `json:"next_run_at" doc:"Milliseconds since 1970."`
	Status        string `json:"status" enum:"pending,running,paused,completed,failed"`
}

type chronoJob struct {
	ChronoJobBrief
	Headers      *task.Headers   `json:"headers"`
	Payload      json.RawMessage `json:"payload"`
	FailureCount int             `json:"failure_count" doc:"Failed attempts in a row."`
	LastError    *string         `json:"last_error"`
	CreatedAt    string          `json:"created_at"`
	UpdatedAt    string          `json:"updated_at"`
}

func show(t *api.Task, ahead service.Ahead) chronoJob {
	call, last := t.Action.HTTP, cmp.Or(t.LastRun, &api.Run{})
	job := chronoJob{Payload: call.JSON, CreatedAt: stamp(t.CreatedAt), UpdatedAt: max(stamp(t.UpdatedAt), stamp(last.FinishedAt))}
	job.ID, job.Name, job.Status = t.Number, cmp.Or(t.Description, t.Name, t.ID), string(t.Status)
	job.URL, job.Method = call.URL, strings.ToUpper(cmp.Or(call.Method, http.MethodPost))
	job.ScheduleType, job.ScheduleValue = scheduleOf(t)
	if len(call.Headers) > 0 {
		job.Headers = &call.Headers
	}
	if call.Body != "" {
		job.Payload, _ = json.Marshal(call.Body) // a string
	}
	if t.Status == task.Active {
		job.Status = "pending"
		if t.Running > 0 {
			job.Status = "running"
		}
	}
	// The original keeps the last due time when there is no next one.
	next := cmp.Or(ahead.Next, last.ScheduledAt)
	if cleared := t.Status == task.Active && t.UpdatedAt.After(last.FinishedAt); last.Status.Failure() && !cleared {
		job.FailureCount, job.LastError = last.Attempt, failure(last.StatusCode, last.Reason)
	}
	if len(ahead.Runs) > 0 {
		run := ahead.Runs[0]
		next, job.FailureCount, job.LastError = cmp.Or(run.NextAttemptAt, run.ScheduledAt), 0, nil
		for _, a := range run.Attempts {
			if a.Status == task.Failed || a.Status == task.TimedOut {
				job.FailureCount, job.LastError = job.FailureCount+1, failure(a.StatusCode, a.Reason)
			}
			job.UpdatedAt = max(job.UpdatedAt, stamp(cmp.Or(a.FinishedAt, a.StartedAt)))
		}
	}
	job.NextRunAt = millis(next)
	return job
}

// scheduleOf gives any schedule the nearest schedule_type, and its schedule_value if it has one.
func scheduleOf(t *api.Task) (kind string, seconds *int64) {
	s := t.Schedule
	if s.At == "" {
		if d, err := syntax.ParseDuration(s.AfterFinish + s.Every); err == nil {
			seconds = new(int64(d / time.Second))
		}
		return interval, seconds
	}
	delay, err := strconv.ParseInt(t.Labels[delayLabel], 10, 64)
	if err != nil || delay < 1 || delay > maxSeconds {
		zone, _ := schedule.ParseZone(s.Timezone) // both were checked when the task was saved
		at, _, _ := schedule.ParseTime(s.At, zone)
		delay = max(int64(at.Sub(t.CreatedAt).Round(time.Second)/time.Second), 1)
	}
	return once, &delay
}

func failure(status int, reason string) *string {
	if status >= http.StatusBadRequest {
		return new("HTTP Status " + strconv.Itoa(status))
	}
	return &reason
}

// stamp writes a time as SQLite does. Stamps sort as their times do.
func stamp(t time.Time) string { return t.UTC().Format(time.DateTime) }

func millis(t time.Time) *int64 {
	if t.IsZero() {
		return nil
	}
	return new(t.UnixMilli())
}
