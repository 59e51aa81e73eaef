package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/client"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/problem"
)

// maxKept bounds the objects whose last state an export keeps in memory.
const maxKept = 50_000

// entry is an event with what it changed.
type entry struct {
	api.Event
	// Object names what the event is about.
	Object  string           `json:"object,omitempty"`
	Changes []api.Difference `json:"changes,omitempty"`
	// Note tells of a change that no field shows.
	Note string `json:"note,omitempty"`
}

// past finds the state that an event replaced. The event that set it may have
// been left out by a filter, so it reads events of its own.
type past struct {
	server *client.Client
	// tasks holds the latest definition seen of each task.
	tasks map[string]api.EventData
	// catalog holds all events of a kind of object, by their type's first word.
	catalog map[string][]api.Event
}

func newPast(server *client.Client) *past {
	return &past{server, map[string]api.EventData{}, map[string][]api.Event{}}
}

func (p *past) explain(ctx context.Context, e api.Event) (entry, error) {
	if e.TaskID != "" {
		return p.ofTask(ctx, e)
	}
	out := entry{Event: e}
	key, name := identify(e)
	out.Object = name
	if e.Data.Version == 1 || ledger.Type(e.Type) == ledger.KeyCreated {
		out.Changes, out.Note = api.ObjectChanges(api.EventData{}, e.Data)
		return out, nil
	}
	if !strings.HasSuffix(e.Type, ".saved") {
		return out, nil
	}
	noun, _, _ := strings.Cut(e.Type, ".")
	if all := p.catalog[noun]; len(all) == 0 || all[len(all)-1].Seq < e.Seq {
		var err error
		if p.catalog[noun], err = client.Collect(p.server.Events(ctx, client.EventFilter{Type: noun}), 0); err != nil {
			return out, err
		}
	}
	var before api.EventData
	for _, earlier := range slices.Backward(p.catalog[noun]) {
		if other, _ := identify(earlier); earlier.Seq < e.Seq && other == key {
			if earlier.Type == e.Type {
				before = earlier.Data
			}
			break
		}
	}
	out.Changes, out.Note = api.ObjectChanges(before, e.Data)
	return out, nil
}

// identify returns what tells an event's object from others of its kind, and its name.
func identify(e api.Event) (key, name string) {
	switch d := e.Data; {
	case d.Jar != nil:
		return d.Owner + "/" + d.Jar.Name, d.Jar.Name
	case d.Secret != nil:
		return d.Owner + "/" + d.Secret.Name, d.Secret.Name
	case d.Calendar != nil:
		return d.Calendar.Name, d.Calendar.Name
	case d.Queue != nil:
		return d.Queue.Name, d.Queue.Name
	case d.User != nil:
		return fmt.Sprint(d.User.ID), d.User.Email
	case d.Key != nil:
		return d.Key.ID, d.Key.ID
	}
	return "", e.Data.Node
}

func (p *past) ofTask(ctx context.Context, e api.Event) (entry, error) {
	out, after := entry{Event: e}, e.Data
	before, known := p.tasks[e.TaskID]
	created := ledger.Type(e.Type) == ledger.TaskCreated
	if !created && (!known || after.Task != nil && after.Version != before.Version+1) {
		before = api.EventData{}
		for earlier, err := range p.server.Events(ctx, client.EventFilter{Task: e.TaskID}) {
			if err != nil && !errors.Is(err, problem.NotFound) {
				return out, err
			}
			if earlier.Seq >= e.Seq {
				break
			}
			if earlier.Data.Task != nil {
				before = earlier.Data
			}
		}
	}
	switch {
	case after.Task == nil:
		after = before
	case created:
		out.Changes = slices.DeleteFunc(api.Diff(nil, after.Task), func(c api.Difference) bool { return c.Field == "name" })
	case before.Task == nil:
		out.Note = "the version before it is not kept, or was another user's"
	default:
		out.Changes = api.Diff(&api.Task{Spec: *before.Task, Owner: before.Owner}, &api.Task{Spec: *after.Task, Owner: after.Owner})
		if len(out.Changes) == 0 {
			out.Note = "no field that you may see changed"
		}
	}
	if len(p.tasks) == maxKept {
		clear(p.tasks)
	}
	p.tasks[e.TaskID], out.Object = after, e.TaskID
	if after.Task != nil {
		out.Object = cmp.Or(after.Task.Name, e.TaskID)
	}
	return out, nil
}
