package server_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/adapters/internal/action"
	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/domain/task"
)

// BenchmarkCreate makes one task a request, from 64 callers in the same process.
func BenchmarkCreate(b *testing.B) {
	s := servertest.Start(b)
	body := callTask("", later, nowhere, "")
	request := fmt.Sprintf("POST /v1/tasks HTTP/1.1\r\nHost: belfry\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s",
		s.Token, len(body), body)
	b.SetParallelism(max(64/runtime.GOMAXPROCS(0), 1))
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		conn, err := net.Dial("tcp", strings.TrimPrefix(s.Base, "http://"))
		if err != nil {
			b.Error(err)
			return
		}
		defer conn.Close()
		for in := bufio.NewReader(conn); pb.Next(); {
			_, _ = io.WriteString(conn, request)
			response, err := http.ReadResponse(in, nil)
			if err != nil || response.Body.Close() != nil || response.StatusCode != http.StatusCreated {
				b.Error(response, err)
				return
			}
		}
	})
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "creates/s")
}

func batchOf(n int, schedule string) string {
	one := callTask("", schedule, nowhere, "")
	return `{"tasks": [` + one + strings.Repeat(","+one, n-1) + `]}`
}

// BenchmarkBatch makes 1,000 tasks a request.
func BenchmarkBatch(b *testing.B) {
	s, body := servertest.Start(b), batchOf(1000, later)
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			s.Must(200, "POST", "/v1/tasks/batch", body)
		}
	})
	b.ReportMetric(float64(1000*b.N)/b.Elapsed().Seconds(), "creates/s")
}

type nothingRunner struct{}

func (nothingRunner) Run(context.Context, *action.Job) action.Result { return action.Result{} }

// BenchmarkDrain takes 20,000 runs from their due time to their recorded outcome, with an action that does nothing.
func BenchmarkDrain(b *testing.B) {
	const runs = 20_000
	s := servertest.New(b)
	s.Config.Runners = map[task.Kind]action.Runner{task.KindHTTP: nothingRunner{}}
	s.Restart()
	for round := 1; b.Loop(); round++ {
		b.StopTimer()
		due := s.Now().Add(time.Hour)
		for range 2 {
			s.Must(200, "POST", "/v1/tasks/batch", batchOf(runs/2, fmt.Sprintf(`{"at": %q}`, due.Format(time.RFC3339))))
		}
		if err := s.Keeper.Project(b.Context(), s.Node.State()); err != nil {
			b.Fatal(err)
		}
		b.StartTimer()
		s.Set(due)
		for state, stale := s.Node.Watch(); state.All.Count(task.Completed) < round*runs; state, stale = s.Node.Watch() {
			<-stale
		}
	}
	b.ReportMetric(float64(runs*b.N)/b.Elapsed().Seconds(), "runs/s")
}
