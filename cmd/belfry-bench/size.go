package main

import (
	"context"
	"fmt"
	"time"

	"github.com/belfry/belfry/cmd/belfry-bench/report"
)

// rest is how long a full-sized store is left alone before its memory counts as steady.
const rest = 5 * time.Second

// loaded runs size, pending and sweep, which share one filled store for each size.
func (b *bench) loaded(ctx context.Context, c contender) error {
	isOurs := c.name == belfryName
	for i, size := range b.sizes {
		largest := i == len(b.sizes)-1
		// Adding up the memory of PostgreSQL's processes would count its shared buffers many times.
		weigh := b.wants("size") && (isOurs || c.name == asynqName)
		stream := b.wants("pending") && largest && (isOurs || b.thorough)
		sweep := b.wants("sweep") && isOurs && (i == 0 || largest)
		if !weigh && !stream && !sweep {
			continue
		}
		err := b.with(ctx, c, tuning{Punctual: true, Dialects: sweep}, func(s *session) error {
			if err := b.fill(ctx, s, size, weigh); err != nil {
				return err
			}
			if stream {
				p99 := report.Figure{Target: report.Target{Times: 2, Row: plainP99}}
				b.remark("pending", c.name, b.streams(ctx, s, "Lateness with "+report.Count(size)+" pending", p99))
				memory, err := s.memory()
				b.peers.Add(report.Figure{Name: "Lateness with " + report.Count(size) + " pending, memory after it, MiB"}, s.name, memory, err)
			}
			if !isOurs || !weigh && !sweep {
				return nil
			}
			if weigh {
				if err := b.restart(ctx, s, size); err != nil {
					return err
				}
			}
			return b.sweep(ctx, s.system.(*belfry), report.Count(size), sweep)
		})
		if err != nil {
			return fmt.Errorf("at %s: %w", report.Count(size), err)
		}
	}
	return nil
}

// fill loads size pending jobs and, if asked, weighs the store.
func (b *bench) fill(ctx context.Context, s *session, size int, weigh bool) error {
	peak := s.watchMemory()
	defer peak()
	start := time.Now()
	if err := s.load(ctx, b.later(size)); err != nil {
		return err
	}
	took := time.Since(start)
	if ours, ok := s.system.(*belfry); ok {
		if err := ours.caughtUp(ctx); err != nil {
			return err
		}
	}
	if err := s.holds(ctx, size); err != nil || !weigh {
		return err
	}
	steady, err := steadyMemory(ctx, s, size)
	if err != nil {
		return err
	}
	name, memory := report.Count(size)+" pending, ", report.Figure{}
	if size == b.sizes[len(b.sizes)-1] {
		memory.Target.Times = 1
	}
	memory.Name = name + "steady memory, MiB"
	b.peers.Add(report.Figure{Name: name + "time to load, s"}, s.name, took.Seconds(), nil)
	b.peers.Add(report.Figure{Name: name + "peak memory, MiB"}, s.name, max(peak(), steady), nil)
	b.peers.Add(memory, s.name, steady, nil)
	b.peers.Add(report.Figure{Name: name + "disk a job, bytes"}, s.name, s.disk()/float64(size), nil)
	return nil
}

func steadyMemory(ctx context.Context, s *session, size int) (float64, error) {
	if err := sleep(ctx, max(time.Second, rest*time.Duration(size)/1_000_000)); err != nil {
		return 0, err
	}
	return s.memory()
}

// restart times the way from kill -9 to /readyz, and checks that every task is still there.
func (b *bench) restart(ctx context.Context, s *session, size int) error {
	ours := s.system.(*belfry)
	for range b.repeat {
		s.stop()
		ours.close() // its kept connections died with the server
		start := time.Now()
		if err := ours.serve(ctx); err != nil {
			return err
		}
		took := time.Since(start)
		b.growth.Add(report.Figure{Name: "Ready after kill -9, s", Target: report.Target{Limit: 3}},
			report.Count(size), took.Seconds(), s.holds(ctx, size))
	}
	if err := ours.caughtUp(ctx); err != nil {
		return err
	}
	memory, err := steadyMemory(ctx, s, size)
	b.growth.Add(report.Figure{Name: "Steady memory after a restart, MiB"}, report.Count(size), memory, err)
	return nil
}
