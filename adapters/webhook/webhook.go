// Package webhook performs the http action: one request for each attempt, to an
// address that the guard allows.
//
// It keeps its own HTTP/1.1 connections, because the clients of net/http and
// fasthttp both resend a request when a reused connection fails. Here an
// attempt is sent at most once, and a retry is always a new, recorded attempt.
package webhook

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/belfry/belfry/adapters/action"
)

const maxRedirects = 10

// Runner makes HTTP calls. It is safe for concurrent use.
type Runner struct {
	guard *Guard
	tls   *tls.Config
	pool  pool
}

// New returns a Runner that trusts the host's CA store.
func New(g *Guard) *Runner {
	return &Runner{
		guard: g,
		tls:   &tls.Config{NextProtos: []string{"http/1.1"}, ClientSessionCache: tls.NewLRUClientSessionCache(maxIdle)},
		pool:  pool{idle: map[route][]*conn{}},
	}
}

// Close closes the idle connections. Those in use close when their attempts end.
func (r *Runner) Close() { r.pool.close() }

// Run performs one attempt. The timeout covers all of it, redirects included.
func (r *Runner) Run(ctx context.Context, job *action.Job) action.Result {
	req, err := newRequest(job)
	if err != nil {
		return action.Result{Outcome: action.Failed, Reason: err.Error()}
	}
	var deadline time.Time
	if job.Timeout > 0 {
		deadline = time.Now().Add(job.Timeout)
	}
	call := job.Action.HTTP
	for hops := 0; ; hops++ {
		answer, err := r.send(ctx, &req, deadline)
		switch {
		case err == nil:
		case ctx.Err() != nil:
			return action.Result{Outcome: action.Stopped, Reason: "stopped"}
		case !deadline.IsZero() && !time.Now().Before(deadline):
			return action.Result{Outcome: action.TimedOut, Reason: "timed out"}
		default:
			return action.Result{Outcome: action.Failed, Reason: explain(err, req.url.Hostname())}
		}
		result := action.Result{StatusCode: answer.status, Body: answer.body, BodySize: answer.size, RetryAfter: answer.retryAfter}
		if call.FollowRedirects && isRedirect(answer.status) && answer.location != "" {
			if hops == maxRedirects {
				err = errors.New("more than " + strconv.Itoa(maxRedirects) + " redirects")
			} else if err = req.redirect(answer.status, answer.location); err == nil {
				continue
			}
			result.Outcome, result.Reason = action.Failed, err.Error()
		} else if answer.status < http.StatusOK || answer.status >= cmp.Or(call.SuccessBelow, http.StatusMultipleChoices) {
			result.Outcome, result.Reason = action.Failed, "HTTP status "+strconv.Itoa(answer.status)
		}
		return result
	}
}

func (r *Runner) send(ctx context.Context, req *request, deadline time.Time) (response, error) {
	if err := ctx.Err(); err != nil {
		return response{}, err
	}
	to := route{host: req.url.Host, tls: req.url.Scheme == "https", private: req.job.Private}
	c := r.pool.take(to, time.Now())
	if c == nil {
		var err error
		if c, err = r.dial(ctx, req.url, to.private, deadline); err != nil {
			return response{}, err
		}
	}
	answer, err := c.exchange(ctx, req, deadline)
	if !answer.reusable || !r.pool.put(to, c) {
		c.close()
	}
	return answer, err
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
	if _, ok := errors.AsType[*fasthttp.ErrSmallBuffer](err); ok {
		return "the response's headers exceed " + strconv.Itoa(maxHeader>>10) + " KiB"
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return host + " closed the connection without an answer"
	}
	return host + " did not answer in valid HTTP"
}
