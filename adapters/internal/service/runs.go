package service

import (
	"cmp"
	"context"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/times"
	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/protocol"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/projections/history"
	"github.com/belfry/belfry/streams/blobs"
)

// filterReach bounds the runs that one page of a filtered list looks at.
const filterReach = 5000

func (s *Service) history(c *Caller) *history.Reader { return history.NewReader(s.cfg.Log, c.state) }

func (c *Caller) showRun(e history.Entry) api.Run {
	v := e.Run.View(e.Task, e.Recorded)
	if t := c.state.Task(task.NumberIn(e.Run.ID)); t != nil {
		v.TaskName = t.Name()
	}
	return v
}

// showRuns also asks the writer what the first few waiting runs wait for.
func (s *Service) showRuns(ctx context.Context, c *Caller, entries []history.Entry) []api.Run {
	runs, asks := make([]api.Run, len(entries)), 5
	for i, e := range entries {
		runs[i] = c.showRun(e)
		if e.Run.Status == task.Queued && asks > 0 && s.Ready() {
			asks--
			waits, _ := s.waits(ctx, ledger.Inspect{Run: e.Run.ID}) // the run is shown all the same
			runs[i].Explanation = waits.Explain()
		}
	}
	return runs
}

func (s *Service) waits(ctx context.Context, what ledger.Inspect) (*task.Reason, error) {
	result, err := s.cfg.Node.Submit(ctx, &ledger.Request{Command: &what})
	if err != nil {
		return nil, err
	}
	return result.Report.Waits, nil
}

func (s *Service) entry(ctx context.Context, c *Caller, ref string) (e history.Entry, err error) {
	if id, ok := task.ParseID(ref); ok {
		e, err = s.history(c).Run(ctx, id)
	}
	if err == nil && (e.Run == nil || !c.sees(e.Owner)) {
		err = ledger.Missing("run", ref)
	}
	return e, err
}

// Run returns a run by its id.
func (s *Service) Run(ctx context.Context, c *Caller, id string) (api.Run, error) {
	e, err := s.entry(ctx, c, id)
	if err != nil {
		return api.Run{}, err
	}
	return s.showRuns(ctx, c, []history.Entry{e})[0], nil
}

// RunQuery picks runs.
type RunQuery struct {
	Status string `query:"status" doc:"One status, or several with commas." example:"failed,timed_out,lost"`
	Paging
}

func (q *RunQuery) statuses() (statuses []task.RunStatus, err error) {
	for name := range strings.FieldsFuncSeq(strings.ToLower(q.Status), func(r rune) bool { return r == ',' || r == ' ' }) {
		status := task.RunStatus(name)
		if !status.Unfinished() && status.Outcome() < 0 {
			return nil, problem.Field("status", "%.40q is not a run's status", name).
				Try("use queued, running, retrying, succeeded, failed, timed_out, cancelled, lost, skipped or missed")
		}
		statuses = append(statuses, status)
	}
	return statuses, nil
}

// Runs returns a page of runs across tasks: unfinished ones first, then by their end, newest first.
func (s *Service) Runs(ctx context.Context, c *Caller, q RunQuery) (page api.Page[api.Run], err error) {
	size, sizeErr := q.size()
	statuses, statusErr := q.statuses()
	owner, err := c.scope()
	if err = cmp.Or(sizeErr, statusErr, err); err != nil {
		return page, err
	}
	entries, next, err := s.history(c).Runs(ctx, history.Query{Owner: owner, Statuses: statuses, Cursor: q.Cursor, Limit: size})
	return api.Page[api.Run]{Items: s.showRuns(ctx, c, entries), Next: next}, err
}

// TaskRuns returns a page of a task's runs, newest first.
func (s *Service) TaskRuns(ctx context.Context, c *Caller, ref string, q RunQuery) (page api.Page[api.Run], err error) {
	size, sizeErr := q.size()
	statuses, statusErr := q.statuses()
	from, cursorErr := q.number()
	t, err := c.task(ref)
	if err = cmp.Or(err, sizeErr, statusErr, cursorErr); err != nil {
		return page, err
	}
	var entries []history.Entry
	seen := 0
	err = s.history(c).TaskRuns(ctx, t, cmp.Or(from, math.MaxUint64), func(e history.Entry) bool {
		seen++
		if history.Full(entries, size) || seen > filterReach {
			page.Next = strconv.FormatUint(e.Run.Serial, 10)
			return false
		}
		if len(statuses) == 0 || slices.Contains(statuses, e.Run.Status) {
			entries = append(entries, e)
		}
		return true
	})
	page.Items = s.showRuns(ctx, c, entries)
	return page, err
}

