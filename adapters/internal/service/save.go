package service

import (
	"bytes"
	"cmp"
	"context"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"

	json "github.com/goccy/go-json"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/task"
)

// Edit is what a task is to become.
type Edit struct {
	// Task's Spec and Owner are used.
	Task api.Task
	// ResetCount makes the schedule's count start again.
	ResetCount bool
}

// prepare checks an edit of a task, which is nil for a new one.
func (s *Service) prepare(c *Caller, edit *Edit, old *task.Task) (ledger.Save, error) {
	draft := ledger.Draft{Spec: &edit.Task.Spec, Replaces: old, Zone: s.cfg.Zone, ResetCount: edit.ResetCount}
	var err error
	if draft.Owner, err = c.ownerOf(&edit.Task, old); err != nil {
		return ledger.Save{}, err
	}
	return c.state.Prepare(&draft, s.now())
}

// ownerOf is who a task is to belong to.
func (c *Caller) ownerOf(given *api.Task, old *task.Task) (account.ID, error) {
	switch {
	case old != nil && (given.Owner == "" || given.Owner == c.state.OwnerName(old.Owner)):
		return old.Owner, nil
	case given.Owner == "":
		return c.owner()
	case account.NormalEmail(given.Owner) == c.User.Email:
		return c.User.ID, nil
	}
	if err := c.MustAdmin("giving a task to another user"); err != nil {
		return 0, err
	}
	u, err := c.user(given.Owner)
	if err != nil {
		return 0, problem.Field("owner", "there is no user %.260q", given.Owner)
	}
	return u.ID, nil
}

// CreateTask stores a new task.
func (s *Service) CreateTask(ctx context.Context, c *Caller, given *api.Task) (api.Task, error) {
	if err := c.mustOwn("creating a task"); err != nil {
		return api.Task{}, err
	}
	o, err := s.write(ctx, c, receipt(s, c, "task.create", given), func() (ledger.Command, error) {
		save, err := s.prepare(c, &Edit{Task: *given}, nil)
		return &save, err
	})
	return c.showOutcome(o, err)
}

// EditTask stores what edit makes of a task, given by id or name. edit gets nil
// if there is none, and the task is then created under that id or name. It is
// called again if another caller changes the task first. request identifies the
// edit, for idempotency.
func (s *Service) EditTask(
	ctx context.Context, c *Caller, ref string, request []byte, edit func(current *api.Task) (Edit, error),
) (v api.Task, created bool, err error) {
	version, err := c.version()
	if err = cmp.Or(c.mustOwn("saving a task"), err); err != nil {
		return v, false, err
	}
	o, err := s.write(ctx, c, receipt(s, c, "task.edit "+ref, request), func() (ledger.Command, error) {
		id, byID := task.ParseID(ref)
		var current *api.Task
		old, missing := c.task(ref)
		switch {
		case missing == nil:
			if err := ledger.CheckVersion("task", old.Version, version); err != nil {
				return nil, err
			}
			current = new(c.state.TaskView(old))
		case byID && c.state.TaskByID(id).Visible():
			return nil, missing // it is someone else's
		}
		next, err := edit(current)
		if err != nil {
			return nil, err
		}
		if old == nil && c.IfMatch != "" {
			return nil, problem.New(problem.VersionMismatch, "a version was given, but there is no task %.140q", ref)
		}
		save, err := s.prepare(c, &next, old)
		if old == nil {
			save.ID = id
			save.Upsert = !byID
		}
		return &save, err
	})
	v, err = c.showOutcome(o, err)
	return v, o.Created, err
}

// PutTask replaces a task. One that is given by name is created if it is missing.
func (s *Service) PutTask(ctx context.Context, c *Caller, ref string, given *api.Task) (v api.Task, created bool, err error) {
	_, byID := task.ParseID(ref)
	if !byID && c.Owner == "" && c.User.Role == account.Admin {
		c.Owner = given.Owner // a name is looked up among the tasks of the owner that the body gives
		if _, err := c.task(ref); err != nil {
			c.Owner = ""
		}
	}
	var request []byte
	if c.IdempotencyKey != "" {
		request, _ = json.Marshal(given) // it was read from JSON
	}
	return s.EditTask(ctx, c, ref, request, func(current *api.Task) (Edit, error) {
		edit := Edit{Task: *given}
		switch {
		case byID && current == nil:
			return edit, ledger.Missing("task", ref)
		case byID:
			edit.Task.Name = cmp.Or(given.Name, current.Name)
		case cmp.Or(given.Name, ref) != ref:
			return edit, problem.Field("name", "the body names the task %.140q, but the address names it %.140q", given.Name, ref).
				Suggest(problem.RenameTask, "")
		default:
			edit.Task.Name = ref
		}
		return edit, nil
	})
}

// PatchTask applies a JSON merge patch. A patch that gives a kind of schedule or
// action replaces the task's other kind, where a plain merge would leave two.
func (s *Service) PatchTask(ctx context.Context, c *Caller, ref string, patch []byte) (api.Task, error) {
	var given api.Task
	if err := api.Decode(patch, &given); err != nil {
		return api.Task{}, err
	}
	patch = bytes.TrimPrefix(patch, []byte("\uFEFF"))
	v, _, err := s.EditTask(ctx, c, ref, patch, func(current *api.Task) (edit Edit, err error) {
		if current == nil {
			return edit, ledger.Missing("task", ref)
		}
		base, _ := json.Marshal(api.Task{Spec: dropReplacedKinds(current.Spec, &given.Spec)}) // it was stored as JSON
		merged, err := jsonpatch.MergePatch(base, patch)
		if err != nil {
			return edit, problem.New(problem.Invalid, "a merge patch is a JSON object")
		}
		if err = api.Decode(merged, &edit.Task); err == nil && (given.Action.HTTP == nil || given.Action.HTTP.JSON == nil) &&
			edit.Task.Action.HTTP != nil && edit.Task.Action.HTTP.JSON != nil {
			edit.Task.Action.HTTP.JSON = current.Action.HTTP.JSON // merging respells a body that the patch did not touch
		}
		return edit, err
	})
	return v, err
}

func dropReplacedKinds(spec task.Spec, patch *task.Spec) task.Spec {
	if p := patch.Schedule; strings.Join([]string{p.At, p.Every, p.AfterFinish, p.Cron, p.RRule}, "") != "" {
		// The start and the zone come back as defaults, where they suit the new kind.
		s := &spec.Schedule
		s.At, s.Every, s.AfterFinish, s.Cron, s.RRule, s.Start, s.Timezone = "", "", "", "", "", "", ""
		if p.Cron == "" {
			s.Dialect = ""
		}
	}
	if kind := patch.Action.Kind(); kind != "" && kind != spec.Action.Kind() {
		spec.Action = task.Action{}
	}
	return spec
}
