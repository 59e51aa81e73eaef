package webhook

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/belfry/belfry/adapters/action"
	"github.com/belfry/belfry/domain/task"
)

const emptyOK = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"

// rawServer calls answer for each request, and closes the connection when that returns false.
func rawServer(t *testing.T, answer func(c net.Conn) (keep bool)) *action.Job {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var serving sync.WaitGroup
	t.Cleanup(func() {
		_ = listener.Close()
		serving.Wait()
	})
	serving.Go(func() {
		for c, err := listener.Accept(); err == nil; c, err = listener.Accept() {
			serving.Go(func() {
				defer func() { _ = c.Close() }()
				for in := bufio.NewReader(c); ; {
					if _, err := http.ReadRequest(in); err != nil || !answer(c) {
						return
					}
				}
			})
		}
	})
	return jobOf(task.HTTPAction{URL: "http://" + listener.Addr().String() + "/hunter2"})
}

func write(c net.Conn, text string) bool {
	_, err := io.WriteString(c, text)
	return err == nil
}

func TestResponses(t *testing.T) {
	t.Parallel()
	const ok = "HTTP/1.1 200 OK\r\n"
	large := strings.Repeat("x", action.MaxBody)
	for name, c := range map[string]struct {
		method, answer, body, reason string
		size                         int64
		retryAfter                   time.Duration
		closes, pooled               bool
	}{
		"length":      {answer: ok + "Content-Length: 2\r\n\r\nhi", body: "hi", size: 2, pooled: true},
		"chunked":     {answer: ok + "Transfer-Encoding: chunked\r\n\r\n1\r\nh\r\n1\r\ni\r\n0\r\n\r\n", body: "hi", size: 2, pooled: true},
		"trailer":     {answer: ok + "Transfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\nA: b\r\n\r\n", body: "hi", size: 2},
		"until close": {answer: "HTTP/1.0 200 OK\r\n\r\nhi", closes: true, body: "hi", size: 2},
		"cut short":   {answer: ok + "Content-Length: 9\r\n\r\nhi", closes: true, body: "hi", size: 9},
		"surplus":     {answer: emptyOK + emptyOK},
		"closing":     {answer: ok + "Connection: close\r\nContent-Length: 0\r\n\r\n"},
		"large":       {answer: ok + "Content-Length: 2000000000\r\n\r\n" + large, body: large, size: 2e9},
		"head":        {method: "head", answer: ok + "Content-Length: 5\r\n\r\n", pooled: true},
		"no content":  {answer: "HTTP/1.1 204 No Content\r\n\r\n", pooled: true},
		"interim":     {answer: "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\n\r\n" + emptyOK, pooled: true},
		"busy":        {answer: "HTTP/1.1 429 Busy\r\nretry-after: 7\r\nContent-Length: 0\r\n\r\n", reason: "HTTP status 429", retryAfter: 7 * time.Second, pooled: true},
		"not HTTP":    {answer: "hunter2 is ready\r\n\r\n", reason: "127.0.0.1 did not answer in valid HTTP"},
		"huge header": {answer: ok + "A: " + large, reason: "the response's headers exceed 32 KiB"},
		"silence":     {closes: true, reason: "127.0.0.1 closed the connection without an answer"},
	} {
		t.Run(name, func(t *testing.T) {
			job := rawServer(t, func(conn net.Conn) bool { return write(conn, c.answer) && !c.closes })
			job.Action.HTTP.Method = c.method
			r := newRunner(t)
			got := r.Run(t.Context(), job)
			if (got.Outcome == action.Succeeded) != (c.reason == "") || got.Reason != c.reason || string(got.Body) != c.body ||
				got.BodySize != c.size || got.RetryAfter != c.retryAfter || (r.pool.count == 1) != c.pooled {
				t.Errorf("got %q, %.20q of %d bytes, retry after %v, %d pooled", got.Reason, got.Body, got.BodySize, got.RetryAfter, r.pool.count)
			}
		})
	}
}