// OutputQuery picks a run's output.
type OutputQuery struct {
	Attempt int  `query:"attempt" doc:"Which attempt, from 1. The latest by default."`
	Follow  bool `query:"follow" doc:"Keep sending until the run ends, through its retries."`
}

// outputPoll is how often a follower looks for more.
const outputPoll = 100 * time.Millisecond

// Output checks a request for a run's output, or its response body, and returns
// the function that sends it.
func (s *Service) Output(ctx context.Context, c *Caller, id string, q OutputQuery) (send func(io.Writer) error, err error) {
	e, err := s.entry(ctx, c, id)
	switch {
	case err != nil:
		return nil, err
	case c.User.Role == account.Auditor:
		return nil, problem.New(problem.Forbidden, "an auditor may not read output")
	case q.Attempt < 0 || q.Attempt > len(e.Run.Attempts):
		return nil, problem.Field("attempt", "the run has had %d attempts", len(e.Run.Attempts))
	case q.Follow:
		if err := s.openStream(ctx, c); err != nil {
			return nil, err
		}
	}
	return func(w io.Writer) error {
		n := cmp.Or(q.Attempt, len(e.Run.Attempts), 1)
		for output := s.output(e, n); ; {
			ended, err := s.copyOutput(ctx, c, e, n, output, w)
			if err != nil || !q.Follow || ended && q.Attempt != 0 {
				return err
			}
			if ended && n < len(e.Run.Attempts) {
				n++
				output = s.output(e, n)
				continue
			}
			if !e.Run.Status.Unfinished() {
				return nil
			}
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-time.After(outputPoll):
			}
			if err := c.renew(s.cfg.Node.State()); err != nil {
				return err
			}
			if e, err = s.entry(ctx, c, id); err != nil {
				return err
			}
		}
	}, nil
}

// outputCursor is how far one attempt's output has been sent.
type outputCursor struct {
	*blobs.OutputReader
	done bool
}

func (s *Service) output(e history.Entry, attempt int) *outputCursor {
	return &outputCursor{OutputReader: blobs.Store{Broker: s.cfg.Log.Broker}.ReadOutput(protocol.Ticket{Run: e.Run.ID, Attempt: attempt})}
}

// copyOutput sends what there is of an attempt's output, and reports whether that was all.
func (s *Service) copyOutput(
	ctx context.Context, c *Caller, e history.Entry, n int, output *outputCursor, w io.Writer,
) (ended bool, err error) {
	if n > len(e.Run.Attempts) || output.done {
		return output.done, nil
	}
	a := e.Run.Attempts[n-1]
	output.done = a.Status != ""
	if a.StatusCode == 0 {
		return output.done, output.CopyTo(ctx, w, a.Bytes)
	}
	body, err := s.history(c).Body(ctx, e, n)
	if err == nil {
		_, err = io.WriteString(w, body)
	}
	return true, err
}

// Why says what happened to a task at a time; with none given, at its latest due time.
func (s *Service) Why(ctx context.Context, c *Caller, ref, at string) (why api.Why, err error) {
	t, err := c.task(ref)
	if err != nil {
		return why, err
	}
	q := history.Question{Task: t, Now: s.now()}
	q.Waits = func(what ledger.Inspect) (*task.Reason, error) { return s.waits(ctx, what) }
	if at == "" {
		q.From, err = s.latestDue(ctx, c, t)
		q.To = q.From
	} else {
		loc := s.location()
		if plan, err := c.state.ScheduleOf(t); err == nil {
			loc = plan.Location()
		}
		var from, to time.Time
		from, to, err = times.ParseWindow("at", at, loc)
		q.From, q.To = task.At(from), task.At(to)
	}
	if err != nil {
		return why, err
	}
	answer, err := s.history(c).Why(ctx, q)
	why = api.Why{Status: answer.Status, Explanation: answer.Sentence, Events: []api.Event{}}
	if answer.Run != nil {
		why.Run = new(c.showRun(*answer.Run))
	}
	for _, p := range answer.Events {
		if c.sees(p.Event.Owner) {
			why.Events = append(why.Events, c.showEvent(p))
		}
	}
	return why, err
}

func (s *Service) latestDue(ctx context.Context, c *Caller, t *task.Task) (task.Instant, error) {
	at, _ := c.state.Owed(t, s.now())
	if at != 0 {
		return at, nil
	}
	err := s.history(c).TaskRuns(ctx, t, t.Issued, func(e history.Entry) bool {
		at = e.Run.Last()
		return false
	})
	return cmp.Or(at, t.Next, s.now()), err
}
