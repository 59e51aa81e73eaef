package ledger

import (
	"cmp"
	"reflect"
	"strings"

	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/task"
)

// Missing is the refusal for an object that does not exist, or is someone else's.
func Missing(what, name string) error {
	return problem.New(problem.NotFound, "there is no %s %.140q", what, name)
}

// inUse refuses to delete what the unfinished tasks that a filter picks still
// need. spare, if set, excuses some of them.
func (s *State) inUse(what string, f Filter, spare func(*task.Task) bool) error {
	const shown = 10
	var titles []string
	for t := range s.Tasks(f) {
		if t.Status().Finished() || spare != nil && spare(t) {
			continue
		}
		if len(titles) == shown {
			titles = append(titles, "and more")
			break
		}
		titles = append(titles, t.Title())
	}
	if titles == nil {
		return nil
	}
	return problem.New(problem.InUse, "%s is needed by these tasks: %s", what, strings.Join(titles, ", ")).Try("edit or delete them first")
}

func (tx *Tx) queue(c *Command) Outcome {
	q, old := *c.Queue, tx.Queue(c.Queue.Name)
	if c.Delete {
		if old == nil {
			return refused(Missing("queue", q.Name))
		}
		if err := tx.inUse("the queue "+q.Name, Filter{Queue: q.Name}, nil); err != nil {
			return refused(err)
		}
		return tx.change(c, nil, &Event{Type: QueueDeleted, Queue: old})
	}
	if q.Paused {
		q.PausedBy = cmp.Or(cmp.Or(old, &q).PausedBy, c.Actor)
	}
	if old != nil && reflect.DeepEqual(*old, q) {
		return Outcome{}
	}
	o := tx.change(c, nil, &Event{Type: QueueSaved, Queue: &q})
	o.Created = old == nil
	return o
}

func (tx *Tx) secret(c *Command) Outcome {
	s, old := *c.Secret, tx.Secret(c.Secret.Owner, c.Secret.Name)
	e := &Event{Type: SecretSaved, Secret: &s}
	s.Updated = tx.Now
	if c.Delete {
		if old == nil {
			return refused(Missing("secret", s.Name))
		}
		if err := tx.inUse("the secret "+s.Name, Filter{Owner: s.Owner, Secret: s.Name}, nil); err != nil {
			return refused(err)
		}
		e.Type = SecretDeleted
	} else if err := tx.checkRoom(s.Owner, secretBytes(&s)-secretBytes(old)); err != nil {
		return refused(err)
	}
	o := tx.change(c, nil, e)
	o.Created = old == nil
	return o
}
