package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"
)

// The columns of the main table.
const (
	belfryName = "Belfry"
	riverName  = "River"
	bullName   = "BullMQ"
	asynqName  = "Asynq"
	bareName   = "No scheduler"
)

// errMissing marks a system or a workload that needs a program which is not installed.
var errMissing = errors.New("not installed")

// system is a scheduler under test, with its store and its worker running.
type system interface {
	// create returns once every job of the plan is acknowledged.
	create(ctx context.Context, p plan, how pace) (timing, error)
	counts(ctx context.Context) (counts, error)
	// close ends its connections. Its processes are the group's to end.
	close()
}

// counts is how many jobs a system holds for later, and how many it has recorded as done.
type counts struct {
	Pending int `json:"pending"`
	Done    int `json:"done"`
}

// tuning is what a system is about to be used for, so that it gets its best settings for that.
type tuning struct {
	Punctual bool     `json:"punctual"`
	Queues   []string `json:"queues"`
	// NATS and Dialects open Belfry's other doors.
	NATS     bool `json:"-"`
	Dialects bool `json:"-"`
}

// contender is a system that can be started.
type contender struct {
	flag, name string
	// notice is how long before their time it must have its jobs.
	notice time.Duration
	// bulk is its quickest way to take many jobs.
	bulk  pace
	start func(context.Context, *bench, *group, tuning) (system, error)
}

var contenders = []contender{
	{"belfry", belfryName, time.Second, inBulk, startBelfry},
	{"river", riverName, 6 * time.Second, inBulk, startRiver}, // it stages scheduled jobs every 5 s
	{"bullmq", bullName, time.Second, inBulk, startBull},
	{"asynq", asynqName, time.Second, oneByOne, startAsynq},
	{"bare", bareName, 50 * time.Millisecond, inBulk, startBare},
}

// session is a running contender with a store of its own.
type session struct {
	contender
	system
	*group
	// perJob is the time that it last took to load one job.
	perJob time.Duration
}

// with starts c on an empty store, calls use and removes all again. Only one
// system runs at a time, because even an idle one polls.
func (b *bench) with(ctx context.Context, c contender, t tuning, use func(*session) error) error {
	dir, err := os.MkdirTemp(b.dir, c.flag+"-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	g := &group{dir: dir}
	defer g.stop()
	if t.Queues == nil {
		t.Queues = []string{mainQueue}
	}
	sys, err := c.start(ctx, b, g, t)
	if err != nil {
		return err
	}
	defer sys.close()
	if _, err := b.sink.Drain(); err != nil {
		return fmt.Errorf("empty the sink: %w", err)
	}
	return use(&session{contender: c, system: sys, group: g})
}

// holds fails unless the store has as many pending jobs as were acknowledged.
func (s *session) holds(ctx context.Context, want int) error {
	c, err := s.counts(ctx)
	if err == nil && c.Pending != want {
		err = fmt.Errorf("%d jobs were acknowledged and %d are stored", want, c.Pending)
	}
	return err
}
