package main

import (
	"context"
	"encoding/json"
	"time"

	"github.com/hibiken/asynq"
)

const asynqConcurrency = 64

type asynqSystem struct {
	client    *asynq.Client
	inspector *asynq.Inspector
}

// asynqRedis gives each caller or worker a connection, so that Redis can share an fsync among them all.
func asynqRedis(address string) asynq.RedisClientOpt {
	return asynq.RedisClientOpt{Addr: address, PoolSize: asynqConcurrency + 8, ReadTimeout: time.Minute}
}

func startAsynq(ctx context.Context, _ *bench, g *group, t tuning) (system, error) {
	address, err := startRedis(ctx, g)
	if err == nil {
		err = g.launchSelf(role{asynqName, address, t})
	}
	if err != nil {
		return nil, err
	}
	return &asynqSystem{asynq.NewClient(asynqRedis(address)), asynq.NewInspector(asynqRedis(address))}, nil
}

// create takes one job in a call whatever the pace, since Asynq has no call for more.
func (a *asynqSystem) create(ctx context.Context, p plan, how pace) (timing, error) {
	return drive(ctx, p.Count, pace{1, how.Callers}, func(i, _ int) error {
		body, err := json.Marshal(p.payload(i))
		if err == nil {
			_, err = a.client.EnqueueContext(ctx, asynq.NewTask("post", body), asynq.Queue(p.Queue), asynq.ProcessAt(p.due(i)))
		}
		return err
	})
}

func (a *asynqSystem) counts(context.Context) (c counts, err error) {
	queues, err := a.inspector.Queues()
	for _, queue := range queues {
		info, err := a.inspector.GetQueueInfo(queue)
		if err != nil {
			return c, err
		}
		c.Pending += info.Scheduled + info.Pending
		c.Done += info.ProcessedTotal - info.FailedTotal
	}
	return c, err
}

func (a *asynqSystem) close() {
	a.client.Close()
	a.inspector.Close()
}

func workAsynq(_ context.Context, r role) error {
	config := asynq.Config{
		Concurrency: asynqConcurrency, Queues: map[string]int{}, LogLevel: asynq.WarnLevel,
		TaskCheckInterval: 10 * time.Millisecond, DelayedTaskCheckInterval: 10 * time.Millisecond,
	}
	for _, queue := range r.Queues {
		config.Queues[queue] = 1
	}
	return asynq.NewServer(asynqRedis(r.Address), config).Start(asynq.HandlerFunc(func(ctx context.Context, t *asynq.Task) error {
		var p payload
		if err := json.Unmarshal(t.Payload(), &p); err != nil {
			return err
		}
		return post(ctx, p)
	}))
}
