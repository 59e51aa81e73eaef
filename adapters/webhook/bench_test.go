package webhook

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"runtime"
	"testing"

	"github.com/valyala/fasthttp"

	"github.com/belfry/belfry/adapters/action"
	"github.com/belfry/belfry/domain/task"
)

// BenchmarkBurst makes small POSTs, 512 at a time, to a receiver that shares the cores.
func BenchmarkBurst(b *testing.B) {
	const inFlight = 512
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	sink := &fasthttp.Server{Handler: func(*fasthttp.RequestCtx) {}}
	go func() { _ = sink.Serve(listener) }()
	defer func() { _ = sink.Shutdown() }()
	url, body := "http://"+listener.Addr().String()+"/hook", []byte(`{"id":12345}`)

	runner, job := newRunner(b), jobOf(task.HTTPAction{URL: url, JSON: body})
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: inFlight}}
	defer client.CloseIdleConnections()
	for name, post := range map[string]func(context.Context) bool{
		"belfry": func(ctx context.Context) bool { return runner.Run(ctx, job).Outcome == action.Succeeded },
		"net-http": func(context.Context) bool {
			response, err := client.Post(url, "application/json", bytes.NewReader(body))
			if err != nil {
				return false
			}
			_, err = io.Copy(io.Discard, response.Body)
			return err == nil && response.Body.Close() == nil
		},
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			b.SetParallelism(max(1, inFlight/runtime.GOMAXPROCS(0)))
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					if !post(b.Context()) {
						b.Error("a call failed")
					}
				}
			})
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "calls/s")
		})
	}
}
