package webhook

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"runtime"
	"testing"

	"github.com/belfry/belfry/adapters/internal/action"
	"github.com/belfry/belfry/domain/task"
)

// sink answers requests that end in a closing brace. It allocates nothing for one, so the counts are the caller's.
func sink(b *testing.B) (url string) {
	answer := []byte("HTTP/1.1 200 OK\r\nServer: sink\r\nDate: Wed, 02 Jan 2030 03:04:05 GMT\r\nContent-Length: 0\r\n\r\n")
	return listen(b, func(c net.Conn) {
		for in := bufio.NewReaderSize(c, 1024); ; {
			if _, err := in.ReadSlice('}'); err != nil {
				return
			}
			_, _ = c.Write(answer)
		}
	})
}

// BenchmarkBurst makes small POSTs, 512 at a time, to a receiver that shares the cores.
func BenchmarkBurst(b *testing.B) {
	const inFlight = 512
	url, body := sink(b), []byte(`{"id":12345}`)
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
