package ledger

import (
	"cmp"
	"reflect"

	"github.com/belfry/belfry/domain/account"
)

func init() { register(new(SaveQueue), new(DeleteQueue)) }

// Queue is the limits on a queue's runs, across the cluster. Zero is no limit.
type Queue struct {
	Name        string  `json:"name"`
	Concurrency int     `json:"concurrency,omitempty"`
	Rate        float64 `json:"rate,omitempty"`
	Paused      bool    `json:"paused,omitempty"`
	// Owners lists who may put tasks in it, beside admins; see Admits.
	Owners []account.ID `json:"owners,omitempty"`
	// PausedBy names who paused it.
	PausedBy string `json:"paused_by,omitempty"`
}

// QueueRef names a queue.
func QueueRef(name string) Ref { return Ref{Kind: "queue", Name: name} }

// SaveQueue replaces a queue's limits.
type SaveQueue Queue

// Target implements Command.
func (c *SaveQueue) Target() Target { return Target{Needs: account.Administer, Ref: QueueRef(c.Name)} }

func (c *SaveQueue) decide(tx *Tx, req *Request) Outcome {
	q, old := Queue(*c), tx.Queue(c.Name)
	if q.Paused {
		q.PausedBy = cmp.Or(cmp.Or(old, &q).PausedBy, req.Actor)
	}
	if old != nil && reflect.DeepEqual(*old, q) {
		return tx.same(req)
	}
	return tx.change(req, nil, &Event{Type: QueueSaved, Queue: &q})
}

// DeleteQueue drops a queue's limits.
type DeleteQueue struct{ Name string }

// Target implements Command.
func (c *DeleteQueue) Target() Target {
	return Target{Needs: account.Administer, Ref: QueueRef(c.Name), Frees: true}
}

func (c *DeleteQueue) decide(tx *Tx, req *Request) Outcome {
	return tx.remove(req, &Event{Type: QueueDeleted, Queue: tx.Queue(c.Name)}, tx.Tasks(Filter{Queue: c.Name}))
}
