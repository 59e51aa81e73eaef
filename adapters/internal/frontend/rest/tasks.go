package rest

import (
	"context"
	"net/http"
	"reflect"
	"strconv"
	"time"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/service"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/task"
)

// TaskPath is a route's task.
type TaskPath struct {
	Task string `path:"task" doc:"The task's id or name." example:"billing"`
}

// taskBatch documents api.Batch, whose tasks are read one by one.
type taskBatch struct {
	Tasks []api.Task `json:"tasks" nullable:"false" doc:"At most 10,000 tasks, or 32 MiB."`
}

// taskPatch documents a merge patch.
type taskPatch map[string]any

const exampleTask = `{"name": "remind", "schedule": {"cron": "0 9 * * MON", "timezone": "Europe/Lisbon"}, "action": {"http": {"url": "https://example.com/hooks/remind"}}}`

// tagged sets a task's version as the ETag.
func (c call) tagged(v api.Task, err error) (api.Task, error) {
	if err == nil {
		c.response.Header().Set("ETag", `"`+strconv.FormatUint(uint64(v.Version), 10)+`"`)
	}
	return v, err
}

// Batches are held whole, so only this much of them is read at once. The rest wait their turn.
const (
	batchMemory = 2 * api.MaxBatchSize
	batchWait   = 10 * time.Second
)

func (r *Router) admitBatch(c call) (release func(), err error) {
	size := c.request.ContentLength
	if size < 0 || size > api.MaxBatchSize {
		size = api.MaxBatchSize
	}
	ctx, cancel := context.WithTimeout(c, batchWait)
	defer cancel()
	if r.batches.Acquire(ctx, size) != nil {
		return nil, problem.New(problem.Unavailable, "too many batches are being saved at once").Try("try again in a moment")
	}
	return func() { r.batches.Release(size) }, nil
}

func (r *Router) taskRoutes() {
	const tag = "Tasks"
	svc := r.service
	handleJSON(r, operation{route: "POST /v1/tasks", id: "createTask", tag: tag, summary: "Create a task", status: http.StatusCreated, example: exampleTask},
		func(c call, _ *struct{}, given api.Task) (*reply[api.Task], error) {
			v, err := c.tagged(svc.CreateTask(c, c.Caller, &given))
			if err == nil {
				c.response.Header().Set("Location", "/v1/tasks/"+v.ID)
			}
			return answer(v, err)
		})
	handle(r, operation{
		route: "POST /v1/tasks/batch", id: "saveTasks", tag: tag, summary: "Save many tasks", body: reflect.TypeFor[taskBatch](), example: `{"tasks": [` + exampleTask + `]}`,
		about: "Each task succeeds or fails by itself. A named one replaces the task of that name.",
	}, func(c call, _ *struct{}) (*reply[api.BatchResult], error) {
		release, err := r.admitBatch(c)
		if err != nil {
			return nil, err
		}
		defer release()
		var given api.Batch
		body, err := ReadBody(c.response, c.request, api.MaxBatchSize)
		if err == nil {
			err = api.Decode(body, &given)
		}
		if err != nil {
			return nil, err
		}
		return answer(svc.SaveTasks(c, c.Caller, given))
	})
	handle(r, operation{route: "GET /v1/tasks", id: "listTasks", tag: tag, summary: "List tasks"},
		func(c call, q *service.TaskQuery) (*reply[api.Page[api.Task]], error) {
			return answer(svc.Tasks(c.Caller, *q))
		})
	handle(r, operation{route: "GET /v1/tasks/{task}", id: "getTask", tag: tag, summary: "Get a task"},
		func(c call, in *struct {
			TaskPath
			AsOf string `query:"as_of" doc:"The task as it was defined at this time, also if it has been deleted since."`
		}) (*reply[api.Task], error) {
			if in.AsOf != "" {
				return answer(svc.TaskAsOf(c, c.Caller, in.Task, in.AsOf))
			}
			return answer(c.tagged(svc.Task(c.Caller, in.Task)))
		})
	handleJSON(r, operation{
		route: "PUT /v1/tasks/{task}", id: "putTask", tag: tag, summary: "Replace a task, or create it by name", creates: true, example: exampleTask,
		about: "The start, the zone, the used count and any pause are kept. Saving an unchanged task writes no event.",
	}, func(c call, in *TaskPath, given api.Task) (*reply[api.Task], error) {
		v, created, err := svc.PutTask(c, c.Caller, in.Task, &given)
		v, err = c.tagged(v, err)
		return saved(v, created, err)
	})
	handle(r, operation{
		route: "PATCH /v1/tasks/{task}", id: "patchTask", tag: tag, summary: "Change some fields of a task", body: reflect.TypeFor[taskPatch](),
		about: "A JSON merge patch: null removes a field.", example: `{"schedule": {"cron": "0 10 * * MON"}, "jitter": null}`,
	}, func(c call, in *TaskPath) (*reply[api.Task], error) {
		patch, err := ReadBody(c.response, c.request, task.MaxSize)
		if err != nil {
			return nil, err
		}
		return answer(c.tagged(svc.PatchTask(c, c.Caller, in.Task, patch)))
	})
	handle(r, operation{route: "DELETE /v1/tasks/{task}", id: "deleteTask", tag: tag, summary: "Delete a task", about: "Waiting runs are cancelled. One that has started goes on to its end."},
		func(c call, in *TaskPath) (*struct{}, error) { return nothing(svc.DeleteTask(c, c.Caller, in.Task)) })
	handle(r, operation{route: "POST /v1/tasks/{task}/pause", id: "pauseTask", tag: tag, summary: "Pause a task", about: "Its due times are skipped until it is resumed."},
		func(c call, in *TaskPath) (*reply[api.Task], error) {
			return answer(c.tagged(svc.Pause(c, c.Caller, in.Task)))
		})
	handle(r, operation{route: "POST /v1/tasks/{task}/resume", id: "resumeTask", tag: tag, summary: "Resume a task"},
		func(c call, in *TaskPath) (*reply[api.Task], error) {
			return answer(c.tagged(svc.Resume(c, c.Caller, in.Task)))
		})
	handle(r, operation{route: "GET /v1/tasks/{task}/occurrences", id: "listOccurrences", tag: tag, summary: "List a task's due times"},
		func(c call, in *struct {
			TaskPath
			From  string `query:"from" doc:"Times at or after this. Now by default."`
			Count int    `query:"count" doc:"How many, at most 10,000. 10 by default."`
		}) (*reply[api.Occurrences], error) {
			return answer(svc.Occurrences(c.Caller, in.Task, in.From, in.Count))
		})
	handleJSON(r, operation{
		route: "POST /v1/schedules/preview", id: "previewSchedule", tag: "Calendars", summary: "Work out a schedule's times", about: "Nothing is stored.",
		example: `{"schedule": {"cron": "0 18 LW * *", "timezone": "Europe/Lisbon"}, "count": 3}`,
	}, func(c call, _ *struct{}, given api.Preview) (*reply[api.Occurrences], error) {
		return answer(svc.Preview(c.Caller, given))
	})
}
