package main

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/belfry/belfry/cmd/belfry-bench/sink"
)

const (
	mainQueue, otherQueue = "default", "other"

	singleCallers         = 64
	bulkCallers, bulkSize = 4, 1000
)

// plan is a run of jobs with consecutive ids and evenly spaced due times.
// Times are Unix milliseconds, the finest that BullMQ takes.
type plan struct {
	URL   string `json:"url"`
	Queue string `json:"queue"`
	First int    `json:"first"`
	Count int    `json:"count"`
	Start int64  `json:"start"`
	Step  int64  `json:"step"`
}

func (p plan) due(i int) time.Time { return time.UnixMilli(p.Start + int64(i)*p.Step) }

// payload is what a peer stores for a job: the same request that a Belfry task holds.
type payload struct {
	URL  string `json:"url"`
	Body string `json:"body"`
}

func (p plan) payload(i int) payload { return payload{p.URL, string(sink.AppendBody(nil, p.First+i))} }

// pace is how jobs are handed over: Size in a call, by Callers at once.
type pace struct {
	Size    int `json:"size"`
	Callers int `json:"callers"`
}

var (
	oneByOne = pace{1, singleCallers}
	inBulk   = pace{bulkSize, bulkCallers}
)

// timing is how long a load took, and each of its calls, in milliseconds.
type timing struct {
	Total float64   `json:"total"`
	Calls []float64 `json:"calls"`
}

// drive hands over count jobs. Each call builds and sends those from one index
// up to another, so every system pays for its encoding within the time.
func drive(ctx context.Context, count int, how pace, call func(from, to int) error) (timing, error) {
	t := timing{Calls: make([]float64, (count+how.Size-1)/how.Size)}
	callers, ctx := errgroup.WithContext(ctx)
	var taken atomic.Int64
	start := time.Now()
	for range how.Callers {
		callers.Go(func() error {
			for ctx.Err() == nil {
				n := int(taken.Add(1)) - 1
				if n >= len(t.Calls) {
					return nil
				}
				began := time.Now()
				if err := call(n*how.Size, min((n+1)*how.Size, count)); err != nil {
					return err
				}
				t.Calls[n] = milliseconds(time.Since(began))
			}
			return ctx.Err()
		})
	}
	err := callers.Wait()
	t.Total = milliseconds(time.Since(start))
	return t, err
}
