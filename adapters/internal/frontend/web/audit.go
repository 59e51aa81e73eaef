package web

import (
	"cmp"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/service"
	"github.com/belfry/belfry/adapters/internal/times"
	"github.com/belfry/belfry/domain/task"
)

func (c *Console) audit(r *request) error {
	q := service.EventQuery{Task: r.query("task"), Actor: r.query("actor"), Type: r.query("type"), Paging: r.paging()}
	if date := r.query("until"); date != "" {
		_, until, err := times.ParseWindow("until", date, r.zone())
		if err != nil {
			return showList(r, "audit", api.Page[api.Change]{}, err)
		}
		q.Until = until.Format("2006-01-02T15:04:05.000000Z07:00")
	}
	page, err := c.service.Changes(r, r.Caller, q)
	return showList(r, "audit", page, err)
}

// topic is what a change is about.
type topic struct{ Name, Path, Detail string }

func (v *viewer) subject(c api.Change) topic {
	switch d := c.Data; {
	case c.TaskID != "":
		t, err := v.request.console.service.Task(v.request.Caller, c.TaskID)
		if err == nil {
			return topic{Name: title(t), Path: taskPath(t.ID)}
		}
		return topic{Name: title(api.Task{ID: c.TaskID, Spec: *cmp.Or(d.Task, new(task.Spec))}), Path: "/ui/audit?task=" + c.TaskID}
	case d.Jar != nil:
		return topic{Name: d.Jar.Name, Detail: short(d.Jar.Digest)}
	case d.Calendar != nil:
		return topic{Name: d.Calendar.Name}
	case d.Queue != nil:
		return topic{Name: d.Queue.Name}
	case d.Secret != nil:
		return topic{Name: d.Secret.Name}
	case d.User != nil && d.User.Disabled:
		return topic{Name: d.User.Email, Detail: string(d.User.Role) + ", disabled"}
	case d.User != nil:
		return topic{Name: d.User.Email, Detail: string(d.User.Role)}
	case d.Key != nil:
		return topic{Name: cmp.Or(d.Key.Name, d.Key.ID), Detail: "of " + d.Key.User}
	}
	return topic{}
}
