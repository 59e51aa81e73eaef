package service

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/task"
)

// manage has an admin's command decided.
func (s *Service) manage(ctx context.Context, c *Caller, what string, cmd *ledger.Command, invalid error) (created bool, err error) {
	if err := cmp.Or(c.MustAdmin(what), invalid); err != nil {
		return false, err
	}
	o, err := s.write(ctx, c, receipt(s, c, what, cmd), func() (*ledger.Command, error) { return cmd, nil })
	return o.Created, err
}

func showCalendar(cal *ledger.Calendar) (api.Calendar, bool) {
	return api.Calendar{Name: cal.Name, CalendarSpec: cal.Days.Spec()}, true
}

// PutCalendar saves a calendar, and reschedules the tasks that use it.
func (s *Service) PutCalendar(ctx context.Context, c *Caller, name string, spec schedule.CalendarSpec) (v api.Calendar, created bool, err error) {
	days, err := schedule.NewCalendar(spec)
	if err == nil {
		v = api.Calendar{Name: name, CalendarSpec: days.Spec()}
	}
	cmd := &ledger.Command{Calendar: &ledger.SavedCalendar{Name: name, Spec: v.CalendarSpec}}
	created, err = s.manage(ctx, c, "saving a calendar", cmd, cmp.Or(task.CheckName("name", name), err))
	return v, created, err
}

// Calendar returns a calendar. Calendars are shared by all users.
func (s *Service) Calendar(c *Caller, name string) (api.Calendar, error) {
	cal := c.state.Calendar(name)
	if cal == nil {
		return api.Calendar{}, ledger.Missing("calendar", name)
	}
	v, _ := showCalendar(cal)
	return v, nil
}

// Calendars lists calendars by name.
func (s *Service) Calendars(c *Caller, p Paging) (api.Page[api.Calendar], error) {
	return pageOf(p, c.state.Calendars(), func(cal *ledger.Calendar) string { return cal.Name }, showCalendar)
}

// DeleteCalendar deletes a calendar that no unfinished task uses.
func (s *Service) DeleteCalendar(ctx context.Context, c *Caller, name string) error {
	_, err := s.manage(ctx, c, "deleting a calendar", &ledger.Command{Calendar: &ledger.SavedCalendar{Name: name}, Delete: true}, nil)
	return err
}

func showQueue(q *ledger.Queue) api.Queue {
	return api.Queue{Name: q.Name, Concurrency: q.Concurrency, Rate: q.Rate, Paused: q.Paused}
}

func checkRate(field string, perSecond float64) error {
	if perSecond != 0 && (perSecond < 1e-6 || perSecond > 1e9) {
		return problem.Field(field, "must be 0 for no limit, or from 0.000001 to 1000000000 a second")
	}
	return nil
}

// PutQueue sets a queue's limits.
func (s *Service) PutQueue(ctx context.Context, c *Caller, name string, given api.Queue) (v api.Queue, created bool, err error) {
	if err = cmp.Or(task.CheckName("name", name), checkRate("rate", given.Rate)); given.Concurrency < 0 {
		err = problem.Field("concurrency", "cannot be negative")
	}
	q := &ledger.Queue{Name: name, Concurrency: given.Concurrency, Rate: given.Rate, Paused: given.Paused}
	created, err = s.manage(ctx, c, "saving a queue", &ledger.Command{Queue: q}, err)
	return showQueue(q), created, err
}

// DeleteQueue drops the limits of a queue that no unfinished task uses.
func (s *Service) DeleteQueue(ctx context.Context, c *Caller, name string) error {
	_, err := s.manage(ctx, c, "deleting a queue", &ledger.Command{Queue: &ledger.Queue{Name: name}, Delete: true}, nil)
	return err
}

// queues returns the saved queues by name. For those who may read all, it adds
// the load, and the queues that have work but no limits.
func (c *Caller) queues(load *ledger.Report) []api.Queue {
	all := []api.Queue{}
	for q := range c.state.Queues() {
		all = append(all, showQueue(q))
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
		if result, err := s.cfg.Node.Submit(ctx, &ledger.Command{Inspect: &ledger.Inspect{Load: true}}); err == nil {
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

func (c *Caller) showSecret(s *ledger.Secret) api.Secret {
	return api.Secret{Name: s.Name, Owner: c.state.OwnerName(s.Owner), UpdatedAt: s.Updated.Time()}
}

// PutSecret sets a secret. Attempts that start afterwards use the new value.
func (s *Service) PutSecret(ctx context.Context, c *Caller, name string, given api.SecretValue) (v api.Secret, created bool, err error) {
	owner, err := c.owner()
	if err = cmp.Or(c.mustOwn("saving a secret"), err, task.CheckName("name", name)); err != nil {
		return v, false, err
	}
	if given.Value == "" || len(given.Value) > api.MaxSecretSize || strings.ContainsRune(given.Value, 0) {
		return v, false, problem.Field("value", "a secret is text of 1 byte to 64 KiB, with no NUL")
	}
	o, err := s.write(ctx, c, receipt(s, c, "secret.put "+name, given), func() (*ledger.Command, error) {
		return &ledger.Command{Secret: s.cfg.Vault.Seal(owner, name, given.Value)}, nil
	})
	if err != nil {
		return v, false, err
	}
	return c.showSecret(o.Event.Secret), o.Created, nil
}

// Secrets lists the names of secrets.
func (s *Service) Secrets(c *Caller, p Paging) (api.Page[api.Secret], error) {
	scope, err := c.scope()
	if err != nil {
		return api.Page[api.Secret]{}, err
	}
	return pageOf(p, c.state.Secrets(scope), func(s *ledger.Secret) string { return ownedKey(s.Owner, s.Name) },
		func(s *ledger.Secret) (api.Secret, bool) { return c.showSecret(s), true })
}

// DeleteSecret deletes a secret that no unfinished task uses.
func (s *Service) DeleteSecret(ctx context.Context, c *Caller, name string) error {
	owner, err := c.owner()
	if err = cmp.Or(c.mustOwn("deleting a secret"), err); err != nil {
		return err
	}
	_, err = s.write(ctx, c, receipt(s, c, "secret.delete", name), func() (*ledger.Command, error) {
		return &ledger.Command{Secret: &ledger.Secret{Owner: owner, Name: name}, Delete: true}, nil
	})
	return err
}
