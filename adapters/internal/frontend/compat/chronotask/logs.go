package chronotask

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/frontend/compat"
	"github.com/belfry/belfry/adapters/internal/service"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/task"
)

type chronoLog struct {
	ID             int64   `json:"id" doc:"Rises with each attempt of the job."`
	JobID          uint64  `json:"job_id"`
	AttemptNumber  int     `json:"attempt_number" doc:"From 1 in each run."`
	ExecutedAt     string  `json:"executed_at"`
	StatusCode     *int    `json:"status_code"`
	ResponseTimeMS int64   `json:"response_time_ms"`
	ResponseBody   *string `json:"response_body" doc:"Its first 5,000 characters."`
	ResponseSize   int64   `json:"response_size"`
	ErrorMessage   *string `json:"error_message" doc:"Null when the HTTP status tells how it went."`
}

func (h handlers) logs(c *compat.Call, t *api.Task) error {
	return compat.List(c, func(yield func(chronoLog, error) bool) {
		var query service.RunQuery
		for more := true; more; more = query.Cursor != "" {
			page, err := h.svc.TaskRuns(c, c.Caller, t.ID, query)
			if err != nil {
				yield(chronoLog{}, err)
				return
			}
			for _, run := range page.Items {
				for _, a := range slices.Backward(run.Attempts) {
					if a.Status != task.Running && !yield(h.log(c, t.Number, run.ID, a)) {
						return
					}
				}
			}
			query.Cursor = page.Next
		}
	})
}

func (h handlers) log(c *compat.Call, job uint64, run string, a task.AttemptView) (chronoLog, error) {
	entry := chronoLog{
		ID: a.StartedAt.UnixMicro(), JobID: job, AttemptNumber: a.Attempt, ExecutedAt: stamp(a.StartedAt),
		ResponseTimeMS: a.FinishedAt.Sub(a.StartedAt).Milliseconds(), ResponseSize: a.OutputSize,
	}
	if a.StatusCode == 0 {
		entry.ErrorMessage = &a.Reason
		return entry, nil
	}
	var body strings.Builder
	if a.OutputSize > 0 {
		send, err := h.svc.Output(c, c.Caller, run, service.OutputQuery{Attempt: a.Attempt})
		if err == nil {
			err = send(&body)
		}
		if err != nil && !errors.Is(err, problem.NotFound) { // it may expire while the list is sent
			return entry, err
		}
	}
	if a.Status.Failure() && a.StatusCode < http.StatusBadRequest {
		entry.ErrorMessage = &a.Reason // the status alone would read as a success
	}
	entry.StatusCode, entry.ResponseBody = &a.StatusCode, new(body.String())
	return entry, nil
}
