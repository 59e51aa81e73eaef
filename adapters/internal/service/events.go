package service

import (
	"cmp"
	"context"
	"math"
	"strconv"
	"time"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/times"
	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/projections/audit"
)

// EventQuery picks events.
type EventQuery struct {
	Task  string `query:"task" doc:"A task's id or name, also of a deleted one."`
	Actor string `query:"actor" doc:"Who made the change: an email address, admin or belfry."`
	Type  string `query:"type" doc:"A type such as task.updated, or its first word."`
	Since string `query:"since" doc:"The earliest time, included."`
	Until string `query:"until" doc:"The latest time, included. A bare date includes that day."`
	Runs  bool   `query:"runs" doc:"Add run events to the changes."`
	Paging
}

func (s *Service) eventFilter(ctx context.Context, c *Caller, q *EventQuery) (f audit.Filter, err error) {
	after, err := q.number()
	f = audit.Filter{Actor: account.NormalEmail(q.Actor), Type: q.Type, After: task.Pos(after)}
	f.Runs = q.Runs || q.Type == "run" || q.Type != "" && !ledger.Type(q.Type).IsChange()
	if err == nil {
		f.Owner, err = c.scope()
	}
	var at time.Time
	if err == nil && q.Since != "" {
		at, err = times.ParseTime("since", q.Since, s.location())
		f.Since = task.At(at)
	}
	if err == nil && q.Until != "" {
		_, at, err = times.ParseWindow("until", q.Until, s.location())
		f.Until = task.At(at)
	}
	if err == nil && q.Task != "" {
		f.Task, err = s.pastID(ctx, c, q.Task, math.MaxInt64)
	}
	return f, err
}

// Events returns a page of the log, oldest first. A member or an operator gets
// the events about what is theirs.
func (s *Service) Events(ctx context.Context, c *Caller, q EventQuery) (page api.Page[api.Event], err error) {
	size, sizeErr := q.size()
	f, err := s.eventFilter(ctx, c, &q)
	if err = cmp.Or(sizeErr, err); err != nil {
		return page, err
	}
	page.Items = []api.Event{}
	bytes := 0
	err = audit.Events(ctx, s.cfg.Log, c.state, f, func(p ledger.Placed) bool {
		if n := len(page.Items); n == size || bytes > pageBytes {
			page.Next = strconv.FormatUint(page.Items[n-1].Seq, 10)
			return false
		}
		page.Items, bytes = append(page.Items, c.showEvent(p)), bytes+weight(p.Event)
		return true
	})
	return page, err
}

// weight is about the bytes that an event adds to a page, where it has a part that can be large.
func weight(e *ledger.Event) int {
	switch {
	case e.Saved != nil:
		return e.Saved.Spec.Footprint()
	case e.Run != nil:
		return len(e.Run.Attempts) << 10
	case e.Calendar != nil:
		return len(e.Calendar.Spec.Dates) << 5
	}
	return 0
}

// Quiet is how long a stream of events goes without calling its sender.
const Quiet = 15 * time.Second

// FollowEvents checks a query, and returns the function that sends its events
// as they come: from the cursor or since, or else from now. send gets nil after
// each spell of events, and whenever it has been Quiet.
func (s *Service) FollowEvents(ctx context.Context, c *Caller, q EventQuery) (follow func(send func(*api.Event) error) error, err error) {
	f, err := s.eventFilter(ctx, c, &q)
	if err == nil {
		err = s.openStream(ctx, c)
	}
	end := func() task.Pos { return task.PosOf(c.state.Seq+1, 0) - 1 }
	if q.Cursor == "" && q.Since == "" {
		f.After = end()
	}
	return func(send func(*api.Event) error) error {
		for {
			var failed error
			err := audit.Events(ctx, s.cfg.Log, c.state, f, func(p ledger.Placed) bool {
				failed = send(new(c.showEvent(p)))
				return failed == nil
			})
			f.After = max(f.After, end())
			if err != nil || failed != nil {
				return cmp.Or(failed, err)
			}
			if err := send(nil); err != nil || f.Until != 0 && f.Until < s.now() {
				return err
			}
			if err := s.awaitNews(ctx, c, f.Runs); err != nil {
				return err
			}
		}
	}, err
}

func (s *Service) awaitNews(ctx context.Context, c *Caller, runs bool) error {
	for quiet := time.After(Quiet); ; {
		state, stale := s.cfg.Node.Watch()
		if state.ChangeSeq > c.state.ChangeSeq || runs && state.Bytes > c.state.Bytes {
			return c.renew(state)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-quiet:
			return nil
		case <-stale:
		}
	}
}

// showEvent picks what may be shown, field by field, so that a hash, a sealed
// value or a response body can never slip through.
func (c *Caller) showEvent(p ledger.Placed) api.Event {
	e := p.Event
	v := api.Event{Seq: uint64(p.Pos), Time: e.Time.Time(), Type: string(e.Type), Actor: e.Actor, Via: e.Via, Reason: e.Reason}
	d := &v.Data
	d.LeftOut, d.Version = e.LeftOut, e.Version
	if e.Owner != 0 {
		d.Owner = c.state.OwnerName(e.Owner)
	}
	if e.Task != nil {
		v.TaskID = e.Task.String()
	}
	if e.Clock != nil {
		d.Next = e.Clock.Next.Time()
	}
	switch {
	case e.Saved != nil:
		d.Version, d.Task = e.Saved.Version, new(c.showSpec(e.Saved.Spec.Spec()))
	case e.Record != nil:
		d.Run = new(e.Run.View(*e.Task, e.Time))
	case e.Run != nil:
		d.Run = new(e.Run.View(*e.Task, 0))
	case e.Jar != nil:
		d.Jar = new(c.showJar(e.Jar, e.Version))
	case e.Calendar != nil:
		d.Calendar = &api.Calendar{Name: e.Calendar.Name, Version: e.Version, CalendarSpec: e.Calendar.Spec}
	case e.Queue != nil:
		d.Queue = new(c.showQueue(e.Queue, e.Version))
	case e.Secret != nil:
		d.Secret = new(c.showSecret(e.Secret, e.Version))
	case e.User != nil:
		d.User = new(showUser(e.User, e.Version))
	case e.Key != nil:
		d.Key = new(c.showKey(e.Key))
	case e.Type == ledger.ClockJumped:
		d.ClockFrom = e.Outage.From.Time()
	case e.Outage != nil:
		d.Node, d.DownFrom, d.Skip = e.Outage.Node, e.Outage.From.Time(), e.Release != nil && e.Release.Skip
	}
	return v
}
