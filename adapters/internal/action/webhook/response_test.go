package webhook

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/belfry/belfry/adapters/internal/action"
	"github.com/belfry/belfry/domain/task"
)

const emptyOK = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"

// listen serves each connection on a loopback port, and then closes it.
func listen(t testing.TB, serve func(net.Conn)) (url string) {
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
				serve(c)
			})
		}
	})
	return "http://" + listener.Addr().String()
}

// rawServer calls answer for each request, and closes the connection when that returns false.
func rawServer(t *testing.T, answer func(c net.Conn) (keep bool)) *action.Job {
	return jobOf(task.HTTPAction{URL: listen(t, func(c net.Conn) {
		for in := bufio.NewReader(c); ; {
			if _, err := http.ReadRequest(in); err != nil || !answer(c) {
				return
			}
		}
	}) + "/hunter2"})
}

func write(c net.Conn, text string) bool {
	_, err := io.WriteString(c, text)
	return err == nil
}

func TestResponses(t *testing.T) {
	t.Parallel()
	const ok, hi = "HTTP/1.1 200 OK\r\n", "Content-Length: 2\r\n\r\nhi"
	const chunked, chunks = "Transfer-Encoding: chunked\r\n", "\r\n2\r\nhi\r\n0\r\n\r\n"
	const broke, invalid = "the answer, with HTTP status 200, broke off after 2 bytes", "127.0.0.1 did not answer in valid HTTP"
	large := strings.Repeat("x", action.MaxBody)
	for name, c := range map[string]struct {
		method, answer, body, reason string
		size                         int64
		retryAfter                   time.Duration
		closes, pooled               bool
	}{
		"length":           {answer: ok + hi, body: "hi", pooled: true},
		"chunked":          {answer: ok + chunked + "\r\n1\r\nh\r\n1\r\ni\r\n0\r\n\r\n", body: "hi", pooled: true},
		"trailer":          {answer: ok + "Trailer: A\r\n" + chunked + "\r\n2\r\nhi\r\n0\r\nA: b\r\n\r\n", body: "hi", pooled: true},
		"unsent trailer":   {answer: ok + "Trailer: Content-Length\r\n" + hi, body: "hi", pooled: true},
		"bare LF":          {answer: "HTTP/1.1 200 OK\nA: b\nContent-Length: 2\n\nhi", body: "hi", pooled: true},
		"bare LF chunks":   {answer: ok + chunked + "\r\n1\nh\n1 ;a=b\r\ni\n0\nA: b\n\n", body: "hi", pooled: true},
		"faulty trailer":   {answer: ok + chunked + "\r\n2\r\nhi\r\n0\r\nno colon\r\n\r\n", body: "hi", pooled: true},
		"no final line":    {answer: ok + chunked + "\r\n2\r\nhi\r\n0\r\n", closes: true, body: "hi"},
		"short chunk":      {answer: ok + chunked + "\r\n9\nhi", closes: true, body: "hi", reason: broke},
		"long chunk":       {answer: ok + chunked + "\r\n2\nhi!\n0\n\n", body: "hi", reason: broke},
		"bad chunk size":   {answer: ok + chunked + "\r\n2\nhi\n-0\n\n", body: "hi", reason: broke},
		"length twice":     {answer: ok + "content-length:2\r\n" + hi, body: "hi", pooled: true},
		"length list":      {answer: ok + "Content-Length: 2, 2\r\n\r\nhi", body: "hi", pooled: true},
		"two lengths":      {answer: ok + "Content-Length: 3\r\n" + hi, reason: invalid},
		"unequal list":     {answer: ok + "Content-Length: 2, 3\r\n\r\nhi", reason: invalid},
		"identity":         {answer: ok + "transfer-encoding: Identity\r\n" + hi, body: "hi", pooled: true},
		"identity alone":   {answer: ok + "Transfer-Encoding: identity\r\n\r\nhi", closes: true, body: "hi"},
		"chunked twice":    {answer: ok + chunked + chunked + chunks, body: "hi", pooled: true},
		"chunked wins":     {answer: ok + "Content-Length: 9\r\n" + chunked + chunks, body: "hi", pooled: true},
		"cookies":          {answer: ok + strings.Repeat("Set-Cookie: "+large[:3500]+"\r\n", 10) + hi, body: "hi", pooled: true},
		"one long header":  {answer: ok + "A: " + large + "\r\n" + hi, body: "hi", pooled: true},
		"faulty headers":   {answer: ok + "no colon\r\nA b: \x01\r\n Content-Length: 7\r\n" + hi, body: "hi", pooled: true},
		"blank line first": {answer: "\r\nHTTP/1.1 200\r\n" + hi, body: "hi", pooled: true},
		"until close":      {answer: "HTTP/1.0 200 OK\r\n\r\nhi", closes: true, body: "hi"},
		"cut short":        {answer: ok + "Content-Length: 9\r\n\r\nhi", closes: true, body: "hi", reason: broke},
		"far too short":    {answer: ok + "Content-Length: 2000000000\r\n\r\nhi", closes: true, body: "hi", reason: broke},
		"no last chunk":    {answer: ok + chunked + "\r\n2\r\nhi\r\n", closes: true, body: "hi", reason: broke},
		"surplus":          {answer: emptyOK + emptyOK},
		"closing":          {answer: ok + "Connection: close\r\nContent-Length: 0\r\n\r\n"},
		"large":            {answer: ok + "Content-Length: 131072\r\n\r\n" + large + large, body: large, size: 131072, pooled: true},
		"head":             {method: "head", answer: ok + "Content-Length: 5\r\n\r\n", pooled: true},
		"no content":       {answer: "HTTP/1.1 204 No Content\r\n\r\n", pooled: true},
		"interim":          {answer: strings.Repeat("HTTP/1.1 102 Processing\r\n\r\n", 50) + emptyOK, pooled: true},
		"not HTTP":         {answer: "hunter2 is ready\r\n", reason: invalid},
		"endless header":   {answer: ok + "A: " + strings.Repeat(large, 17), reason: "the response's headers exceed 1 MiB"},
		"long location":    {answer: ok + "Location: " + large + "\r\n", reason: errKeptTooLarge.Error()},
		"silence":          {closes: true, reason: "127.0.0.1 closed the connection without an answer"},
		"busy": {
			answer: "HTTP/1.1 429 Busy\r\nretry-after: 7\r\nContent-Length: 0\r\n\r\n",
			reason: "HTTP status 429", retryAfter: 7 * time.Second, pooled: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			job := rawServer(t, func(conn net.Conn) bool { return write(conn, c.answer) && !c.closes })
			job.Action.HTTP.Method = c.method
			r := newRunner(t)
			got := r.Run(t.Context(), job)
			if (got.Outcome == action.Succeeded) != (c.reason == "") || got.Reason != c.reason || string(got.Body) != c.body ||
				got.BodySize != max(c.size, int64(len(c.body))) || got.BodyCut && c.reason == "" && c.size == 0 ||
				got.RetryAfter != c.retryAfter || (r.pool.count == 1) != c.pooled {
				t.Errorf("got %q, %.20q of %d bytes, retry after %v, %d pooled",
					got.Reason, got.Body, got.BodySize, got.RetryAfter, r.pool.count)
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

func TestALongAnswerIsReadToItsEnd(t *testing.T) {
	t.Parallel()
	const items, size = 3000, 0x4000 // more than the sockets can hold
	done := make(chan int, 1)
	job := rawServer(t, func(c net.Conn) bool {
		item, chunk := 0, "4000\r\n"+strings.Repeat("x", size)+"\r\n"
		write(c, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
		for item < items && write(c, chunk) {
			item++
		}
		done <- item
		return write(c, "0\r\n\r\n")
	})
	got := newRunner(t).Run(t.Context(), job)
	n := <-done
	if n != items || got.Outcome != action.Succeeded || len(got.Body) != action.MaxBody || got.BodySize != items*size || !got.BodyCut {
		t.Errorf("after %d items: %q, and %d of %d bytes", n, got.Reason, len(got.Body), got.BodySize)
	}
}

func TestAnAnswerThatDoesNotEndTimesOut(t *testing.T) {
	t.Parallel()
	const unended = "the answer, with HTTP status 200, had not ended after "
	for start, want := range map[string]string{
		"HTTP/1.1 200 OK\r\nA: ":                           "",
		"HTTP/1.1 200 OK\r\nContent-Length: 60000\r\n\r\n": unended,
		"HTTP/1.1 200 OK\r\n\r\n":                          unended,
	} {
		job := rawServer(t, func(c net.Conn) bool {
			for ok := write(c, start); ok; ok = write(c, "x") {
				time.Sleep(5 * time.Millisecond)
			}
			return false
		})
		job.Timeout = time.Second
		got := newRunner(t).Run(t.Context(), job)
		if got.Outcome != action.TimedOut || !strings.HasPrefix(got.Reason, want) || (got.StatusCode == 0) != (want == "") {
			t.Errorf("%q: got %+v", start, got)
		}
	}
}

func TestAnAnswerThatCameDuringASuspensionCounts(t *testing.T) {
	t.Parallel()
	var clock *clock
	sockets := make(chan net.Conn, 1)
	var calls atomic.Int32
	job := rawServer(t, func(c net.Conn) bool {
		if calls.Add(1) == 2 {
			// As on waking: time has passed, and the socket's timer fires before the answer is seen.
			clock.advance(65 * time.Second)
			_ = (<-sockets).SetDeadline(time.Unix(1, 0))
		}
		return write(c, emptyOK)
	})
	r, clock := runnerWithClock(t)
	succeed(t, r, job)
	sockets <- idleConns(r)[0].tcp.Conn
	clock.advance(probation)
	succeed(t, r, job)
	if calls.Load() != 2 || len(sockets) > 0 {
		t.Errorf("%d calls arrived", calls.Load())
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
