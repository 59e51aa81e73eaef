//go:build unix

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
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
	"github.com/belfry/belfry/adapters/server/clustertest"
	"github.com/belfry/belfry/adapters/server/servertest"
)

const (
	// Probes run every second, spread evenly, so a pause is measured to a twentieth of a second.
	chaosProbes = 20
	// A slow call outlasts its task's interval, so that overlap has to be decided all the time.
	chaosSlowCall  = 1300 * time.Millisecond
	chaosSlowTasks = 4
	chaosClients   = 4
)

// chaosCall is what the receiver saw of one attempt.
type chaosCall struct {
	chaosAttempt
	task              string
	slow              bool
	due, began, ended time.Time
}

type chaosAttempt struct {
	run    string
	number int
}

// chaosLoad is the clients, the receiver, and the record that each keeps.
type chaosLoad struct {
	t        *testing.T
	nodes    []*clustertest.Node
	receiver *httptest.Server
	client   *http.Client
	halt     context.CancelFunc
	clients  sync.WaitGroup
	// recurring holds the tasks that are yet to be deleted: the probes, then the slow ones.
	recurring []string

	mu    sync.Mutex
	calls []*chaosCall
	// acked holds "type id" of the event that each acknowledged command stands for.
	acked []string
}

func startChaosLoad(t *testing.T, nodes []*clustertest.Node) *chaosLoad {
	l := &chaosLoad{t: t, nodes: nodes, client: &http.Client{Timeout: time.Minute}}
	l.receiver = httptest.NewServer(http.HandlerFunc(l.receive))
	t.Cleanup(l.receiver.Close)
	start := time.Now().Add(time.Second).UTC()
	for i := range chaosProbes {
		at := start.Add(time.Duration(i) * time.Second / chaosProbes).Format(time.RFC3339Nano)
		l.recurring = append(l.recurring, l.create(t.Context(), `{"every": "1s", "start": "`+at+`"}`, "/", "allow"))
	}
	for range chaosSlowTasks {
		l.renewSlowTask()
	}
	var ctx context.Context
	ctx, l.halt = context.WithCancel(t.Context())
	t.Cleanup(l.clients.Wait)
	for range chaosClients {
		l.clients.Go(func() { l.command(ctx) })
	}
	return l
}

func (l *chaosLoad) receive(_ http.ResponseWriter, r *http.Request) {
	call := &chaosCall{task: r.Header.Get("Belfry-Task-Id"), slow: r.URL.Path == "/slow"}
	call.run = r.Header.Get("Belfry-Run-Id")
	call.number, _ = strconv.Atoi(r.Header.Get("Belfry-Attempt"))
	call.due, _ = time.Parse(time.RFC3339Nano, r.Header.Get("Belfry-Scheduled-At"))
	l.note(func() { call.began, l.calls = time.Now(), append(l.calls, call) })
	if call.slow {
		select {
		case <-time.After(chaosSlowCall):
		case <-r.Context().Done():
		}
	}
	l.note(func() { call.ended = time.Now() })
}

func (l *chaosLoad) note(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
}

// command creates one-shot tasks, and reads each back from any node.
func (l *chaosLoad) command(ctx context.Context) {
	for tick := time.Tick(200 * time.Millisecond); ctx.Err() == nil; <-tick {
		at := time.Now().Add(rand.N(time.Second)).UTC().Format(time.RFC3339Nano)
		if id := l.create(ctx, `{"at": "`+at+`"}`, "/", "skip"); id != "" {
			l.send(ctx, "GET", "/v1/tasks/"+id, "")
		}
	}
}

// renewSlowTask replaces the oldest slow task, which may be waiting out a dead executor's lease.
func (l *chaosLoad) renewSlowTask() {
	l.recurring = append(l.recurring, l.create(l.t.Context(), `{"every": "1s"}`, "/slow", "skip"))
	if len(l.recurring) > chaosProbes+chaosSlowTasks {
		l.remove(l.recurring[chaosProbes])
		l.recurring = slices.Delete(l.recurring, chaosProbes, chaosProbes+1)
	}
}

func (l *chaosLoad) create(ctx context.Context, schedule, path, overlap string) string {
	body := fmt.Sprintf(`{"schedule": %s, "action": {"http": {"url": %q}}, "overlap": %q, `+
		`"retry": {"backoff": "1s"}, "labels": {"request": "%d"}}`,
		schedule, l.receiver.URL+path, overlap, rand.Uint64())
	var created api.Task
	if answer, ok := l.send(ctx, "POST", "/v1/tasks", body); ok {
		if err := json.Unmarshal(answer, &created); err != nil {
			l.t.Errorf("the answer to a create: %v", err)
		}
		l.note(func() { l.acked = append(l.acked, "task.created "+created.ID) })
	}
	return created.ID
}

func (l *chaosLoad) remove(id string) {
	if _, ok := l.send(l.t.Context(), "DELETE", "/v1/tasks/"+id, ""); ok {
		l.note(func() { l.acked = append(l.acked, "task.deleted "+id) })
	}
}

// send behaves as a good client behind a load balancer: it repeats a request,
// under one key, until a node answers it. Only 503 with Retry-After may refuse it.
func (l *chaosLoad) send(ctx context.Context, method, path, body string) (answer []byte, ok bool) {
	key := fmt.Sprint(rand.Uint64())
	for began := time.Now(); ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		if time.Since(began) > 4*servertest.Patience {
			l.t.Errorf("%s %s: no node carried it out", method, path)
			break
		}
		request, _ := http.NewRequestWithContext(ctx, method, l.nodes[rand.N(len(l.nodes))].Base+path, strings.NewReader(body))
		request.Header = http.Header{"Authorization": {"Bearer " + clustertest.AdminToken}, "Idempotency-Key": {key}}
		response, err := l.client.Do(request)
		if err != nil {
			continue
		}
		answer, err = io.ReadAll(response.Body)
		switch _ = response.Body.Close(); {
		case err != nil, response.StatusCode == http.StatusServiceUnavailable && response.Header.Get("Retry-After") != "":
		case response.StatusCode < 300:
			return answer, true
		default:
			l.t.Errorf("%s %s: got %d: %s", method, request.URL, response.StatusCode, answer)
			return nil, false
		}
	}
	return nil, false
}

// resumed waits for a run that came due after a fault had taken hold, and returns
// how long after the fault it reached the receiver.
func (l *chaosLoad) resumed(fault time.Time) (took time.Duration) {
	l.t.Helper()
	const takeHold = 100 * time.Millisecond
	found := func() bool {
		l.note(func() {
			for _, call := range slices.Backward(l.calls) {
				if call.began.Before(fault) {
					return
				} else if call.due.After(fault.Add(takeHold)) {
					took = call.began.Sub(fault)
				}
			}
		})
		return took != 0
	}
	if !servertest.Soon(found) {
		servertest.Await(l.t, "runs resume", found)
	}
	return took
}

// longestSilence is the longest that the receiver has gone without a call since a time.
func (l *chaosLoad) longestSilence(since time.Time) (longest time.Duration) {
	l.note(func() {
		for i := len(l.calls) - 1; i > 0 && l.calls[i].began.After(since); i-- {
			longest = max(longest, l.calls[i].began.Sub(l.calls[i-1].began))
		}
	})
	return longest
}

// stop ends the commands and deletes the recurring tasks, which closes their books.
func (l *chaosLoad) stop() {
	l.halt()
	l.clients.Wait()
	for _, id := range l.recurring {
		l.remove(id)
	}
}
