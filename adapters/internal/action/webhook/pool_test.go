package webhook

import (
	"bufio"
	"net"
	"net/http"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/belfry/belfry/domain/task"
)

func idleConns(r *Runner) (conns []*conn) {
	r.pool.mu.Lock()
	defer r.pool.mu.Unlock()
	for _, h := range r.pool.hosts {
		conns = append(conns, h.idle...)
	}
	return conns
}

// awaitClosed waits until the idle connections have heard of their closing, which takes a moment even on loopback.
func awaitClosed(r *Runner) {
	for _, c := range idleConns(r) {
		for c.quiet() {
			time.Sleep(time.Millisecond)
		}
	}
}

func TestARequestIsNeverResent(t *testing.T) {
	t.Parallel()
	var arrived atomic.Int32
	// The second request, on the reused connection, is read and then dropped.
	job := rawServer(t, func(c net.Conn) bool { return arrived.Add(1) != 2 && write(c, emptyOK) })
	job.Action.HTTP.Method = http.MethodGet
	r, clock := runnerWithClock(t)
	succeed(t, r, job)
	clock.advance(probation)
	fail(t, r, job, "without an answer")
	if arrived.Load() != 2 {
		t.Errorf("%d requests arrived for 2 attempts", arrived.Load())
	}
}

func TestARequestOfWhichNothingLeftTakesAnotherConnection(t *testing.T) {
	t.Parallel()
	var arrived atomic.Int32
	job := rawServer(t, func(c net.Conn) bool { return arrived.Add(1) > 0 && write(c, emptyOK) })
	r, clock := runnerWithClock(t)
	succeed(t, r, job)
	clock.advance(probation)
	broken := idleConns(r)[0]
	broken.quiet = func() bool { return broken.tcp.Close() == nil }
	succeed(t, r, job)
	if arrived.Load() != 2 {
		t.Errorf("%d requests arrived for 2 attempts", arrived.Load())
	}
}

func TestAHostThatClosesAfterEachAnswerLosesNoCall(t *testing.T) {
	t.Parallel()
	var arrived atomic.Int32
	job := rawServer(t, func(c net.Conn) bool {
		arrived.Add(1)
		write(c, emptyOK)
		return false
	})
	r, clock := runnerWithClock(t)
	for range 10 {
		for range 30 {
			succeed(t, r, job)
		}
		awaitClosed(r)
		clock.advance(probation)
	}
	if idle := len(idleConns(r)); arrived.Load() != 300 || idle > 30 {
		t.Errorf("%d calls arrived, and %d connections are kept", arrived.Load(), idle)
	}
}

func TestAHostThatClosesLateIsLearntFromOneCall(t *testing.T) {
	t.Parallel()
	// It seems to keep the connection, and closes when the next request comes.
	job := jobOf(task.HTTPAction{URL: listen(t, func(c net.Conn) {
		in := bufio.NewReader(c)
		if _, err := http.ReadRequest(in); err == nil && write(c, emptyOK) {
			_, _ = in.ReadByte()
		}
	})})
	r, clock := runnerWithClock(t)
	succeed(t, r, job)
	clock.advance(probation)
	fail(t, r, job, "127.0.0.1")
	for range 20 {
		succeed(t, r, job)
		clock.advance(time.Second)
		r.pool.sweep(clock.now())
	}
	clock.advance(hostMemory)
	r.pool.sweep(clock.now())
	succeed(t, r, job)
	if len(idleConns(r)) != 1 {
		t.Error("the host is never tried again")
	}
}

func TestAHostThatKeepsConnectionsGetsThemReusedUnlessTheTaskSaysClose(t *testing.T) {
	t.Parallel()
	url, requests := recorder(t)
	r, clock := runnerWithClock(t)
	call := func(headers task.Headers) received {
		succeed(t, r, jobOf(task.HTTPAction{URL: url, Headers: headers}))
		return <-requests
	}
	shared := call(nil).RemoteAddr
	clock.advance(probation)
	for range 5 {
		if got := call(nil); got.RemoteAddr != shared || got.Close {
			t.Fatal("the connection was not reused")
		}
		if got := call(task.Headers{"connection": "TE, Close"}); got.RemoteAddr == shared || !got.Close || len(idleConns(r)) != 1 {
			t.Fatalf("Connection: close was not honoured: %v", got.Header)
		}
	}
}

func TestAConnectionClosedWhileIdleFailsNoAttempt(t *testing.T) {
	t.Parallel()
	conns := make(chan net.Conn, 1)
	job := rawServer(t, func(c net.Conn) bool {
		conns <- c
		return write(c, emptyOK)
	})
	r, clock := runnerWithClock(t)
	for _, farewell := range []string{"", "HTTP/1.1 408 Timeout\r\n\r\n", ""} {
		succeed(t, r, job)
		c := <-conns
		write(c, farewell)
		_ = c.Close()
		awaitClosed(r)
		clock.advance(probation)
	}
}

func TestIdleConnectionsAndHostsAreBoundedAndExpire(t *testing.T) {
	t.Parallel()
	r, clock := runnerWithClock(t)
	p := &r.pool
	var last net.Conn
	for i := range maxIdle + 1 {
		ours, theirs := net.Pipe()
		kept := p.put(route{host: string(rune(i % 7))}, &conn{tcp: socket{Conn: ours}}, clock.now())
		if kept != (i < maxIdle) {
			t.Fatalf("connection %d: kept %v", i, kept)
		}
		if kept {
			last = theirs
		}
	}
	p.sweep(clock.now().Add(idleLimit))
	if _, err := last.Write(nil); err == nil || p.count != 0 || len(p.hosts) != 0 {
		t.Errorf("after expiry: %v, %d idle on %d routes", err, p.count, len(p.hosts))
	}
	for i := range 2 * maxHosts {
		p.learn(route{host: strconv.Itoa(i)}, closes, clock.now())
	}
	p.sweep(clock.now())
	if len(p.hosts) != maxHosts {
		t.Errorf("%d hosts are remembered", len(p.hosts))
	}
}
