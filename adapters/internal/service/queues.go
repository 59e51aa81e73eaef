package service

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/task"
)

// showQueue names only the owners that the caller may know of.
func (c *Caller) showQueue(q *ledger.Queue, version uint32) api.Queue {
	v := api.Queue{Name: q.Name, Version: version, Concurrency: q.Concurrency, Rate: q.Rate, Paused: q.Paused}
	for _, owner := range q.Owners {
		if c.sees(owner) {
			v.Owners = append(v.Owners, c.state.OwnerName(owner))
		}
	}
	return v
}

const maxQueueOwners = 1000

// queueOwners finds users by address or number. One who has been removed may stay on a queue's list.
func (c *Caller) queueOwners(refs []string, old *ledger.Queue) (owners []account.ID, err error) {
	if len(refs) > maxQueueOwners {
		return nil, problem.Field("owners", "a queue may have %d owners", maxQueueOwners)
	}
	listed := cmp.Or(old, new(ledger.Queue)).Owners
	for _, ref := range refs {
		u, err := c.user(ref)
		i := slices.IndexFunc(listed, func(id account.ID) bool { return c.state.OwnerName(id) == ref })
		switch {
		case err == nil:
			owners = append(owners, u.ID)
		case i >= 0:
			owners = append(owners, listed[i])
		default:
			return nil, problem.Field("owners", "there is no user %.260q", ref)
		}
	}
	slices.Sort(owners)
	return slices.Compact(owners), nil
}

func checkRate(field string, perSecond float64) error {
	if perSecond != 0 && (perSecond < 1e-6 || perSecond > 1e9) {
		return problem.Field(field, "must be 0 for no limit, or from 0.000001 to 1000000000 a second")
	}
	return nil
}

// PutQueue sets a queue's limits.
func (s *Service) PutQueue(ctx context.Context, c *Caller, name string, given api.Queue) (v api.Queue, created bool, err error) {
	q := &ledger.Queue{Name: name, Concurrency: given.Concurrency, Rate: given.Rate, Paused: given.Paused}
	q.Owners, err = c.queueOwners(given.Owners, c.state.Queue(name))
	err = cmp.Or(task.CheckName("name", name), checkLimit("concurrency", &given.Concurrency), checkRate("rate", given.Rate), err)
	o, err := s.apply(ctx, c, "saving a queue", (*ledger.SaveQueue)(q), err)
	return c.showQueue(q, o.Version), o.Created, err
}

// DeleteQueue drops the limits of a queue that no unfinished task uses.
func (s *Service) DeleteQueue(ctx context.Context, c *Caller, name string) error {
	_, err := s.apply(ctx, c, "deleting a queue", &ledger.DeleteQueue{Name: name}, nil)
	return err
}

// queues returns the saved queues by name. For those who may read all, it adds
// the load, and the queues that have work but no limits.
func (c *Caller) queues(load *ledger.Report) []api.Queue {
	all := []api.Queue{}
	for q := range c.state.Queues() {
		all = append(all, c.showQueue(q, c.state.Version(ledger.QueueRef(q.Name))))
	}
	for _, use := range load.Routes {
		i, found := slices.BinarySearchFunc(all, use.Queue, func(q api.Queue, name string) int { return strings.Compare(q.Name, name) })
		if !found {
			all = slices.Insert(all, i, api.Queue{Name: use.Queue})
		}
		q := &all[i]
		q.Waiting, q.Running, q.Unserved = q.Waiting+use.Waiting, q.Running+use.Running, q.Unserved || !use.Served && use.Waiting > 0
	}
	return all
}

// load asks the writer for executors and backlog. It is empty during a failover,
// and for callers who may not know of other users' work.
func (s *Service) load(ctx context.Context, c *Caller) *ledger.Report {
	if c.User.Role.ReadsAll() && s.Ready() {
		if result, err := s.cfg.Node.Submit(ctx, &ledger.Request{Command: &ledger.Inspect{Load: true}}); err == nil {
			return result.Report
		}
	}
	return new(ledger.Report)
}

// Queues lists queues by name.
func (s *Service) Queues(ctx context.Context, c *Caller, p Paging) (api.Page[api.Queue], error) {
	return pageOf(p, slices.Values(c.queues(s.load(ctx, c))), func(q api.Queue) string { return q.Name },
		func(q api.Queue) (api.Queue, bool) { return q, true })
}

// Queue returns one queue.
func (s *Service) Queue(ctx context.Context, c *Caller, name string) (api.Queue, error) {
	for _, q := range c.queues(s.load(ctx, c)) {
		if q.Name == name {
			return q, nil
		}
	}
	return api.Queue{}, ledger.Missing("queue", name)
}
