package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/jackc/pgx/v5"
)

// Kind names the job to River.
func (payload) Kind() string { return "post" }

type riverSystem struct {
	pool   *pgxpool.Pool
	client *river.Client[pgx.Tx]
}

func riverPool(ctx context.Context, address string, size int) (*pgxpool.Pool, error) {
	return pgxpool.New(ctx, fmt.Sprintf("postgres://bench@%s/postgres?sslmode=disable&pool_max_conns=%d", address, size))
}

func startRiver(ctx context.Context, _ *bench, g *group, t tuning) (_ system, err error) {
	postgres, address, err := startPostgres(ctx, g)
	if err != nil {
		return nil, err
	}
	pool, err := riverPool(ctx, address, singleCallers)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			pool.Close()
		}
	}()
	if err := postgres.await(ctx, func() error { return pool.Ping(ctx) }); err != nil {
		return nil, err
	}
	migrator, err := rivermigrate.New(riverpgxv5.New(pool), &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return nil, err
	}
	if _, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return nil, err
	}
	client, err := river.NewClient(riverpgxv5.New(pool), &river.Config{})
	if err != nil {
		return nil, err
	}
	return &riverSystem{pool, client}, g.launchSelf(role{riverName, address, t})
}

func (r *riverSystem) create(ctx context.Context, p plan, how pace) (timing, error) {
	// Given a time, even a past one, River would hold the warm-up until its next staging.
	past := p.due(p.Count - 1).Before(time.Now())
	options := func(i int) *river.InsertOpts {
		if past {
			return &river.InsertOpts{Queue: p.Queue}
		}
		return &river.InsertOpts{Queue: p.Queue, ScheduledAt: p.due(i)}
	}
	return drive(ctx, p.Count, how, func(from, to int) error {
		if how.Size == 1 {
			_, err := r.client.Insert(ctx, p.payload(from), options(from))
			return err
		}
		jobs := make([]river.InsertManyParams, 0, to-from)
		for i := from; i < to; i++ {
			jobs = append(jobs, river.InsertManyParams{Args: p.payload(i), InsertOpts: options(i)})
		}
		_, err := r.client.InsertManyFast(ctx, jobs)
		return err
	})
}

func (r *riverSystem) counts(ctx context.Context) (c counts, err error) {
	const query = `SELECT count(*) FILTER (WHERE state IN ('scheduled', 'available')), ` +
		`count(*) FILTER (WHERE state = 'completed') FROM river_job`
	err = r.pool.QueryRow(ctx, query).Scan(&c.Pending, &c.Done)
	return c, err
}

func (r *riverSystem) close() { r.pool.Close() }

func workRiver(ctx context.Context, r role) error {
	pool, err := riverPool(ctx, r.Address, 16)
	if err != nil {
		return err
	}
	config := &river.Config{
		FetchCooldown: 2 * time.Millisecond, FetchPollInterval: 20 * time.Millisecond,
		Queues: map[string]river.QueueConfig{}, Workers: river.NewWorkers(),
		Logger: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})),
	}
	if r.Punctual {
		config.FetchCooldown, config.FetchPollInterval = time.Millisecond, time.Millisecond
	}
	for _, queue := range r.Queues {
		config.Queues[queue] = river.QueueConfig{MaxWorkers: 2000}
	}
	river.AddWorker(config.Workers, river.WorkFunc(func(ctx context.Context, job *river.Job[payload]) error { return post(ctx, job.Args) }))
	client, err := river.NewClient(riverpgxv5.New(pool), config)
	if err != nil {
		return err
	}
	return client.Start(ctx)
}
