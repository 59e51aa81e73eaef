package ticktock

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/frontend/compat"
	"github.com/belfry/belfry/adapters/internal/service"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/task"
)

const (
	// maxDescription keeps a thousand day rules from making a header that clients refuse.
	maxDescription = 2000
	// restartLead puts an edited task's new start just ahead, because a task owes
	// nothing from before its last edit.
	restartLead = time.Second
)

func (h handlers) listTasks(c *compat.Call) error {
	all, err := h.svc.EachTask(c.Caller, service.TaskQuery{Action: "jar"})
	if err != nil {
		return err
	}
	return list(c, all, h.showTask)
}

// idInPath takes only a UUID, where the service would also take a name.
func idInPath(c *compat.Call) (string, bool) {
	id := c.Request.PathValue("id")
	_, ok := task.ParseID(id)
	return id, ok
}

func (h handlers) taskInPath(c *compat.Call) (api.Task, bool) {
	id, ok := idInPath(c)
	t, err := h.svc.Task(c.Caller, id)
	return t, ok && err == nil && t.Action.Jar != nil
}

func (h handlers) getTask(c *compat.Call) error {
	t, ok := h.taskInPath(c)
	if !ok {
		return badRequest(c, unknownID("task"))
	}
	return compat.Answer(c, h.showTask(&t))
}

func (h handlers) deleteTask(c *compat.Call) (err error) {
	t, ok := h.taskInPath(c)
	if ok {
		err = h.svc.DeleteTask(c, c.Caller, t.ID)
	}
	if !ok || errors.Is(err, problem.NotFound) {
		return badRequest(c, unknownID("task"))
	} else if err == nil {
		c.Response.WriteHeader(http.StatusNoContent)
	}
	return err
}

// decodeWhole reads the body of a POST or a PUT.
func decodeWhole(c *compat.Call) (b tickTockBody, err error) {
	switch b, err = compat.Decode[tickTockBody](c); {
	case err != nil:
	case b.FileName == nil:
		err = problem.Field("fileName", "this key is required")
	case b.TaskType == nil:
		err = problem.Field("taskType", "this key is required")
	}
	return b, err
}

func (h handlers) create(c *compat.Call) error {
	b, err := decodeWhole(c)
	if err != nil {
		return err
	}
	var t api.Task
	var found faults
	h.setSchedule(&t, &b, reading{misfit: codeMisfit}, &found)
	h.setFile(c, &t, *b.FileName, &found)
	if found != nil {
		return h.saved(c, &t, codeMisfit, found)
	}
	t, err = h.svc.CreateTask(c, c.Caller, &t)
	return h.saved(c, &t, codeMisfit, err)
}

func (h handlers) put(c *compat.Call) error {
	b, err := decodeWhole(c)
	if err != nil {
		return err
	}
	if _, ok := idInPath(c); !ok {
		return badRequest(c, faults{newFault(codeTaskID, "taskId", "the id in the path must be a UUID")})
	}
	return h.edit(c, &b, codeMisfit, func(t *api.Task, found *faults) (resetCount bool) {
		h.setSchedule(t, &b, reading{misfit: codeMisfit}, found)
		return true
	})
}

func (h handlers) patch(c *compat.Call) error {
	patch, err := compat.Decode[tickTockBody](c)
	if err != nil {
		return err
	}
	return h.edit(c, &patch, codePatchMisfit, func(t *api.Task, found *faults) (resetCount bool) {
		if patch.reschedules() {
			b, started, _ := h.bodyOf(t)
			b.apply(&patch, found)
			if *found == nil {
				h.setSchedule(t, &b, reading{misfit: codePatchMisfit, started: started}, found)
			}
		}
		return patch.Occurrences != nil
	})
}

// edit changes the task in the path. Whatever Tick-Tock has no field for, such
// as a timeout set through /v1, stays.
func (h handlers) edit(c *compat.Call, b *tickTockBody, misfit code, reschedule func(*api.Task, *faults) (resetCount bool)) error {
	id, isID := idInPath(c)
	t, _, err := h.svc.EditTask(c, c.Caller, id, nil, func(current *api.Task) (edit service.Edit, _ error) {
		if !isID || current == nil && c.Request.Method == http.MethodPatch || current != nil && current.Action.Jar == nil {
			return edit, faults{unknownID("task")}
		}
		if current != nil {
			edit.Task, c.Caller.Owner = *current, current.Owner // an admin means the owner's files
		}
		var found faults
		edit.ResetCount = reschedule(&edit.Task, &found)
		if b.FileName != nil {
			h.setFile(c, &edit.Task, *b.FileName, &found)
		}
		if b.TaskID != nil {
			if _, ok := task.ParseID(*b.TaskID); !ok {
				found.add(codeTaskID, "taskId", "must be a UUID")
			}
		}
		if found != nil {
			return edit, found
		}
		return edit, nil
	})
	return h.saved(c, &t, misfit, err)
}

func (h handlers) setSchedule(t *api.Task, b *tickTockBody, r reading, found *faults) {
	r.now, r.zone = h.svc.Now(), h.zone
	s := b.schedule(r, found)
	if t.ID != "" && s.At == "" && s.Start == "" {
		s.Start = stored(r.now.Add(restartLead)) // left empty, the old start would be kept
	}
	s.Calendar, s.Roll = t.Schedule.Calendar, t.Schedule.Roll
	t.Schedule = s
	delete(t.Labels, zoneLabel)
	if b.Timezone != nil {
		if t.Labels == nil {
			t.Labels = task.Labels{}
		}
		t.Labels[zoneLabel] = *b.Timezone
	}
}

// setFile pins the file's bytes, so that the task keeps them if the file is deleted.
func (h handlers) setFile(c *compat.Call, t *api.Task, name string, found *faults) {
	jar, err := h.svc.Jar(c.Caller, jarName(name))
	if err != nil {
		found.add(codeNoFile, "fileName", "no file has been uploaded under this name")
		return
	}
	if t.Action.Jar == nil {
		t.Action.Jar = &task.JarAction{}
	}
	t.Action.Jar.Name, t.Action.Jar.Digest = jar.Name, jar.Digest
}

// saved answers a write, giving the service's refusals Tick-Tock's codes.
func (h handlers) saved(c *compat.Call, t *api.Task, misfit code, err error) error {
	found, refused := errors.AsType[faults](err)
	switch p := problem.From(err); {
	case err == nil:
		if times, err := h.svc.Occurrences(c.Caller, t.ID, "", 1); err == nil { // it may be deleted already
			c.Response.Header().Set("Belfry-Schedule", fmt.Sprintf("%.*s", maxDescription, times.Description))
		}
		return c.Text("Task received => " + link(c, "/task/"+t.ID))
	case refused:
	case p.Code == problem.NotFound:
		found = faults{unknownID("task")}
	case p.Code != problem.Invalid:
		return err
	case strings.HasPrefix(p.Location, "action.jar"):
		found.add(codeNoFile, "fileName", p.Message)
	case p.Location == "schedule.every" && strings.Contains(p.Message, "longer than"):
		found.add(codePeriod, "period", p.Message)
	default:
		found.add(misfit, "taskType", p.Error())
	}
	slices.SortStableFunc(found, func(a, b fault) int { return strings.Compare(a.ErrorCode, b.ErrorCode) })
	return badRequest(c, found)
}