func TestRetryAfter(t *testing.T) {
	t.Parallel()
	now := time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)
	for value, want := range map[string]time.Duration{
		"Wed, 02 Jan 2030 03:05:05 GMT": time.Minute, "Tue, 01 Jan 2030 00:00:00 GMT": 0,
		"-1": 0, "soon": 0, "99999999999999999999": (1<<32 - 1) * time.Second,
	} {
		if got := parseRetryAfter(value, now); got != want {
			t.Errorf("%q: got %v", value, got)
		}
	}
}

func TestAnEndlessBodyIsCut(t *testing.T) {
	t.Parallel()
	job := rawServer(t, func(c net.Conn) bool {
		for ok := write(c, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"); ok; {
			ok = write(c, "400\r\n"+strings.Repeat("x", 0x400)+"\r\n")
		}
		return false
	})
	job.Timeout = 0
	if got := newRunner(t).Run(t.Context(), job); got.Outcome != action.Succeeded || len(got.Body) != action.MaxBody {
		t.Errorf("got %q and %d bytes", got.Reason, len(got.Body))
	}
}

func TestASlowServerIsLeftAtTheTimeout(t *testing.T) {
	t.Parallel()
	for start, want := range map[string]action.Outcome{
		"HTTP/1.1 200 OK\r\nA: ":                           action.TimedOut,
		"HTTP/1.1 200 OK\r\nContent-Length: 60000\r\n\r\n": action.Succeeded,
	} {
		job := rawServer(t, func(c net.Conn) bool {
			for ok := write(c, start); ok; ok = write(c, "x") {
				time.Sleep(20 * time.Millisecond)
			}
			return false
		})
		job.Timeout = time.Second
		if got := newRunner(t).Run(t.Context(), job); got.Outcome != want {
			t.Errorf("%q: got %+v", start, got)
		}
	}
}

func TestCancelAbortsTheRequest(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	job := rawServer(t, func(net.Conn) bool {
		cancel()
		return true
	})
	job.Timeout = 0
	if got := newRunner(t).Run(ctx, job); got.Outcome != action.Stopped {
		t.Errorf("got %+v", got)
	}
}

func TestARequestIsNeverResent(t *testing.T) {
	t.Parallel()
	var arrived atomic.Int32
	// The second request, on the reused connection, is read and then dropped.
	job := rawServer(t, func(c net.Conn) bool { return arrived.Add(1) != 2 && write(c, emptyOK) })
	job.Action.HTTP.Method = http.MethodGet
	r := newRunner(t)
	succeed(t, r, job)
	fail(t, r, job, "without an answer")
	if arrived.Load() != 2 {
		t.Errorf("%d requests arrived for 2 attempts", arrived.Load())
	}
}

func TestAConnectionClosedWhileIdleFailsNoAttempt(t *testing.T) {
	t.Parallel()
	conns := make(chan net.Conn, 1)
	job := rawServer(t, func(c net.Conn) bool {
		conns <- c
		return write(c, emptyOK)
	})
	r := newRunner(t)
	for _, farewell := range []string{"", "HTTP/1.1 408 Timeout\r\n\r\n", ""} {
		succeed(t, r, job)
		c := <-conns
		write(c, farewell)
		_ = c.Close()
		for _, idle := range r.pool.idle {
			// Even on loopback the close takes a moment to arrive.
			for deadline := time.Now().Add(time.Second); idle[0].quiet() && time.Now().Before(deadline); {
				runtime.Gosched()
			}
		}
	}
}

func TestIdleConnectionsAreBoundedAndExpire(t *testing.T) {
	t.Parallel()
	p := &newRunner(t).pool
	var last net.Conn
	for i := range maxIdle + 1 {
		ours, theirs := net.Pipe()
		if kept := p.put(route{host: string(rune(i % 7))}, &conn{tcp: ours}); kept != (i < maxIdle) {
			t.Fatalf("connection %d: kept %v", i, kept)
		} else if kept {
			last = theirs
		}
	}
	p.sweep(time.Now().Add(idleLimit))
	if _, err := last.Write(nil); err == nil || p.count != 0 || len(p.idle) != 0 {
		t.Errorf("after expiry: %v, %d idle on %d routes", err, p.count, len(p.idle))
	}
}
