package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"time"

	"github.com/belfry/belfry/cmd/belfry-bench/sink"
)

// patience is how long nothing may arrive before the jobs still out count as lost.
const patience = 15 * time.Second

// firing is what came of letting some plans fall due.
type firing struct {
	plans []plan
	sink.Audit
	// recorded is when the system had stored the outcome of every job.
	recorded time.Time
	// fault is why the run does not count.
	fault error
}

// last is the latest arrival of a plan's jobs.
func (f *firing) last(p plan) (last time.Time) {
	for i := range p.Count {
		if at := f.Arrived[int64(p.First+i)]; at.After(last) {
			last = at
		}
	}
	return last
}

// lateness is arrival minus due in milliseconds, for the plan's jobs that were due by until.
func (f *firing) lateness(p plan, until time.Time) (late []float64) {
	for i := range p.Count {
		if at, ok := f.Arrived[int64(p.First+i)]; ok && !p.due(i).After(until) {
			late = append(late, milliseconds(at.Sub(p.due(i))))
		}
	}
	return late
}

// warm runs jobs that are due at once, to open connections, let a JIT compile, and learn how fast s loads.
func (b *bench) warm(ctx context.Context, s *session) error {
	before, err := s.counts(ctx)
	if err != nil {
		return err
	}
	p := b.plan(min(2000, b.scaled(20_000)), time.Now(), 0)
	if err := s.load(ctx, p); err != nil {
		return err
	}
	f, err := b.watch(ctx, s, before, []plan{p})
	if err == nil && f.Lost > 0 {
		err = fmt.Errorf("warm up: %w", f.fault)
	}
	return err
}

func (s *session) load(ctx context.Context, plans ...plan) error {
	start, count := time.Now(), 0
	for _, p := range plans {
		if _, err := s.create(ctx, p, s.bulk); err != nil {
			return err
		}
		count += p.Count
	}
	s.perJob = time.Since(start) / time.Duration(count)
	return nil
}

// fire loads count jobs, as made by plans for a start of its choice, and watches
// them fall due. The start is a whole second, the finest time that Asynq keeps.
func (b *bench) fire(ctx context.Context, s *session, count int, plans func(start time.Time) []plan) (*firing, error) {
	for range 3 {
		before, err := s.counts(ctx)
		if err != nil {
			return nil, err
		}
		start := time.Now().Add(s.perJob*time.Duration(count)*3/2 + s.notice + 1200*time.Millisecond).Truncate(time.Second)
		made := plans(start)
		if err := s.load(ctx, made...); err != nil {
			return nil, err
		}
		inTime := time.Until(start) >= s.notice*9/10
		runtime.GC() // now, and not on the cores that are about to be measured
		if f, err := b.watch(ctx, s, before, made); inTime || err != nil {
			return f, err
		}
		fmt.Fprintf(os.Stderr, "%-13s loading ran too near the due time; again\n", s.name)
	}
	return nil, errors.New("the jobs could not be loaded ahead of their time")
}

// watch waits for the plans' jobs and audits them. It asks the system nothing
// until the last has arrived, so as not to slow it.
func (b *bench) watch(ctx context.Context, s *session, before counts, plans []plan) (*firing, error) {
	f, total, end := &firing{plans: plans}, 0, time.Now()
	for _, p := range plans {
		total += p.Count
		if p.due(p.Count - 1).After(end) {
			end = p.due(p.Count - 1)
		}
	}
	if err := sleep(ctx, time.Until(end)); err != nil {
		return nil, err
	}
	seen, moved := 0, time.Now()
	err := poll(ctx, 10*time.Millisecond, math.MaxInt64/2, func() (bool, error) {
		n, err := b.sink.Count()
		if n > seen {
			seen, moved = n, time.Now()
		}
		return n >= total || time.Since(moved) > patience, err
	})
	if err != nil {
		return nil, err
	}
	unrecorded := poll(ctx, 10*time.Millisecond, patience, func() (bool, error) {
		now, err := s.counts(ctx)
		return now.Done-before.Done >= min(seen, total), err
	})
	f.recorded = time.Now()
	if unrecorded != nil {
		unrecorded = fmt.Errorf("wait until all are recorded: %w", unrecorded)
	}
	// A repeat that takes longer than this is caught by the next run, as a job that was not due.
	if err := sleep(ctx, 200*time.Millisecond); err != nil {
		return nil, err
	}
	arrivals, err := b.sink.Drain()
	due := make(map[int64]time.Time, total)
	for _, p := range plans {
		for i := range p.Count {
			due[int64(p.First+i)] = p.due(i)
		}
	}
	f.Audit = sink.Check(due, arrivals)
	f.fault = cmp.Or(f.Err(), unrecorded)
	return f, err
}
