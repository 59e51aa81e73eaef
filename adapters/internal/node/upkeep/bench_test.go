package upkeep_test

import (
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/belfry/belfry/adapters/internal/action"
	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/domain/task"
)

type counter struct{ atomic.Int64 }

func (c *counter) Run(context.Context, *action.Job) action.Result {
	c.Add(1)
	return action.Result{}
}

func diskUse(dir string) (bytes int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error { // files come and go meanwhile
		if err == nil {
			if info, err := entry.Info(); err == nil {
				bytes += info.Size()
			}
		}
		return nil
	})
	return bytes
}

// BenchmarkSoak makes b.N runs of 10,000 hourly tasks, stepping the clock by an
// hour whenever all have run, under a retention of ten hours. At each tenth it
// prints the peak disk use, the live heap and the time that a restart takes.
func BenchmarkSoak(b *testing.B) {
	const tasks = 10_000
	if b.N < tasks {
		return
	}
	var runs counter
	s := servertest.New(b, "--run-retention", "10h")
	s.Config.Runners = map[task.Kind]action.Runner{task.KindNATS: &runs}
	s.Set(s.Now().Truncate(time.Hour).Add(time.Hour + time.Minute))
	s.Restart()
	createMany(s.Client, tasks, `"schedule": {"cron": "0 * * * *"}, "catch_up": "all", `+servertest.Publishes)
	var peak int64
	for round, rounds := 1, b.N/tasks; round <= rounds; round++ {
		s.Set(s.Now().Truncate(time.Hour).Add(time.Hour + time.Minute))
		for runs.Load() < int64(round*tasks) {
			time.Sleep(10 * time.Millisecond)
		}
		peak = max(peak, diskUse(s.Config.DataDir))
		if round%max(rounds/10, 1) != 0 {
			continue
		}
		var memory runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&memory)
		// Only the second half restarts, so that the first shows any leak.
		var restart time.Duration
		if round == max(rounds/10, 1) || round > rounds/2 {
			s.Config.StopGrace = time.Minute
			s.Stop()
			began := time.Now()
			s.Restart()
			restart = time.Since(began)
		}
		fmt.Printf("%9d runs: peak disk %4d MiB, heap %4d MiB, restart %v\n", runs.Load(), peak>>20,
			memory.HeapAlloc>>20, restart.Round(time.Millisecond))
		peak = 0
	}
	b.StopTimer()
	s.Sound("")
}

// BenchmarkTrail reads the 21 changes of a task that lie among those of a million others.
func BenchmarkTrail(b *testing.B) {
	s := servertest.Start(b)
	refs := map[string]string{"live": "live", "deleted": s.Create(`{"name": "gone", ` + servertest.Idle + `}`).ID}
	s.Create(`{"name": "live", ` + servertest.Idle + `}`)
	for i := range 20 {
		createMany(s.Client, 50_000, `"schedule": {"at": "2200-01-01T00:00:00Z"}, `+servertest.Publishes)
		for _, ref := range refs {
			s.Must(http.StatusOK, "PATCH", "/v1/tasks/"+ref, fmt.Sprintf(`{"jitter": "%ds"}`, i+1))
		}
	}
	s.Must(http.StatusNoContent, "DELETE", "/v1/tasks/gone", "")
	servertest.Check(b, s.Keeper.Project(b.Context(), s.Node.State()))
	for _, stream := range []string{"log", "audit"} {
		for name, ref := range refs {
			b.Run(name+"/"+stream, func(b *testing.B) {
				for b.Loop() {
					if n := len(events(s.Client, "task="+ref)); n < 21 {
						b.Fatalf("the trail has %d changes", n)
					}
				}
			})
		}
		expire(s)
	}
}
