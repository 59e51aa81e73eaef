package main

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/client"
	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/domain/task"
)

// hangingHosts starts servers that take calls and never answer.
func hangingHosts(t *testing.T, n int) (urls []string) {
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		servertest.Check(t, err)
		t.Cleanup(func() { _ = listener.Close() })
		urls = append(urls, "http://"+listener.Addr().String())
	}
	return urls
}

func call(url, fields string) string {
	return fmt.Sprintf(`{"action": {"http": {"url": %q}}, %s}`, url, fields)
}

// TestOneMemberStopsNobody has a member do all at once that has stopped a server, or starved its other users.
func TestOneMemberStopsNobody(t *testing.T) {
	t.Parallel()
	const memory, atOnce = 1 << 30, `"schedule": {"at": "2020-01-01"}`
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/" {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	defer receiver.Close()
	p := servertest.Serve(t, "--allow-target", "127.0.0.1/32")
	servertest.Check(t, unix.Prlimit(p.Cmd.Process.Pid, unix.RLIMIT_DATA, &unix.Rlimit{Cur: memory, Max: memory}, nil))
	p.Must(201, "POST", "/v1/users", `{"email": "member@example.com", "password": "password"}`)
	member := servertest.Client{T: t, Base: p.Base, Token: servertest.Call[api.Key](p.Client, "POST", "/v1/keys", `{"user": "1"}`).Token}
	p.Must(201, "PUT", "/v1/queues/few", `{"concurrency": 2}`)
	// These policies let a slow test machine be late. A time that waits for what the member holds never runs.
	p.Create(call(receiver.URL, `"name": "beat", "queue": "few", "schedule": {"every": "1s"}, "overlap": "queue", "catch_up": "all"`))

	hosts, failing := hangingHosts(t, 8), receiver.URL+"/fail"
	member.Must(403, "POST", "/v1/tasks", call(hosts[0], atOnce+`, "queue": "few", "timeout": "365d"`))
	member.Create(call(failing, atOnce+`, "retry": {"max_attempts": 1}, "notify": {"url": "`+failing+"?"+strings.Repeat("&", 200_000)+`"}`))
	member.Create(call(failing, atOnce+`, "description": "`+strings.Repeat("<", 180_000)+`"`))
	member.Create(call("http://127.0.0.1:"+strings.Repeat("9", 5000), atOnce+`, "retry": {"max_attempts": 100, "max_backoff": "1ms"}`))
	member.Must(201, "PUT", "/v1/secrets/s", `{"value": "x"}`)
	member.Create(`{"schedule": {"every": "1s"}, "action": {"http": {"url": "` + failing + `", "body": "` +
		strings.Repeat("${secret:s}", 23_000) + `"}}}`)
	largest := `{"value": "` + filler(api.MaxSecretSize) + `"}`
	member.Must(200, "PUT", "/v1/secrets/s", largest)

	saveAll := func(n int, one func(int) string) {
		tasks := make([]string, n)
		for i := range tasks {
			tasks[i] = one(i)
		}
		if answer := member.Must(200, "POST", "/v1/tasks/batch", `{"tasks": [`+strings.Join(tasks, ",")+`]}`); strings.Contains(answer,
			`"error"`) {
			t.Fatalf("%.500s", answer)
		}
	}
	saveAll(1100, func(i int) string {
		return call(hosts[i%8], fmt.Sprintf(`%s, "queue": "q%d", "timeout": "365d"`, atOnce, i))
	})
	servertest.Await(t, "the member holds their share", func() bool { return running(p) > 100 })

	var streams atomic.Int32
	var requests sync.WaitGroup
	for range 2000 {
		requests.Go(func() {
			api := member.API()
			api.Patience = 0
			//nolint:bodyclose // the test's context ends it
			if _, err := api.Do(t.Context(), client.Request{Path: "/v1/events/stream", Query: url.Values{"since": {"2020-01-01"}}}); err == nil {
				streams.Add(1)
			}
		})
	}
	saveAll(8000, func(int) string { return call(hosts[0], `"schedule": {"every": "1s"}`) })
	large := call(failing, atOnce+`, "retry": {"max_attempts": 1}, "description": "`+filler(250_000)+`"`)
	stored := 0
	for i := range 300 {
		member.Do("PUT", fmt.Sprint("/v1/secrets/s", i), largest)
		if member.Do("POST", "/v1/tasks", large).Status == http.StatusCreated {
			stored++
		}
	}
	requests.Wait()

	end := len(p.Runs("beat")) + 5
	servertest.Await(t, "five more beats have run", func() bool { return len(p.Runs("beat")) > end })
	beats, latest := p.Runs("beat"), time.Duration(0)
	slices.Reverse(beats)
	servertest.Await(t, "they have ended", func() bool {
		return !servertest.Call[api.Run](p.Client, "GET", "/v1/runs/"+beats[end].ID, "").Status.Unfinished()
	})
	for i, beat := range beats[:end] {
		beat = servertest.Call[api.Run](p.Client, "GET", "/v1/runs/"+beat.ID, "")
		if beat.Status != task.Succeeded || beat.ScheduledAt.Sub(beats[0].ScheduledAt) != time.Duration(i)*time.Second {
			t.Fatalf("beat %d is %+v", i, beat)
		}
		latest = max(latest, beat.StartedAt.Sub(beat.ScheduledAt))
	}
	p.Must(200, "GET", "/readyz", "")
	if streams.Load() > 16 || stored > 128 || running(p) > 256 {
		t.Errorf("the member has %d streams, %d large tasks and %d slots", streams.Load(), stored, running(p))
	}
	p.Sound("")
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Cmd.Process.Pid))
	t.Logf("%d beats, at most %s late; %s", end, latest, regexp.MustCompile(`VmHWM.*`).Find(status))
}

func running(p *servertest.Process) int {
	return servertest.Call[api.Cluster](p.Client, "GET", "/v1/cluster", "").Nodes[0].Running
}
