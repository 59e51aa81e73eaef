package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// jobClient keeps a connection for every worker, so that no peer pays for dialling.
var jobClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 4096, DisableCompression: true}}

// post is the job, as the bare client and the Go peers perform it.
func post(ctx context.Context, p payload) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, p.URL, strings.NewReader(p.Body))
	if err != nil {
		return err
	}
	resp, err := jobClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("the sink answered %s", resp.Status)
	}
	_, err = io.Copy(io.Discard, resp.Body)
	return err
}

// bare stores nothing: it sleeps and calls net/http, to show what the machine allows.
type bare struct {
	cancel        context.CancelFunc
	life          context.Context
	senders       sync.WaitGroup
	created, done atomic.Int64
}

func startBare(ctx context.Context, _ *bench, _ *group, _ tuning) (system, error) {
	b := &bare{}
	b.life, b.cancel = context.WithCancel(ctx)
	return b, nil
}

func (b *bare) create(_ context.Context, p plan, _ pace) (timing, error) {
	b.created.Add(int64(p.Count))
	b.senders.Go(func() {
		// A failure here shows at the sink, as jobs that never arrived.
		_, _ = drive(b.life, p.Count, oneByOne, func(i, _ int) error {
			for time.Now().Before(p.due(i)) {
				if err := sleep(b.life, time.Until(p.due(i))); err != nil {
					return err
				}
			}
			defer b.done.Add(1)
			return post(b.life, p.payload(i))
		})
	})
	return timing{}, nil
}

func (b *bare) counts(context.Context) (counts, error) {
	done := b.done.Load()
	return counts{Pending: int(b.created.Load() - done), Done: int(done)}, nil
}

func (b *bare) close() {
	b.cancel()
	b.senders.Wait()
}
