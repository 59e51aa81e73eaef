package main

import (
	"context"
	"time"

	"github.com/belfry/belfry/cmd/belfry-bench/report"
)

const (
	// streamStep makes 200 jobs a second.
	streamStep = 5 * time.Millisecond
	plainP99   = "Lateness at 200 a second, p99, ms"
)

func (b *bench) streamLength() int { return int(b.stream / streamStep) }

func (b *bench) punctuality(ctx context.Context, c contender) error {
	return b.with(ctx, c, tuning{Punctual: true}, func(s *session) error {
		return b.streams(ctx, s, "Lateness at 200 a second", report.Figure{Target: report.Target{Times: 2}, Chart: true})
	})
}

// streams measures the lateness of evenly spaced jobs.
func (b *bench) streams(ctx context.Context, s *session, name string, p99 report.Figure) error {
	if err := b.warm(ctx, s); err != nil {
		return err
	}
	for range b.repeatLong {
		f, err := b.fire(ctx, s, b.streamLength(), func(start time.Time) []plan {
			return []plan{b.plan(b.streamLength(), start, streamStep)}
		})
		if err != nil {
			return err
		}
		addLateness(b.peers, s.name, name, p99, f.lateness(f.plans[0], time.Now()), f.fault)
	}
	return nil
}

// contended starts the stream and another queue's burst at one instant. Only the
// jobs due before the burst is over count, since the rest would dilute them.
func (b *bench) contended(ctx context.Context, c contender) error {
	count := b.scaled(largeBurst)
	return b.with(ctx, c, tuning{Punctual: true, Queues: []string{mainQueue, otherQueue}}, func(s *session) error {
		if err := b.warm(ctx, s); err != nil {
			return err
		}
		for range b.repeatLong {
			f, err := b.fire(ctx, s, count+b.streamLength(), func(start time.Time) []plan {
				burst := b.plan(count, start, 0)
				burst.Queue = otherQueue
				return []plan{burst, b.plan(b.streamLength(), start, streamStep)}
			})
			if err != nil {
				return err
			}
			name := "Lateness during another queue's burst of " + report.Count(count)
			addLateness(b.peers, s.name, name, report.Figure{}, f.lateness(f.plans[1], f.last(f.plans[0])), f.fault)
		}
		return nil
	})
}

// addLateness adds three figures, of which the caller shapes the p99.
func addLateness(t *report.Table, column, name string, p99 report.Figure, late []float64, fault error) {
	p99.Name = name + ", p99, ms"
	t.Add(report.Figure{Name: name + ", p50, ms"}, column, report.Percentile(late, 50), fault)
	t.Add(p99, column, report.Percentile(late, 99), fault)
	t.Add(report.Figure{Name: name + ", max, ms"}, column, report.Percentile(late, 100), fault)
}
