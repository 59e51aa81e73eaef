// Package webhook performs the http action: one request for each attempt, to an
// address that the guard allows.
//
// It keeps its own HTTP/1.1 connections, and leaves only the parsing to net/http,
// whose client resends a request when a reused connection fails. Here an
// attempt is sent at most once, and a retry is always a new, recorded attempt.
package webhook

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/belfry/belfry/adapters/internal/action"
)

const maxRedirects = 10

// Runner makes HTTP calls. It is safe for concurrent use.
type Runner struct {
	guard *Guard
	tls   *tls.Config
	now   func() time.Time
	pool  pool
}

// New returns a Runner that trusts the host's CA store.
func New(g *Guard) *Runner { return newWithClock(g, time.Now) }

func newWithClock(g *Guard, now func() time.Time) *Runner {
	return &Runner{
		guard: g,
		now:   now,
		tls:   &tls.Config{NextProtos: []string{"http/1.1"}, ClientSessionCache: tls.NewLRUClientSessionCache(maxIdle)},
		pool:  pool{now: now, hosts: map[route]*host{}},
	}
}

// Close closes the idle connections. Those in use close when their attempts end.
func (r *Runner) Close() { r.pool.close() }

// Run performs one attempt. The timeout covers all of it: redirects, and the answer to its end.
func (r *Runner) Run(ctx context.Context, job *action.Job) action.Result {
	req, err := newRequest(job, r.now())
	if err != nil {
		return action.Result{Outcome: action.Failed, Reason: err.Error()}
	}
	call := job.Action.HTTP
	for hops := 0; ; hops++ {
		answer, err := r.send(ctx, &req)
		result := action.Result{
			StatusCode: answer.status, RetryAfter: answer.retryAfter,
			Body: answer.body, BodySize: answer.size, BodyCut: err != nil || answer.size > int64(len(answer.body)),
		}
		switch {
		case err != nil:
			result.Outcome, result.Reason = r.failure(ctx, &req, &answer, err)
		case call.FollowRedirects && isRedirect(answer.status) && answer.location != "":
			if hops == maxRedirects {
				err = errors.New("more than " + strconv.Itoa(maxRedirects) + " redirects")
			} else if err = req.redirect(answer.status, answer.location); err == nil {
				continue
			}
			result.Outcome, result.Reason = action.Failed, err.Error()
		case answer.status < http.StatusOK || answer.status >= cmp.Or(call.SuccessBelow, http.StatusMultipleChoices):
			result.Outcome, result.Reason = action.Failed, "HTTP status "+strconv.Itoa(answer.status)
		}
		return result
	}
}

// failure judges a hop that did not get a whole answer.
func (r *Runner) failure(ctx context.Context, req *request, answer *response, err error) (action.Outcome, string) {
	// A dial, a handshake and a read each word a timeout in their own way, so the clock is asked.
	timedOut := req.deadline.Passed(r.now())
	switch {
	case ctx.Err() != nil:
		return action.Stopped, ""
	case timedOut && answer.status == 0:
		return action.TimedOut, ""
	case timedOut:
		return action.TimedOut, fmt.Sprintf("the answer, with HTTP status %d, had not ended after %d bytes", answer.status, answer.size)
	case answer.status != 0:
		return action.Failed, fmt.Sprintf("the answer, with HTTP status %d, broke off after %d bytes", answer.status, answer.size)
	}
	return action.Failed, explain(err, req.url.Hostname())
}

// send makes one hop. It takes another connection only if not a byte of the request has left.
func (r *Runner) send(ctx context.Context, req *request) (response, error) {
	to := route{host: req.url.Host, tls: req.url.Scheme == "https", private: req.job.Private}
	for ctx.Err() == nil {
		var c *conn
		taken, known := r.now(), closes
		if !req.alone {
			c, known = r.pool.take(to, taken)
		}
		if c == nil {
			var err error
			c, err = r.dial(ctx, req.url, to.private, req.deadline.At)
			if now := r.now(); err != nil && req.deadline.Overslept(now) && req.deadline.Extend(now) {
				continue
			}
			if err != nil {
				return response{}, err
			}
		}
		answer, err := c.exchange(ctx, req, known == closes)
		now := r.now()
		if answer.reusable && r.pool.put(to, c, now) {
			return answer, nil
		}
		c.close()
		if err != nil && c.answers > 0 && answer.status == 0 && ctx.Err() == nil && !req.deadline.Passed(now) {
			if c.tcp.sent == 0 {
				continue
			}
			if hungUp(err) {
				r.pool.lost(to, c, taken)
			}
		}
		return answer, err
	}
	return response{}, ctx.Err()
}

func hungUp(err error) bool {
	_, reset := errors.AsType[*net.OpError](err)
	return reset || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// explain words a failure for auditors. A parser's error quotes what the server sent, so none is repeated.
func explain(err error, host string) string {
	if refused, ok := errors.AsType[*refusedError](err); ok {
		return refused.Error()
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		if lookup.IsNotFound {
			return "no such host: " + host
		}
		return "the lookup of " + host + " failed"
	}
	if handshake, ok := errors.AsType[*handshakeError](err); ok {
		return "TLS with " + host + " failed: " + handshake.Error()
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return "the connection to " + host + " failed: " + op.Err.Error()
	}
	if errors.Is(err, errHeadTooLarge) || errors.Is(err, errKeptTooLarge) {
		return err.Error()
	}
	if hungUp(err) {
		return host + " closed the connection without an answer"
	}
	return host + " did not answer in valid HTTP"
}
