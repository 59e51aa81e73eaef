package service

import (
	"cmp"
	"context"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/times"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/projections/history"
)

// Backfill runs the schedule's times in a past range, oldest first. Unless it is
// told to run them again, it leaves out those that succeeded or are on their way.
func (s *Service) Backfill(ctx context.Context, c *Caller, ref string, given api.Backfill) (v api.Backfilled, err error) {
	o, err := s.control(ctx, c, ledger.Backfill, ref, given, func(t *task.Task, ctl *ledger.Control) error {
		plan, err := c.state.PastScheduleOf(t)
		if err != nil {
			return err
		}
		whole, err := s.backfillRange(plan, given)
		ctl.Seen, ctl.Ranges = t.Change, []ledger.Range{whole}
		if err == nil && !given.Again {
			ctl.Ranges, ctl.LeftOut, err = s.history(c).Unsettled(ctx, t, plan, whole.Span)
		}
		return err
	})
	v.LeftOut = o.LeftOut
	if err != nil || o.Event == nil {
		return v, err
	}
	v.Run, v.Runs = c.showRun(history.Entry{Run: o.Event.Run, Task: o.ID}), o.Event.Run.Times()
	for _, more := range o.Event.More {
		v.Runs += more.Times()
	}
	return v, nil
}

func (s *Service) backfillRange(plan *schedule.Schedule, given api.Backfill) (whole ledger.Range, err error) {
	from, fromErr := times.ParseTime("from", given.From, plan.Location())
	_, to, toErr := times.ParseWindow("to", given.To, plan.Location())
	switch now := s.cfg.Now(); {
	case fromErr != nil || toErr != nil:
		return whole, cmp.Or(fromErr, toErr)
	case plan.AfterFinish():
		return whole, problem.Field("from", "an after_finish schedule has no times of its own to backfill").
			Suggest(problem.RunNow, "")
	case to.Before(from):
		return whole, problem.Field("to", "the range ends before it starts")
	case to.After(now):
		to = now
	}
	count, last := plan.Span(from, to)
	switch {
	case count == 0:
		return whole, problem.Field("from", "the schedule has no past time in this range")
	case count > api.MaxBackfill:
		return whole, problem.Field("to", "the range holds %d runs, and the limit is 100,000", count).Try("split it")
	}
	first := task.Found(plan.Next((task.At(from) - 1).Time()))
	return ledger.Range{Span: task.Span{From: first, To: task.At(last)}, Count: count}, nil
}
