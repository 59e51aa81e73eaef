//go:build unix

package server_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/belfry/belfry/adapters/server/clustertest"
)

// BenchmarkCluster runs the topology of deploy/compose.yaml. Give it a count, such as -benchtime 50000x.
func BenchmarkCluster(b *testing.B) {
	c := clustertest.Start(b)
	nodes := []*clustertest.Node{c.Add("api-1", "api,scheduler"), c.Add("api-2", "api,scheduler")}
	c.Add("executor-1", "executor")
	c.Add("executor-2", "executor")
	c.AwaitReady()
	if c.Scheduler() != nodes[0] {
		nodes[0], nodes[1] = nodes[1], nodes[0]
	}
	for i, name := range []string{"creates at the scheduler", "creates at a standby"} {
		b.Run(name, func(b *testing.B) { benchClusterCreates(b, nodes[i]) })
	}
	b.Run("HTTP runs in a burst", func(b *testing.B) { benchClusterBurst(b, nodes[0]) })
}

// benchClusterCreates makes one task a request, from 64 connections.
func benchClusterCreates(b *testing.B, n *clustertest.Node) {
	const connections = 64
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: connections}}
	defer client.CloseIdleConnections()
	body := `{"schedule": {"at": "` + clusterFuture + `"}, "action": ` + clusterEcho + `}`
	var sent atomic.Int64
	var clients sync.WaitGroup
	for range connections {
		clients.Go(func() {
			for sent.Add(1) <= int64(b.N) {
				request, _ := http.NewRequest(http.MethodPost, n.Base+"/v1/tasks", strings.NewReader(body))
				request.Header.Set("Authorization", "Bearer "+n.Token)
				response, err := client.Do(request)
				if err != nil {
					b.Error(err)
					return
				}
				_, _ = io.Copy(io.Discard, response.Body)
				_ = response.Body.Close()
				if response.StatusCode != http.StatusCreated {
					b.Error(response.Status)
					return
				}
			}
		})
	}
	clients.Wait()
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "creates/s")
}

// benchClusterBurst holds runs in a paused queue, and times them from its release to the last call.
func benchClusterBurst(b *testing.B, n *clustertest.Node) {
	var calls atomic.Int64
	done := make(chan struct{})
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		if calls.Add(1) == int64(b.N) {
			close(done)
		}
	}))
	defer receiver.Close()
	client := n.On(b)
	setQueue := func(paused bool) {
		if r := client.Do("PUT", "/v1/queues/burst", fmt.Sprintf(`{"paused": %v}`, paused)); r.Status >= 300 {
			b.Fatal(r.Body)
		}
	}
	setQueue(true)
	one := `,{"schedule": {"at": "` + clusterPast + `"}, "queue": "burst", "action": {"http": {"url": "` + receiver.URL + `"}}}`
	for left := b.N; left > 0; left -= 5000 {
		client.Must(200, "POST", "/v1/tasks/batch", `{"tasks": [`+strings.Repeat(one, min(left, 5000))[1:]+`]}`)
	}
	b.ResetTimer()
	setQueue(false)
	select {
	case <-done:
	case <-time.After(5 * time.Minute):
		b.Fatalf("only %d of %d calls came", calls.Load(), b.N)
	}
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "runs/s")
}
