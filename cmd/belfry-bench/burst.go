package main

import (
	"context"
	"time"

	"github.com/belfry/belfry/cmd/belfry-bench/report"
)

const smallBurst, largeBurst = 20_000, 100_000

func (b *bench) bursts(ctx context.Context, c contender) error {
	return b.with(ctx, c, tuning{}, func(s *session) error {
		err := b.warm(ctx, s)
		for i := 0; err == nil && b.wants("burst") && i < b.repeat; i++ {
			err = b.burst(ctx, s, b.scaled(smallBurst), true)
		}
		for i := 0; err == nil && b.wants("burst-large") && i < b.repeatLong; i++ {
			err = b.burst(ctx, s, b.scaled(largeBurst), false)
		}
		return err
	})
}

func (b *bench) burst(ctx context.Context, s *session, count int, chart bool) error {
	f, err := b.fire(ctx, s, count, func(start time.Time) []plan { return []plan{b.plan(count, start, 0)} })
	if err != nil {
		return err
	}
	name, due := "Burst of "+report.Count(count), f.plans[0].due(0)
	rate := report.Figure{Name: name + ", jobs a second", Higher: true, Target: report.Target{Times: 2}, Chart: chart}
	b.peers.Add(rate, s.name, float64(len(f.Arrived))/f.last(f.plans[0]).Sub(due).Seconds(), f.fault)
	if s.name != bareName {
		b.peers.Add(report.Figure{Name: name + ", until all are recorded, s"}, s.name, f.recorded.Sub(due).Seconds(), f.fault)
	}
	return nil
}
