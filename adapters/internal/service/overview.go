package service

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/domain/task"
)

// The bounds of an overview, which make it cost the same with any number of tasks.
const (
	overviewRuns  = 500
	overviewOpen  = 100
	overviewTasks = 8
	// overviewMarks is the most times that a task shows up to the horizon.
	overviewMarks = 96
	// troubleMemory is how long a failure is mentioned once its task has recovered.
	troubleMemory = 24 * time.Hour
)

// Overview says what needs attention, what ran lately and what is coming.
func (s *Service) Overview(ctx context.Context, c *Caller) (v api.Overview, err error) {
	owner, err := c.scope()
	runs := func(statuses string, limit int) (page api.Page[api.Run]) {
		if err == nil {
			page, err = s.Runs(ctx, c, RunQuery{Status: statuses, Paging: Paging{Limit: limit}})
		}
		return page
	}
	troubled, waiting, running := runs("failed,timed_out,lost,missed", overviewOpen),
		runs("queued,retrying", overviewOpen), runs("running", overviewOpen)
	v.Finished = runs("succeeded,failed,timed_out,cancelled,lost,skipped,missed", overviewRuns).Items
	if err != nil {
		return v, err
	}
	now := s.Now()
	v.Finished = slices.DeleteFunc(v.Finished, func(r api.Run) bool { return r.FinishedAt.IsZero() }) // a skipped range that still grows
	v.Troubles, v.Running = c.troubles(troubled.Items, now), running.Items
	v.MoreRunning = running.Next != ""
	v.Partial = waiting.Next != "" || troubled.Next != "" && now.Sub(troubled.Items[len(troubled.Items)-1].FinishedAt) < troubleMemory
	// The writer's backlog can still count a run that was cancelled.
	v.Unserved = slices.DeleteFunc(c.queues(s.load(ctx, c)), func(q api.Queue) bool {
		return !q.Unserved || waiting.Next == "" && !slices.ContainsFunc(waiting.Items, func(r api.Run) bool {
			t, missing := c.task(r.TaskID)
			return missing == nil && cmp.Or(t.Spec().Queue, task.DefaultQueue) == q.Name
		})
	})
	v.Late = slices.DeleteFunc(waiting.Items, func(r api.Run) bool {
		t, missing := c.task(r.TaskID)
		return missing != nil || t.Pause != nil || r.Trigger == task.Backfill || now.Sub(cmp.Or(r.NextAttemptAt, r.ScheduledAt)) < task.LateAfter
	})
	v.Tasks = map[task.Status]int{}
	for _, status := range task.Statuses {
		v.Tasks[status] = c.state.Tally(owner).Count(status)
	}
	v.Coming, v.Horizon = c.coming(c.state.Upcoming(owner, overviewTasks), now)
	return v, nil
}

// Restored reports whether the server waits for an admin's choice after a restore.
func (c *Caller) Restored() bool { return c.state.Restored }

func (c *Caller) troubles(runs []api.Run, now time.Time) (all []api.Trouble) {
	for _, r := range runs {
		t, missing := c.task(r.TaskID)
		if missing != nil {
			continue
		}
		recovered := t.Last.Status == task.Succeeded
		if (recovered || t.Status().Finished()) && now.Sub(r.FinishedAt) > troubleMemory {
			continue
		}
		i := slices.IndexFunc(all, func(other api.Trouble) bool { return other.Run.TaskID == r.TaskID })
		if i < 0 {
			i, all = len(all), append(all, api.Trouble{Run: r, Recovered: recovered})
		}
		all[i].Times += max(r.Count, 1)
	}
	return all
}

// coming lays tasks over the next day, or the next week if none is due sooner.
func (c *Caller) coming(soonest []*task.Task, now time.Time) (all []api.Coming, horizon time.Time) {
	span := 24 * time.Hour
	if len(soonest) > 0 && soonest[0].Next.Time().Sub(now) > span {
		span *= 7
	}
	horizon = now.Add(span)
	for _, t := range soonest {
		lane, next := api.Coming{Task: c.showTask(t)}, t.Next.Time()
		plan, err := c.state.ScheduleOf(t)
		left := runsLeft(t.Traits().Count, t.Used)
		for at, more := next, true; more && at.Before(horizon); {
			lane.Times = append(lane.Times, at)
			if err != nil || plan.AfterFinish() {
				break
			}
			// A restored server can be far behind, and the past gets one mark.
			at, more = plan.Next(later(at, now).Add(span/overviewMarks - time.Microsecond))
			if more && left != math.MaxInt64 {
				count, _ := plan.Span(next, at)
				more = count <= left
			}
		}
		all = append(all, lane)
	}
	return all, horizon
}

// runsLeft is what remains of a schedule's count.
func runsLeft(count, used int) int64 {
	if count <= 0 {
		return math.MaxInt64
	}
	return int64(max(count-used, 0))
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
