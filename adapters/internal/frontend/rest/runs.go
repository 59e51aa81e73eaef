package rest

import (
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/service"
)

// RunPath is a route's run.
type RunPath struct {
	ID string `path:"id" doc:"The run's id."`
}

func (r *Router) runRoutes() {
	const tag = "Runs"
	svc := r.service
	handle(r, operation{route: "POST /v1/tasks/{task}/run", id: "runTask", tag: tag, summary: "Run a task now", about: "The run waits its turn behind the task's other runs. It also works while the task is paused."},
		func(c call, in *TaskPath) (*reply[api.Run], error) { return answer(svc.RunNow(c, c.Caller, in.Task)) })
	handleJSON(r, operation{
		route: "POST /v1/tasks/{task}/backfill", id: "backfillTask", tag: tag, summary: "Run a task's times in a past range",
		about: "At most 100,000 times, oldest first, without those that have succeeded. The id that is returned stands for them all; " +
			"if none was left to run, the answer has only the two counts.",
		example: `{"from": "2027-03-01", "to": "2027-03-31"}`,
	}, func(c call, in *TaskPath, given api.Backfill) (*reply[api.Backfilled], error) {
		return answer(svc.Backfill(c, c.Caller, in.Task, given))
	})
	r.API.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[api.Backfilled](), false, "").Required = []string{"runs", "left_out"}
	handle(r, operation{route: "GET /v1/tasks/{task}/runs", id: "listTaskRuns", tag: tag, summary: "List a task's runs, newest first"},
		func(c call, in *struct {
			TaskPath
			service.RunQuery
		}) (*reply[api.Page[api.Run]], error) {
			return answer(svc.TaskRuns(c, c.Caller, in.Task, in.RunQuery))
		})
	handle(r, operation{route: "GET /v1/tasks/{task}/why", id: "why", tag: tag, summary: "Say what happened to a task at a time"},
		func(c call, in *struct {
			TaskPath
			At string `query:"at" doc:"RFC 3339, or a local time in the task's zone. A date means its whole day, 09:00 its whole minute. The latest due time by default."`
		}) (*reply[api.Why], error) {
			return answer(svc.Why(c, c.Caller, in.Task, in.At))
		})
	handle(r, operation{route: "GET /v1/runs", id: "listRuns", tag: tag, summary: "List runs across tasks", about: "Unfinished runs come first, then the rest by their end, newest first."},
		func(c call, q *service.RunQuery) (*reply[api.Page[api.Run]], error) {
			return answer(svc.Runs(c, c.Caller, *q))
		})
	handle(r, operation{route: "GET /v1/runs/{id}", id: "getRun", tag: tag, summary: "Get a run"},
		func(c call, in *RunPath) (*reply[api.Run], error) { return answer(svc.Run(c, c.Caller, in.ID)) })
	handle(r, operation{
		route: "GET /v1/runs/{id}/output", id: "getOutput", tag: tag, summary: "Read a run's output", streams: "text/plain",
		about: "The first and last 5 MiB of a process's output, or the first 5,000 characters of a response.",
	}, func(c call, in *struct {
		RunPath
		service.OutputQuery
	}) (*huma.StreamResponse, error) {
		send, err := svc.Output(c, c.Caller, in.ID, in.OutputQuery)
		return r.stream(c, "text/plain; charset=utf-8", send), err
	})
	handle(r, operation{route: "POST /v1/runs/{id}/cancel", id: "cancelRun", tag: tag, summary: "Cancel a run", about: "A running one is told to stop, and shows cancelled once it has."},
		func(c call, in *RunPath) (*reply[api.Run], error) { return answer(svc.CancelRun(c, c.Caller, in.ID)) })
	handle(r, operation{route: "POST /v1/runs/{id}/retry", id: "retryRun", tag: tag, summary: "Retry a run that did not succeed", about: "It keeps its id and its original time."},
		func(c call, in *RunPath) (*reply[api.Run], error) { return answer(svc.RetryRun(c, c.Caller, in.ID)) })
}
