package server_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/server/servertest"
)

// receiver is a loopback server that records its requests. The path picks the
// answer: /hang never gives one, /500 that status, /echo the request itself.
type receiver struct {
	URL string

	mu    sync.Mutex
	calls []received
	hung  int
}

type received struct {
	Path, Body string
	Header     http.Header
}

func newReceiver(t testing.TB) *receiver {
	r, over := new(receiver), make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		r.change(func() { r.calls = append(r.calls, received{req.URL.Path, string(body), req.Header}) })
		switch status, err := strconv.Atoi(req.URL.Path[1:]); {
		case err == nil:
			w.WriteHeader(status)
			fmt.Fprint(w, "answer ", req.Header.Get("Belfry-Attempt"))
		case req.URL.Path == "/echo":
			fmt.Fprint(w, req.URL.RawQuery, " ", req.Header.Get("Authorization"), " ", string(body))
		case req.URL.Path == "/hang":
			r.change(func() { r.hung++ })
			defer r.change(func() { r.hung-- })
			select {
			case <-req.Context().Done():
			case <-over:
			}
		}
	}))
	t.Cleanup(func() {
		close(over)
		server.Close()
	})
	r.URL = server.URL
	return r
}

func (r *receiver) change(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f()
}

func (r *receiver) hanging() (n int) {
	r.change(func() { n = r.hung })
	return n
}

func (r *receiver) seen(path string) (calls []received) {
	r.change(func() {
		for _, c := range r.calls {
			if c.Path == path {
				calls = append(calls, c)
			}
		}
	})
	return calls
}

// Schedules that are due at once, and never within a test.
const (
	now   = `{"at": "2020-01-01"}`
	later = `{"at": "2099-01-01"}`
)

// callTask is a task that posts to a URL. more holds further fields, each after a comma.
func callTask(name, schedule, url, more string) string {
	return fmt.Sprintf(`{"name": %q, "schedule": %s, "action": {"http": {"url": %q}}%s}`, name, schedule, url, more)
}

func shellTask(name, schedule, line, more string) string {
	return fmt.Sprintf(`{"name": %q, "schedule": %s, "action": {"command": {"shell": %q}}%s}`, name, schedule, line, more)
}

func getTask(c servertest.Client, ref string) api.Task {
	c.T.Helper()
	return servertest.Call[api.Task](c, "GET", "/v1/tasks/"+ref, "")
}

// monday is a time at which a test's clock can start.
var monday = time.Date(2031, 3, 3, 9, 0, 0, 0, time.UTC)

// all follows a list's cursors to its end.
func all[T any](c servertest.Client, path string) (items []T) {
	c.T.Helper()
	for page := (api.Page[T]{Next: "first"}); page.Next != ""; items = append(items, page.Items...) {
		if page.Next == "first" {
			page.Next = ""
		}
		page = servertest.Call[api.Page[T]](c, "GET", path+"&cursor="+page.Next, "")
	}
	return items
}
