package main

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/domain/task"
)

var (
	crashSeed  = flag.Uint64("crash-seed", 1, "the seed of the moments at which the server is killed")
	crashCount = flag.Int("crashes", 6, "how often the server is killed")
)

// tally is a receiver that notes the attempts that it sees of each run.
type tally struct {
	URL string

	mu       sync.Mutex
	attempts map[string][]int
}

func newTally(t *testing.T) *tally {
	r := &tally{attempts: map[string][]int{}}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		attempt, _ := strconv.Atoi(req.Header.Get("Belfry-Attempt"))
		if due, err := time.Parse(time.RFC3339, req.Header.Get("Belfry-Scheduled-At")); err != nil || time.Now().Before(due) {
			t.Errorf("a call came before its time, %s", req.Header.Get("Belfry-Scheduled-At"))
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		id := req.Header.Get("Idempotency-Key")
		if slices.Contains(r.attempts[id], attempt) {
			t.Errorf("attempt %d of the run %s came twice", attempt, id)
		}
		r.attempts[id] = append(r.attempts[id], attempt)
	}))
	t.Cleanup(server.Close)
	r.URL = server.URL
	return r
}

func (r *tally) runs() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.attempts)
}

// agrees checks the receiver's record against a run in the log.
func (r *tally) agrees(t *testing.T, run api.Run) {
	r.mu.Lock()
	defer r.mu.Unlock()
	seen := r.attempts[run.ID]
	if len(seen) > 0 && slices.Max(seen) > run.Attempt || run.Status == task.Succeeded && !slices.Contains(seen, run.Attempt) {
		t.Errorf("the receiver saw attempts %v of %+v", seen, run)
	}
}

func (r *tally) task(schedule, more string) string {
	return `{"schedule": ` + schedule + `, "action": {"http": {"url": "` + r.URL + `"}}` + more + `}`
}

func settledRuns(t *testing.T, p *servertest.Process) map[string][]api.Run {
	servertest.Await(t, "every run has ended", func() bool {
		return strings.Contains(p.Must(200, "GET", "/v1/tasks?status=active", ""), `"items":[]`) &&
			strings.Contains(p.Must(200, "GET", "/v1/runs?status=queued,running,retrying", ""), `"items":[]`)
	})
	byTask := map[string][]api.Run{}
	for cursor := ""; ; {
		page := servertest.Call[api.Page[api.Run]](p.Client, "GET", "/v1/runs?limit=1000&cursor="+cursor, "")
		for _, run := range page.Items {
			byTask[run.TaskID] = append(byTask[run.TaskID], run)
		}
		cursor = page.Next
		if cursor == "" {
			return byTask
		}
	}
}

func TestKillUnderLoadLosesNothing(t *testing.T) {
	t.Parallel()
	t.Logf("seed %d", *crashSeed)
	random, r, p := rand.New(rand.NewPCG(*crashSeed, 0)), newTally(t), servertest.Serve(t)
	var recurring []api.Task
	for i := range 30 {
		recurring = append(recurring,
			p.Create(r.task(`{"every": "1s"}`,
				fmt.Sprintf(`, "catch_up": %q, "overlap": %q`, []string{"latest", "all", "none"}[i%3], []string{"skip", "queue"}[i%2]))))
	}
	var mu sync.Mutex
	var acknowledged []string
	for range *crashCount {
		var callers sync.WaitGroup
		for range 4 {
			client := p.Client
			callers.Go(func() {
				for id := tryCreate(client, r); id != ""; id = tryCreate(client, r) {
					mu.Lock()
					acknowledged = append(acknowledged, id)
					mu.Unlock()
				}
			})
		}
		time.Sleep(time.Duration(50+random.IntN(900)) * time.Millisecond)
		p.Kill()
		callers.Wait()
		time.Sleep(time.Duration(random.IntN(1500)) * time.Millisecond)
		p.Start()
	}
	ends := map[string]time.Time{}
	for _, created := range recurring {
		ends[created.ID] = time.Now()
		p.Must(204, "DELETE", "/v1/tasks/"+created.ID, "")
	}

	byTask := settledRuns(t, p)
	for _, id := range acknowledged {
		if runs := byTask[id]; len(runs) != 1 || runs[0].Status != task.Succeeded && runs[0].Status != task.Lost {
			t.Fatalf("the acknowledged task %s has the runs %+v", id, runs)
		}
	}
	for _, created := range recurring {
		next := created.NextRunAt
		for _, run := range slices.SortedFunc(slices.Values(byTask[created.ID]),
			func(a, b api.Run) int { return a.ScheduledAt.Compare(b.ScheduledAt) }) {
			if !run.ScheduledAt.Equal(next) {
				t.Fatalf("the next due time is %s, but the next outcome is %+v", next, run)
			}
			next = next.Add(time.Duration(cmp.Or(run.Count, 1)) * time.Second)
		}
		if next.Before(ends[created.ID]) {
			t.Errorf("the due time %s has no outcome", next)
		}
	}
	repeats := 0
	for _, runs := range byTask {
		for _, run := range runs {
			r.agrees(t, run)
			repeats += max(run.Attempt-1, 0)
		}
	}
	t.Logf("%d acknowledged tasks, %d attempts after a lost one", len(acknowledged), repeats)
}

// tryCreate returns the id of a task that is due shortly, or "" once the server is gone.
func tryCreate(c servertest.Client, r *tally) string {
	body := r.task(`{"at": "`+time.Now().Add(20*time.Millisecond).Format(time.RFC3339Nano)+`"}`, "")
	request, _ := http.NewRequest("POST", c.Base+"/v1/tasks", strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+c.Token)
	response, err := servertest.HTTP(c.Base).Do(request)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	var created api.Task
	if json.NewDecoder(response.Body).Decode(&created) != nil {
		return ""
	}
	return created.ID
}

func TestKillInTheMiddleOfABurst(t *testing.T) {
	t.Parallel()
	const burst = 20_000
	r, p := newTally(t), servertest.Serve(t)
	p.Must(201, "PUT", "/v1/queues/default", `{"paused": true}`)
	one := r.task(atOnce, "")
	for range 2 {
		p.Must(200, "POST", "/v1/tasks/batch", `{"tasks": [`+one+strings.Repeat(","+one, burst/2-1)+`]}`)
	}
	p.Must(200, "PUT", "/v1/queues/default", `{}`)
	servertest.Await(t, "the burst is under way", func() bool { return r.runs() > burst/10 })
	p.Kill()
	t.Logf("killed after %d calls", r.runs())
	p.Start()
	byTask := settledRuns(t, p)
	for _, runs := range byTask {
		r.agrees(t, runs[0])
		if len(runs) != 1 || runs[0].Status != task.Succeeded {
			t.Fatalf("a task has the runs %+v", runs)
		}
	}
	if len(byTask) != burst || r.runs() != burst {
		t.Errorf("%d tasks ran, and the receiver saw %d run ids", len(byTask), r.runs())
	}
}
