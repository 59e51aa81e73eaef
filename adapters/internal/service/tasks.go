package service

import (
	"context"
	"iter"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/danielgtaylor/huma/v2"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/times"
	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/projections/audit"
)

// task finds a task that the caller may see, by id or name.
func (c *Caller) task(ref string) (*task.Task, error) {
	var t *task.Task
	if id, ok := task.ParseID(ref); ok {
		t = c.state.TaskByID(id)
	} else if owner, err := c.owner(); err == nil {
		t = c.state.TaskByName(owner, ref)
	}
	if !t.Visible() || !c.sees(t.Owner) {
		missing := problem.From(ledger.Missing("task", ref))
		if c.User.Role.ReadsAll() && c.Owner == "" {
			missing = missing.Suggest(problem.NameOwner, "")
		}
		return nil, missing
	}
	return t, nil
}

func (c *Caller) showSpec(spec task.Spec) task.Spec {
	if c.User.Role == account.Auditor {
		return spec.Redacted()
	}
	return spec
}

func (c *Caller) showTask(t *task.Task) api.Task {
	v := c.state.TaskView(t)
	if c.User.Role == account.Auditor {
		return v.Redacted()
	}
	return v
}

func (c *Caller) showOutcome(o ledger.Outcome, err error) (api.Task, error) {
	if err != nil {
		return api.Task{}, err
	}
	return c.showTask(o.Task.Task), nil
}

// Task returns a task by id or name.
func (s *Service) Task(c *Caller, ref string) (api.Task, error) {
	t, err := c.task(ref)
	if err != nil {
		return api.Task{}, err
	}
	return c.showTask(t), nil
}

// TaskByNumber returns a task by its number.
func (s *Service) TaskByNumber(c *Caller, number uint64) (api.Task, error) {
	if t := c.state.Task(number); t.Visible() && c.sees(t.Owner) {
		return c.showTask(t), nil
	}
	return api.Task{}, ledger.Missing("task", strconv.FormatUint(number, 10))
}

// pastID finds the id that a reference meant at a time, also for a deleted task.
func (s *Service) pastID(ctx context.Context, c *Caller, ref string, at task.Instant) (uuid.UUID, error) {
	if id, ok := task.ParseID(ref); ok {
		return id, nil
	}
	live, missing := c.task(ref)
	if missing == nil && live.Created <= at {
		return live.ID, nil
	}
	owner, err := c.scope()
	if live != nil {
		owner = live.Owner
	}
	if err != nil || task.CheckName("task", ref) != nil {
		return uuid.Nil, missing
	}
	id, err := audit.Named(ctx, s.cfg.Log, c.state, owner, ref, at)
	if err == nil && id == uuid.Nil {
		err = ledger.Missing("task", ref)
	}
	return id, err
}

// TaskAsOf returns a task as its changes had left it at a time, also if it has been deleted since.
func (s *Service) TaskAsOf(ctx context.Context, c *Caller, ref, asOf string) (v api.Task, err error) {
	_, until, err := times.ParseWindow("as_of", asOf, s.location())
	if err != nil {
		return v, err
	}
	at := task.At(until)
	id, err := s.pastID(ctx, c, ref, at)
	if err != nil {
		return v, err
	}
	var change ledger.Placed
	trail := audit.NewTrail(s.cfg.Log)
	if live := c.state.TaskByID(id); live != nil {
		change, err = trail.At(ctx, live, at)
	} else {
		change, err = audit.Search(ctx, s.cfg.Log, c.state, id, at)
	}
	if err != nil {
		return v, err
	}
	t, err := trail.TaskAfter(ctx, change)
	if err != nil {
		return v, err
	}
	if t == nil || t.Internal || !c.sees(t.Owner) {
		return v, problem.New(problem.NotFound, "there was no task %.140q at %s", ref, at)
	}
	v = c.showTask(t)
	if t.Deleted {
		v.DeletedAt = t.Updated.Time()
	}
	// What runs did to it is not in its changes.
	v.NextRunAt, v.RunsLeft, v.Warning = time.Time{}, nil, ""
	if t.Pause == nil && !t.Deleted {
		v.Status = task.Active
		if live := c.state.TaskByID(id); live != nil && live.Change == t.Change && live.Last.Finished <= at {
			v.Status = live.Status()
		}
	}
	return v, nil
}

