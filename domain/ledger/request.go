package ledger

import (
	"cmp"
	"slices"

	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/task"
)

// request adds a manual run or a backfill, or reopens a finished run.
func (tx *Tx) request(req *Request, t *task.Task, ctl *Control) Outcome {
	if ctl.Verb == Backfill && len(ctl.Ranges) == 0 {
		o := unchanged(t)
		o.LeftOut = ctl.LeftOut
		return o
	}
	adds := max(len(ctl.Ranges), 1)
	if len(t.Open)+adds > task.MaxOpen {
		return refused(problem.New(problem.LimitReached, "the task has %d unfinished runs already", len(t.Open)).
			Try("wait for them, or cancel some"))
	}
	if err := cmp.Or(tx.checkQueue(t.Owner, t.Traits().Queue), tx.checkRoom(t.Owner, int64(adds)*objectBytes)); err != nil {
		return refused(err)
	}
	var runs []*task.Run
	switch ctl.Verb {
	case RunNow:
		runs = []*task.Run{t.NewRun(task.Manual, tx.Now, tx.Now)}
	case Backfill:
		runs = tx.backfillRuns(t, ctl.Ranges)
	default:
		r, err := reopen(t, ctl.Run, ctl.Record)
		if err != nil {
			return refused(err)
		}
		runs = []*task.Run{r}
	}
	for _, r := range runs {
		r.Forced = t.Pause != nil
	}
	o := tx.change(req, t, &Event{Type: RunRequested, Run: runs[0], More: runs[1:], LeftOut: ctl.LeftOut})
	o.LeftOut = ctl.LeftOut
	return o
}

// backfillRuns makes a run for each range. The first one's id stands for them all.
func (tx *Tx) backfillRuns(t *task.Task, ranges []Range) []*task.Run {
	runs := make([]*task.Run, len(ranges))
	for i, times := range ranges {
		r := t.NewRun(task.Backfill, times.From, tx.Now).Spanning(times.To, times.Count)
		if i > 0 {
			r.Serial += uint64(i)
			r.ID, r.First = t.RunID(r.Serial, tx.Now), &runs[0].ID
		}
		runs[i] = r
	}
	return runs
}

func reopen(t *task.Task, ended *task.Run, record task.Pos) (*task.Run, error) {
	if task.NumberIn(ended.ID) != t.Number {
		return nil, problem.New(problem.NotFound, "the run's task was deleted; the one that has its id now is another")
	}
	if t.Run(ended.Serial) != nil || t.Reopened[ended.Serial] > record {
		return nil, problem.New(problem.Conflict, "the run has been retried already")
	}
	r := new(*ended)
	r.Status, r.Reason, r.Cancel, r.Reopened, r.Base, r.Late = task.Queued, nil, nil, true, len(r.Attempts), true
	r.Attempts = slices.Clone(r.Attempts)
	if n := len(r.Attempts); n > 0 && r.Attempts[n-1].Record == 0 {
		r.Attempts[n-1].Record = record
	}
	return r, nil
}
