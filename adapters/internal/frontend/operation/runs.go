package operation

import (
	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/service"
	"github.com/belfry/belfry/domain/account"
)

var runs = []Operation{{
	ID: "runTask", Route: "POST /v1/tasks/{task}/run", Command: "task.run", Needs: account.Own, Summary: "Run a task now",
	About:   "The run waits its turn behind the task's other runs. It also works while the task is paused.",
	Handler: answers(func(c *Call, p *TaskRef, _ *none) (api.Run, error) { return c.Service.RunNow(c, c.Caller, p.Task) }),
}, {
	ID: "backfillTask", Route: "POST /v1/tasks/{task}/backfill", Command: "task.backfill", Needs: account.Own,
	Summary: "Run a task's times in a past range", Example: `{"from": "2027-03-01", "to": "2027-03-31"}`,
	About: "At most 100,000 times, oldest first, without those that have succeeded. The id that is returned stands for them all; " +
		"if none was left to run, the answer has only the two counts.",
	Handler: answers(func(c *Call, p *TaskRef, given *api.Backfill) (api.Backfilled, error) {
		return c.Service.Backfill(c, c.Caller, p.Task, *given)
	}),
}, {
	ID: "listTaskRuns", Route: "GET /v1/tasks/{task}/runs", Needs: account.Read, Summary: "List a task's runs, newest first",
	Handler: answers(func(c *Call, p *taskRuns, _ *none) (api.Page[api.Run], error) {
		return c.Service.TaskRuns(c, c.Caller, p.Task, p.RunQuery)
	}),
}, {
	ID: "why", Route: "GET /v1/tasks/{task}/why", Needs: account.Read, Summary: "Say what happened to a task at a time",
	Handler: answers(func(c *Call, p *taskAt, _ *none) (api.Why, error) { return c.Service.Why(c, c.Caller, p.Task, p.At) }),
}, {
	ID: "listRuns", Route: "GET /v1/runs", Needs: account.Read, Summary: "List runs across tasks",
	About: "Unfinished runs come first, then the rest by their end, newest first.",
	Handler: answers(func(c *Call, q *service.RunQuery, _ *none) (api.Page[api.Run], error) {
		return c.Service.Runs(c, c.Caller, *q)
	}),
}, {
	ID: "getRun", Route: "GET /v1/runs/{id}", Command: "run.get", Needs: account.Read, Summary: "Get a run",
	Handler: answers(func(c *Call, p *RunRef, _ *none) (api.Run, error) { return c.Service.Run(c, c.Caller, p.Run) }),
}, {
	ID: "getOutput", Route: "GET /v1/runs/{id}/output", Needs: account.Read, Summary: "Read a run's output",
	About: "The first and last 5 MiB of a process's output, or the first 5,000 characters of a response.",
	Handler: streams("text/plain; charset=utf-8", func(c *Call, p *runOutput) (sender, error) {
		return c.Service.Output(c, c.Caller, p.Run, p.OutputQuery)
	}),
}, {
	ID: "cancelRun", Route: "POST /v1/runs/{id}/cancel", Command: "run.cancel", Needs: account.Own,
	Summary: "Cancel a run", About: "A running one is told to stop, and shows cancelled once it has.",
	Handler: answers(func(c *Call, p *RunRef, _ *none) (api.Run, error) { return c.Service.CancelRun(c, c.Caller, p.Run) }),
}, {
	ID: "retryRun", Route: "POST /v1/runs/{id}/retry", Command: "run.retry", Needs: account.Own,
	Summary: "Retry a run that did not succeed", About: "It keeps its id and its original time.",
	Handler: answers(func(c *Call, p *RunRef, _ *none) (api.Run, error) { return c.Service.RetryRun(c, c.Caller, p.Run) }),
}}

type taskRuns struct {
	TaskRef
	service.RunQuery
}

type taskAt struct {
	TaskRef
	At string `query:"at" doc:"RFC 3339, or local to the task. A date is its whole day, 09:00 its minute. The latest due time by default."`
}

type runOutput struct {
	RunRef
	service.OutputQuery
}
