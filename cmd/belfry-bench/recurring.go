package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/belfry/belfry/cmd/belfry-bench/report"
	"github.com/belfry/belfry/cmd/belfry-bench/sink"
)

const (
	recurringTasks = 100_000
	periodSeconds  = 10
	period         = periodSeconds * time.Second
)

var zones = []string{"UTC", "Europe/Lisbon", "America/New_York", "Asia/Kolkata", "Australia/Sydney", "America/Sao_Paulo", "Asia/Tokyo"}

// grid is recurring tasks, spread evenly over the seconds of the period, and the rounds of them that are watched.
type grid struct {
	url           string
	tasks, rounds int
	start         time.Time
}

func (g grid) due(task, round int) time.Time {
	return g.start.Add(time.Duration(task%periodSeconds)*time.Second + time.Duration(round)*period)
}

func (g grid) appendTask(b []byte, i int) []byte {
	first := g.due(i, 0).UTC()
	if i/periodSeconds%2 == 0 {
		b = fmt.Appendf(b, `{"schedule":{"cron":"%d-59/%d * * * * *"`, first.Second()%periodSeconds, periodSeconds)
	} else {
		b = fmt.Appendf(b, `{"schedule":{"rrule":"FREQ=SECONDLY;INTERVAL=%d"`, periodSeconds)
	}
	b = fmt.Appendf(b, `,"timezone":%q,"start":%q},`, zones[i%len(zones)], first.Format(time.RFC3339))
	return appendAction(b, g.url, i)
}

// watched gives each run an id of its own, or -1 if it is off its task's grid.
// It drops the runs after the last round, unless they came before their time.
func (g grid) watched(arrivals []sink.Arrival) (runs []sink.Arrival) {
	for _, a := range arrivals {
		since := time.Unix(0, a.Scheduled).Sub(g.due(int(a.ID), 0))
		switch round := int64(since / period); {
		case a.ID < 0 || a.ID >= int64(g.tasks) || since < 0 || since%period != 0:
			a.ID = -1
		case round >= int64(g.rounds) && a.At >= a.Scheduled:
			continue
		default:
			a.ID += round * int64(g.tasks)
		}
		runs = append(runs, a)
	}
	return runs
}

func (g grid) dueTimes() map[int64]time.Time {
	due := make(map[int64]time.Time, g.tasks*g.rounds)
	for id := range g.tasks * g.rounds {
		due[int64(id)] = g.due(id%g.tasks, id/g.tasks)
	}
	return due
}

// course is a server's state over time, with one entry a second.
type course struct{ backlog, lag, memory, disk []float64 }

func (b *bench) recur(ctx context.Context, c contender) (err error) {
	for i := 0; err == nil && i < b.repeatLong; i++ {
		err = b.with(ctx, c, tuning{}, func(s *session) error { return b.recurOnce(ctx, s) })
	}
	return err
}

func (b *bench) recurOnce(ctx context.Context, s *session) error {
	if err := b.warm(ctx, s); err != nil {
		return err
	}
	ours := s.system.(*belfry)
	g := grid{url: string(b.sink) + sink.RecurringPath, tasks: b.scaled(recurringTasks), rounds: int(b.hold / period)}
	// A rule takes longer to check than a single time.
	g.start = time.Now().Add(3*s.perJob*time.Duration(g.tasks) + 3*time.Second).Truncate(time.Second)
	if _, err := ours.save(ctx, g.tasks, inBulk, g.appendTask); err != nil {
		return err
	}
	if time.Now().After(g.start) {
		return errors.New("the tasks could not be loaded ahead of their first time")
	}
	seen, err := b.follow(ctx, ours, g)
	if err != nil {
		return err
	}
	var runs []sink.Arrival
	err = poll(ctx, time.Second, patience, func() (bool, error) {
		arrivals, err := b.sink.Drain()
		runs = append(runs, g.watched(arrivals)...)
		return len(runs) >= g.tasks*g.rounds, err
	})
	if err != nil && !errors.Is(err, errTimeout) {
		return err
	}
	s.stop()
	b.addRecurring(g, runs, seen)
	return nil
}

// follow samples the server late in each second, so that the backlog is what that second left undone.
func (b *bench) follow(ctx context.Context, s *belfry, g grid) (c course, err error) {
	due := 0
	for second := range g.rounds * periodSeconds {
		if err := sleep(ctx, time.Until(g.start.Add(time.Duration(second)*time.Second+900*time.Millisecond))); err != nil {
			return c, err
		}
		due += (g.tasks + periodSeconds - 1 - second%periodSeconds) / periodSeconds
		arrived, sinkErr := b.sink.Count()
		lag, lagErr := s.lag(ctx)
		memory, memoryErr := s.memory()
		if err := errors.Join(sinkErr, lagErr, memoryErr); err != nil {
			return c, err
		}
		backlog, disk := max(0, due-arrived), s.disk()
		c = course{append(c.backlog, float64(backlog)), append(c.lag, lag), append(c.memory, memory), append(c.disk, disk)}
		if second%5 == 4 {
			fmt.Fprintf(os.Stderr, "%11d s backlog %d, KV lag %.1f s, memory %.0f MiB, disk %.0f MiB\n",
				second+1, backlog, lag, memory, disk/mebibyte)
		}
	}
	return c, nil
}

func (b *bench) addRecurring(g grid, runs []sink.Arrival, c course) {
	due, span := g.dueTimes(), time.Duration(g.rounds)*period
	audit := sink.Check(due, runs)
	var late []float64
	held := 0
	for id, at := range audit.Arrived {
		late = append(late, milliseconds(at.Sub(due[id])))
		if at.Before(g.start.Add(span)) {
			held++
		}
	}
	add := func(f report.Figure, value float64) { b.recurring.Add(f, belfryName, value, audit.Err()) }
	first, last, offered := periodSeconds-1, len(c.disk)-1, float64(g.tasks)/periodSeconds
	add(report.Figure{Name: fmt.Sprintf("Runs a second, over %.0f s", span.Seconds()), Higher: true,
		Target: report.Target{Limit: offered * 0.99}}, float64(held)/span.Seconds())
	addLateness(b.recurring, belfryName, "Lateness", report.Figure{}, late, audit.Err())
	add(report.Figure{Name: "Largest backlog in the first 10 s, runs"}, slices.Max(c.backlog[:periodSeconds]))
	add(report.Figure{Name: "Largest backlog in the last 10 s, runs", Target: report.Target{Limit: offered}},
		slices.Max(c.backlog[last-first:]))
	add(report.Figure{Name: "Largest lag of the KV bucket, s", Target: report.Target{Limit: 5}}, slices.Max(c.lag))
	add(report.Figure{Name: "Memory after 10 s, MiB"}, c.memory[first])
	add(report.Figure{Name: "Memory at the end, MiB"}, c.memory[last])
	add(report.Figure{Name: "Disk after 10 s, MiB"}, c.disk[first]/mebibyte)
	add(report.Figure{Name: "Disk at the end, MiB"}, c.disk[last]/mebibyte)
}