func (s *Service) location() *time.Location {
	loc, _ := schedule.ParseZone(s.cfg.Zone) // checked at start-up
	return loc
}

// ActionKind is a task.Kind in a query.
type ActionKind task.Kind

// Schema stands in for an enum tag, which would have to repeat the kinds.
func (ActionKind) Schema(huma.Registry) *huma.Schema {
	schema := &huma.Schema{Type: huma.TypeString}
	for _, kind := range task.Kinds() {
		schema.Enum = append(schema.Enum, string(kind))
	}
	return schema
}

// TaskQuery picks tasks.
type TaskQuery struct {
	Status string     `query:"status" enum:"active,paused,completed,failed" doc:"Only tasks with this status."`
	Labels []string   `query:"label,explode" doc:"name=value, or a name for any value. With several, all must match."`
	Queue  string     `query:"queue" doc:"Only tasks of this queue."`
	Action ActionKind `query:"action" doc:"Only tasks with this kind of action."`
	Search string     `query:"q" doc:"Text in the name or the description, in any letter case."`
	Newest bool       `query:"newest" doc:"Newest first, not oldest first."`
	Paging
}

func (c *Caller) pick(q *TaskQuery) (iter.Seq[*task.Task], error) {
	f := ledger.Filter{
		Status: task.Status(strings.ToLower(q.Status)), Queue: q.Queue, Kind: task.Kind(q.Action), Labels: q.Labels, Backward: q.Newest,
	}
	if f.Status != "" && !slices.Contains(task.Statuses[:], f.Status) {
		return nil, problem.Field("status", "must be active, paused, completed or failed")
	}
	var err error
	if f.Owner, err = c.scope(); err != nil {
		return nil, err
	}
	if f.After, err = q.number(); err != nil {
		return nil, err
	}
	f.Word = strings.ToLower(strings.TrimSpace(q.Search))
	return c.state.Tasks(f), nil
}

// Tasks returns a page of tasks, in the order of their numbers.
func (s *Service) Tasks(c *Caller, q TaskQuery) (page api.Page[api.Task], err error) {
	size, err := q.size()
	if err != nil {
		return page, err
	}
	picked, err := c.pick(&q)
	if err != nil {
		return page, err
	}
	page.Items = []api.Task{}
	bytes := 0
	for t := range picked {
		if n := len(page.Items); n == size || bytes > pageBytes {
			page.Next = strconv.FormatUint(page.Items[n-1].Number, 10)
			break
		}
		page.Items, bytes = append(page.Items, c.showTask(t)), bytes+t.Footprint()
	}
	return page, nil
}

// EachTask yields every task that a query picks, from one unchanging state. Limit is ignored.
func (s *Service) EachTask(c *Caller, q TaskQuery) (iter.Seq[api.Task], error) {
	picked, err := c.pick(&q)
	return func(yield func(api.Task) bool) {
		for t := range picked {
			if !yield(c.showTask(t)) {
				return
			}
		}
	}, err
}

// Occurrences returns a task's due times at or after from, which is now if empty.
func (s *Service) Occurrences(c *Caller, ref, from string, count int) (api.Occurrences, error) {
	t, err := c.task(ref)
	if err != nil {
		return api.Occurrences{}, err
	}
	plan, err := c.state.ScheduleOf(t)
	if err != nil {
		return api.Occurrences{}, err
	}
	all, err := times.List(plan, from, count, s.cfg.Now())
	if plan.AfterFinish() && err == nil {
		// Only its next time is known, and that follows from its last run.
		all.Occurrences = []schedule.Occurrence{}
		if next := t.Due().Time(); !next.IsZero() {
			all.Occurrences = append(all.Occurrences, schedule.Occurrence{At: next, Local: next.In(plan.Location()).Format(time.RFC3339)})
		}
	}
	within := sort.Search(len(all.Occurrences), func(i int) bool { return c.state.PastCount(t, task.At(all.Occurrences[i].At)) })
	all.Occurrences = all.Occurrences[:within]
	return all, err
}

// Preview works out a schedule's times, and stores nothing.
func (s *Service) Preview(c *Caller, p api.Preview) (api.Occurrences, error) {
	days, err := c.state.DaysOf(&p.Schedule)
	if err != nil {
		return api.Occurrences{}, err
	}
	return times.Preview(p, s.cfg.Now(), s.cfg.Zone, days)
}
