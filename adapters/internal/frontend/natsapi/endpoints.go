package natsapi

import (
	"context"
	"errors"
	"slices"

	"encoding/json"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/service"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/task"
)

// endpoint is one subject under belfry.cmd.
type endpoint struct {
	name string
	// rest is the route that does the same.
	rest   string
	limit  int
	handle func(c call, body []byte, out *json.Encoder) error
}

// call is one command to a handler.
type call struct {
	context.Context
	svc *service.Service
	who *service.Caller
}

// The bodies that name a target, where REST has it in the path.
type (
	onTask struct {
		Ref string `json:"task"`
	}
	onRun struct {
		Ref string `json:"run"`
	}
	onUser struct {
		Ref string `json:"user"`
	}
	onKey struct {
		Ref string `json:"id"`
	}
	onName struct {
		Ref string `json:"name"`
	}
)

func (b onTask) check() error { return needed("task", b.Ref) }
func (b onRun) check() error  { return needed("run", b.Ref) }
func (b onUser) check() error { return needed("user", b.Ref) }
func (b onKey) check() error  { return needed("id", b.Ref) }
func (b onName) check() error { return needed("name", b.Ref) }

func needed(field, value string) error {
	if value == "" {
		return problem.Field(field, "this command needs %q, to say which one is meant", field)
	}
	return nil
}

func decode[In any](body []byte) (*In, error) {
	in := new(In)
	if len(body) > 0 {
		if err := api.Decode(body, in); err != nil {
			return nil, err
		}
	}
	if target, ok := any(in).(interface{ check() error }); ok {
		return in, target.check()
	}
	return in, nil
}

// answers makes an endpoint whose reply is JSON.
func answers[In, Out any](name, rest string, do func(call, *In) (Out, error)) endpoint {
	return endpoint{name, rest, task.MaxSize, func(c call, body []byte, out *json.Encoder) error {
		in, err := decode[In](body)
		if err != nil {
			return err
		}
		answer, err := do(c, in)
		if err != nil {
			return err
		}
		return out.Encode(&answer)
	}}
}

// does makes an endpoint whose reply is empty.
func does[In any](name, rest string, do func(call, *In) error) endpoint {
	return endpoint{name, rest, task.MaxSize, func(c call, body []byte, _ *json.Encoder) error {
		in, err := decode[In](body)
		if err != nil {
			return err
		}
		return do(c, in)
	}}
}

func (e endpoint) upTo(limit int) endpoint {
	e.limit = limit
	return e
}

func saved[T any](v T, _ bool, err error) (T, error) { return v, err }

var endpoints = slices.Concat(coreEndpoints, calendarEndpoints)

