package main

import (
	"context"
	"math"
	"time"

	"github.com/belfry/belfry/cmd/belfry-bench/report"
)

const createCount = 20_000

// later makes jobs that stay pending, each with a time of its own.
func (b *bench) later(count int) plan {
	return b.plan(count, time.Now().Add(24*time.Hour), 100*time.Millisecond)
}

// door is one way to create jobs.
type door struct {
	name   string
	how    pace
	rate   report.Figure
	create func(context.Context, plan, pace) (timing, error)
}

func (b *bench) creates(ctx context.Context, c contender) error {
	const single = "Creates one by one (Belfry over REST)"
	return b.with(ctx, c, tuning{NATS: true}, func(s *session) error {
		doors := []door{{single, oneByOne, report.Figure{Target: report.Target{Times: 3, Rival: riverName}, Chart: true}, s.create}}
		ours, isOurs := s.system.(*belfry)
		if isOurs {
			target := report.Target{Times: 1, Row: single + ", a second"}
			doors = append(doors, door{"Creates one by one over NATS", oneByOne, report.Figure{Target: target}, ours.createOverNATS})
		}
		if s.bulk.Size > 1 {
			doors = append(doors, door{"Creates, 1,000 a call", inBulk, report.Figure{Target: report.Target{Times: 2}, Chart: true}, s.create})
		}
		for _, d := range doors {
			d.rate.Name, d.rate.Higher = d.name+", a second", true
			_, err := d.create(ctx, b.later(b.scaled(createCount)/5), d.how) // opens connections and lets a JIT compile
			for i := 0; err == nil && i < b.repeat; i++ {
				if isOurs {
					if err := ours.caughtUp(ctx); err != nil {
						return err
					}
				}
				err = b.createThrough(ctx, s, d)
			}
			if err != nil {
				b.peers.Add(d.rate, s.name, math.NaN(), err)
			}
		}
		return nil
	})
}

func (b *bench) createThrough(ctx context.Context, s *session, d door) error {
	before, err := s.counts(ctx)
	if err != nil {
		return err
	}
	p := b.later(b.scaled(createCount))
	t, err := d.create(ctx, p, d.how)
	if err != nil {
		return err
	}
	fault := s.holds(ctx, before.Pending+p.Count)
	b.peers.Add(d.rate, s.name, float64(p.Count)/t.Total*1000, fault)
	b.peers.Add(report.Figure{Name: d.name + ", p99 of a call, ms"}, s.name, report.Percentile(t.Calls, 99), fault)
	return nil
}
