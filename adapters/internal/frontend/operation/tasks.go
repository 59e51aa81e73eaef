package operation

import (
	"net/http"
	"reflect"

	"github.com/goccy/go-json/jsontext"
	json "github.com/goccy/go-json/v2"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/service"
	"github.com/belfry/belfry/domain/account"
)

const exampleTask = `{"name": "remind", "schedule": {"cron": "0 9 * * MON", "timezone": "Europe/Lisbon"}, ` +
	`"action": {"http": {"url": "https://example.com/hooks/remind"}}}`

var tasks = []Operation{{
	ID: "createTask", Route: "POST /v1/tasks", Command: "task.create", Needs: account.Own, Status: http.StatusCreated,
	Summary: "Create a task", Example: exampleTask,
	Handler: answers(func(c *Call, _ *none, given *api.Task) (api.Task, error) {
		v, err := c.Service.CreateTask(c, c.Caller, given)
		if err == nil && c.Header != nil {
			c.Header.Set("Location", "/v1/tasks/"+v.ID)
		}
		return v, err
	}),
}, {
	ID: "saveTasks", Route: "POST /v1/tasks/batch", Command: "task.batch", Needs: account.Own, MaxBody: api.MaxBatchSize,
	Summary: "Save many tasks", Example: `{"tasks": [` + exampleTask + `]}`,
	About: "Each task succeeds or fails by itself. A named one replaces the task of that name.",
	Handler: answers(func(c *Call, _ *none, given *batch) (api.BatchResult, error) {
		return c.Service.SaveTasks(c, c.Caller, api.Batch(*given))
	}),
}, {
	ID: "listTasks", Route: "GET /v1/tasks", Needs: account.Read, Summary: "List tasks",
	Handler: answers(func(c *Call, q *service.TaskQuery, _ *none) (api.Page[api.Task], error) {
		return c.Service.Tasks(c.Caller, *q)
	}),
}, {
	ID: "getTask", Route: "GET /v1/tasks/{task}", Command: "task.get", Needs: account.Read, Summary: "Get a task",
	Handler: answers(func(c *Call, p *taskAsOf, _ *none) (api.Task, error) {
		if p.AsOf != "" {
			return c.Service.TaskAsOf(c, c.Caller, p.Task, p.AsOf)
		}
		return c.Service.Task(c.Caller, p.Task)
	}),
}, {
	ID: "putTask", Route: "PUT /v1/tasks/{task}", Command: "task.put", Needs: account.Own, Creates: true,
	Summary: "Replace a task, or create it by name", Example: exampleTask,
	About: "The start, the zone, the used count and any pause are kept. Saving an unchanged task writes no event.",
	Handler: answers(func(c *Call, p *TaskRef, given *api.Task) (v api.Task, err error) {
		v, c.created, err = c.Service.PutTask(c, c.Caller, p.Task, given)
		return v, err
	}),
}, {
	ID: "patchTask", Route: "PATCH /v1/tasks/{task}", Command: "task.patch", Needs: account.Own,
	Summary: "Change some fields of a task", Example: `{"schedule": {"cron": "0 10 * * MON"}, "jitter": null}`,
	About: "A JSON merge patch: null removes a field.",
	Handler: answers(func(c *Call, p *TaskRef, patch *mergePatch) (api.Task, error) {
		return c.Service.PatchTask(c, c.Caller, p.Task, patch.text)
	}),
}, {
	ID: "deleteTask", Route: "DELETE /v1/tasks/{task}", Command: "task.delete", Needs: account.Own,
	Summary: "Delete a task", About: "Waiting runs are cancelled. One that has started goes on to its end.",
	Handler: does(func(c *Call, p *TaskRef, _ *none) error { return c.Service.DeleteTask(c, c.Caller, p.Task) }),
}, {
	ID: "pauseTask", Route: "POST /v1/tasks/{task}/pause", Command: "task.pause", Needs: account.Own,
	Summary: "Pause a task", About: "Its due times are skipped until it is resumed.",
	Handler: answers(func(c *Call, p *TaskRef, _ *none) (api.Task, error) { return c.Service.Pause(c, c.Caller, p.Task) }),
}, {
	ID: "resumeTask", Route: "POST /v1/tasks/{task}/resume", Command: "task.resume", Needs: account.Own, Summary: "Resume a task",
	Handler: answers(func(c *Call, p *TaskRef, _ *none) (api.Task, error) { return c.Service.Resume(c, c.Caller, p.Task) }),
}, {
	ID: "listOccurrences", Route: "GET /v1/tasks/{task}/occurrences", Needs: account.Read, Summary: "List a task's due times",
	Handler: answers(func(c *Call, p *taskTimes, _ *none) (api.Occurrences, error) {
		return c.Service.Occurrences(c.Caller, p.Task, p.From, p.Count)
	}),
}}

type taskAsOf struct {
	TaskRef
	AsOf string `query:"as_of" json:"as_of" doc:"The task as it was defined at this time, also if it has been deleted since."`
}

type taskTimes struct {
	TaskRef
	From  string `query:"from" doc:"Times at or after this. Now by default."`
	Count int    `query:"count" doc:"How many, at most 10,000. 10 by default."`
}

// batch holds its tasks raw, which would tell a reader of the document nothing.
type batch api.Batch

func (*batch) documentedAs() reflect.Type {
	type taskBatch struct {
		Tasks []api.Task `json:"tasks" nullable:"false" doc:"At most 10,000 tasks, or 32 MiB."`
	}
	return reflect.TypeFor[taskBatch]()
}

// mergePatch stays raw, because null and absent differ in it. Over NATS it is every field but the task's name.
type mergePatch struct {
	Fields map[string]jsontext.Value `json:",embed"`
	text   []byte
}

func (p *mergePatch) keep(data []byte) { p.text = data }

func (p *mergePatch) check() (err error) {
	p.text, err = json.Marshal(p.Fields, json.Deterministic(true), jsontext.PreserveRawStrings(true))
	return err
}

func (*mergePatch) documentedAs() reflect.Type { return reflect.TypeFor[map[string]any]() }
