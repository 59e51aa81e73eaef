package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/client"
	"github.com/belfry/belfry/adapters/internal/files/taskfile"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/task"
)

// What a step does.
const (
	create = "create"
	update = "update"
	remove = "delete"
)

// plan is what apply is to do: saves in the files' order, and then deletions.
type plan struct {
	DryRun    bool    `json:"dry_run"`
	Steps     []*step `json:"steps"`
	Unchanged int     `json:"unchanged"`

	server *client.Client
	// owners holds each owner's tasks under every spelling of the owner that the files use.
	owners map[string]*holdings
}

type step struct {
	Action  string           `json:"action"`
	Name    string           `json:"name"`
	Owner   string           `json:"owner,omitempty"`
	Note    string           `json:"note,omitempty"`
	Changes []api.Difference `json:"changes,omitempty"`
	Done    bool             `json:"done"`
	Error   *api.Problem     `json:"error,omitempty"`

	from *located
	id   string
}

// located is a task and the file that it is in.
type located struct {
	taskfile.Entry
	file string
}

func (l *located) place(err error) string { return fmt.Sprintf("%s:%d", l.file, l.Line(err)) }

func (l *located) refusal(err error) string {
	return fmt.Sprintf("%s: %s: %s", l.place(err), cmp.Or(l.Task.Name, "task"), explain(err))
}

// holdings is what one owner has on the server, and what the files give them, by name.
type holdings struct {
	*checker
	stored map[string]api.Task
	wanted map[string]*located
}

func (p *plan) holdingsOf(ctx context.Context, owner string) (*holdings, error) {
	if h := p.owners[owner]; h != nil {
		return h, nil
	}
	user, err := p.server.User(ctx, ownedBy(p.server, owner).Owner)
	if errors.Is(err, problem.NotFound) && owner != "" {
		return nil, problem.Field("owner", "you cannot give tasks to %q: there is no such user, or you are no admin", owner)
	} else if err != nil {
		return nil, err
	}
	number := fmt.Sprint(user.ID)
	if p.owners[number] == nil {
		h := &holdings{newChecker(ownedBy(p.server, number)), map[string]api.Task{}, map[string]*located{}}
		for t, err := range h.server.Tasks(ctx, client.TaskFilter{}) {
			if err != nil {
				return nil, err
			} else if t.Name != "" {
				h.stored[t.Name] = t
			}
		}
		p.owners[number] = h
	}
	p.owners[owner] = p.owners[number]
	return p.owners[owner], nil
}

// compare plans the saves, or reports every task that is wrong.
func (p *plan) compare(ctx context.Context, wanted []located) (failed error) {
	p.owners = map[string]*holdings{}
	var refusals []string
	count := startProgress("Comparing", int64(len(wanted)), inItems)
	for i := 0; i < len(wanted) && failed == nil; i++ {
		err := p.compareOne(ctx, &wanted[i])
		count.add(1)
		if errors.Is(err, problem.Invalid) || errors.Is(err, problem.TooLarge) || errors.Is(err, problem.Malformed) {
			refusals = append(refusals, wanted[i].refusal(err))
		} else {
			failed = err
		}
	}
	count.stop()
	for _, line := range refusals {
		note("%s", line)
	}
	if failed == nil && len(refusals) > 0 {
		failed = fmt.Errorf("nothing was changed, because of %s", counted(len(refusals), "mistake"))
	}
	return failed
}

func (p *plan) compareOne(ctx context.Context, want *located) error {
	spec := want.Task.Spec
	if want.Err != nil {
		return want.Err
	} else if spec.Name == "" {
		return problem.Field("name", "a task in a file needs a name, to be found by next time")
	}
	h, err := p.holdingsOf(ctx, want.Task.Owner)
	if err != nil {
		return err
	}
	if first := h.wanted[spec.Name]; first != nil {
		return problem.Field("name", "the task at %s has the same name", first.place(nil))
	}
	h.wanted[spec.Name] = want
	s := &step{Action: create, Name: spec.Name, Owner: want.Task.Owner, from: want}
	var previous *schedule.Spec
	stored, exists := h.stored[spec.Name]
	if exists {
		s.Action, s.Changes, previous = update, changesTo(stored.Spec, spec), &stored.Schedule
	}
	switch {
	case !exists:
		s.Changes = api.Diff(nil, &spec)[1:] // all but the name
	case len(s.Changes) == 0:
		p.Unchanged++
		return nil
	case stored.Status == task.Paused:
		s.Note = "stays paused"
	}
	if s.Note == "" && (previous == nil || previous.At != spec.Schedule.At) && hasPassed(spec.Schedule) {
		s.Note = "its time has passed, so it runs at once"
	}
	p.Steps = append(p.Steps, s)
	return h.check(ctx, spec, previous, "")
}

func hasPassed(s schedule.Spec) bool {
	at, _, err := schedule.ParseTime(s.At, zoneOf(s))
	return err == nil && at.Before(time.Now())
}

// prune plans to delete the caller's own named tasks, or --owner's, that no file holds.
func (p *plan) prune(ctx context.Context, labels []string) error {
	h, err := p.holdingsOf(ctx, "")
	if err != nil {
		return err
	}
	for t, err := range h.server.Tasks(ctx, client.TaskFilter{Labels: labels}) {
		if err != nil {
			return err
		}
		if t.Name != "" && h.wanted[t.Name] == nil {
			p.Steps = append(p.Steps, &step{Action: remove, Name: t.Name, id: t.ID})
		}
	}
	return nil
}