var coreEndpoints = []endpoint{
	answers("task.create", "POST /v1/tasks", func(c call, in *api.Task) (api.Task, error) { return c.svc.CreateTask(c, c.who, in) }),
	answers("task.batch", "POST /v1/tasks/batch", func(c call, in *api.Batch) (api.BatchResult, error) {
		return c.svc.SaveTasks(c, c.who, *in)
	}).upTo(api.MaxBatchSize),
	answers("task.get", "GET /v1/tasks/{task}", func(c call, in *struct {
		onTask
		AsOf string `json:"as_of"`
	}) (api.Task, error) {
		if in.AsOf != "" {
			return c.svc.TaskAsOf(c, c.who, in.Ref, in.AsOf)
		}
		return c.svc.Task(c.who, in.Ref)
	}),
	answers("task.put", "PUT /v1/tasks/{task}", func(c call, in *struct {
		onTask
		api.Task
	}) (api.Task, error) {
		return saved(c.svc.PutTask(c, c.who, in.Ref, &in.Task))
	}),
	answers("task.patch", "PATCH /v1/tasks/{task}", patchTask),
	does("task.delete", "DELETE /v1/tasks/{task}", func(c call, in *onTask) error { return c.svc.DeleteTask(c, c.who, in.Ref) }),
	answers("task.pause", "POST /v1/tasks/{task}/pause", func(c call, in *onTask) (api.Task, error) { return c.svc.Pause(c, c.who, in.Ref) }),
	answers("task.resume", "POST /v1/tasks/{task}/resume", func(c call, in *onTask) (api.Task, error) { return c.svc.Resume(c, c.who, in.Ref) }),
	answers("task.run", "POST /v1/tasks/{task}/run", func(c call, in *onTask) (api.Run, error) { return c.svc.RunNow(c, c.who, in.Ref) }),
	answers("task.backfill", "POST /v1/tasks/{task}/backfill", func(c call, in *struct {
		onTask
		api.Backfill
	}) (api.Backfilled, error) {
		return c.svc.Backfill(c, c.who, in.Ref, in.Backfill)
	}),
	answers("run.get", "GET /v1/runs/{run}", func(c call, in *onRun) (api.Run, error) { return c.svc.Run(c, c.who, in.Ref) }),
	answers("run.cancel", "POST /v1/runs/{run}/cancel", func(c call, in *onRun) (api.Run, error) { return c.svc.CancelRun(c, c.who, in.Ref) }),
	answers("run.retry", "POST /v1/runs/{run}/retry", func(c call, in *onRun) (api.Run, error) { return c.svc.RetryRun(c, c.who, in.Ref) }),
	answers("schedule.preview", "POST /v1/schedules/preview", func(c call, in *api.Preview) (api.Occurrences, error) { return c.svc.Preview(c.who, *in) }),

	does("jar.delete", "DELETE /v1/jars/{name}", func(c call, in *onName) error { return c.svc.DeleteJar(c, c.who, in.Ref, false) }),
	answers("queue.put", "PUT /v1/queues/{name}", func(c call, in *api.Queue) (api.Queue, error) { return saved(c.svc.PutQueue(c, c.who, in.Name, *in)) }),
	does("queue.delete", "DELETE /v1/queues/{name}", func(c call, in *onName) error { return c.svc.DeleteQueue(c, c.who, in.Ref) }),
	answers("secret.put", "PUT /v1/secrets/{name}", func(c call, in *struct {
		onName
		api.SecretValue
	}) (api.Secret, error) {
		return saved(c.svc.PutSecret(c, c.who, in.Ref, in.SecretValue))
	}),
	does("secret.delete", "DELETE /v1/secrets/{name}", func(c call, in *onName) error { return c.svc.DeleteSecret(c, c.who, in.Ref) }),

	answers("user.create", "POST /v1/users", func(c call, in *api.NewUser) (api.User, error) { return c.svc.CreateUser(c, c.who, *in) }),
	answers("user.patch", "PATCH /v1/users/{user}", func(c call, in *struct {
		onUser
		api.UserPatch
	}) (api.User, error) {
		return c.svc.PatchUser(c, c.who, in.Ref, in.UserPatch)
	}),
	does("user.delete", "DELETE /v1/users/{user}", func(c call, in *onUser) error { return c.svc.DeleteUser(c, c.who, in.Ref) }),
	answers("key.create", "POST /v1/keys", func(c call, in *api.NewKey) (api.Key, error) { return c.svc.CreateKey(c, c.who, *in) }),
	does("key.delete", "DELETE /v1/keys/{id}", func(c call, in *onKey) error { return c.svc.RevokeKey(c, c.who, in.Ref) }),
	does("restore.release", "POST /v1/restore/release", func(c call, in *api.Release) error { return c.svc.Release(c, c.who, *in) }),
}

// patchTask keeps the fields raw, because null and absent differ in a merge patch.
func patchTask(c call, fields *map[string]jsontext.Value) (api.Task, error) {
	var ref string
	if raw := (*fields)["task"]; raw != nil && api.Decode(raw, &ref) != nil {
		return api.Task{}, problem.Field("task", "must be text, in quotes")
	}
	delete(*fields, "task")
	patch, err := jsonv2.Marshal(fields, jsonv2.Deterministic(true), jsontext.PreserveRawStrings(true))
	if err = errors.Join(needed("task", ref), err); err != nil {
		return api.Task{}, err
	}
	return c.svc.PatchTask(c, c.who, ref, patch)
}
