package rest

import (
	"bytes"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/frontend/operation"
	"github.com/belfry/belfry/adapters/internal/service"
	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/problem"
)

// Batches are held whole, so only this much of them is read at once. The rest wait their turn.
const (
	batchMemory = 2 * api.MaxBatchSize
	batchWait   = 10 * time.Second
)

// route serves one operation. It lets a request in and reads its body; huma
// then reads the path and the query, calls the handler and writes the answer.
type route struct {
	*Router
	*operation.Operation
	params []*huma.Param
}

func (r *Router) add(o *operation.Operation) {
	served, op := &route{Router: r, Operation: o}, r.describe(o)
	op.Middlewares = huma.Middlewares{served.serve}
	o.Register(r.API, op)
	served.params = r.complete(o).Parameters
}

func (r *route) serve(ctx huma.Context, next func(huma.Context)) {
	request, w := humago.Unwrap(ctx)
	c := &operation.Call{Context: ctx.Context(), Backend: r.backend, Via: api.ViaREST, Request: request, Header: w.Header()}
	if r.Streams != "" {
		c.Stream = Stream{w}
	}
	if strings.HasPrefix(request.UserAgent(), "belfry-cli") {
		c.Via = api.ViaCLI
	}
	err := r.admit(c)
	if err == nil && r.MaxBody == api.MaxBatchSize {
		var size int64
		size, err = r.reserveBatch(request)
		defer r.batches.Release(size)
	}
	if err == nil && request.Method != http.MethodGet {
		err = r.receive(w, c)
	}
	if err != nil {
		WriteProblem(w, c.Refusal(err))
		return
	}
	next(huma.WithValue(ctx, operation.CallKey{}, c))
}

// admit decides by the request's headers alone.
func (r *route) admit(c *operation.Call) error {
	header := c.Request.Header
	if r.Needs == account.Public && header.Get("Authorization") == "" {
		return r.Check(nil, c.Request.ContentLength)
	}
	caller, err := c.Service.Authenticate(c, service.Bearer(header.Get("Authorization")), c.Via)
	if err != nil {
		return err
	}
	c.Caller = caller
	caller.Reason, caller.IdempotencyKey, caller.IfMatch = header.Get("Belfry-Reason"), header.Get("Idempotency-Key"), header.Get("If-Match")
	if c.Request.URL.RawQuery != "" {
		caller.Owner = c.Request.URL.Query().Get("owner")
	}
	if err := r.Check(caller, c.Request.ContentLength); err != nil {
		return err
	}
	return c.Service.Admit(c.Context, caller)
}

// reserveBatch returns the bytes that it has taken from r.batches.
func (r *route) reserveBatch(request *http.Request) (int64, error) {
	size := request.ContentLength
	if size < 0 {
		size = r.MaxBody
	}
	ctx, cancel := context.WithTimeout(request.Context(), batchWait)
	defer cancel()
	if r.batches.Acquire(ctx, size) != nil {
		return 0, problem.New(problem.Unavailable, "too many batches are being saved at once").Try("try again in a moment")
	}
	return size, nil
}

// receive reads a write's body. One that the operation does not take is decoded all the same, and so refused.
func (r *route) receive(w http.ResponseWriter, c *operation.Call) (err error) {
	if err := r.checkQuery(c.Request.URL.RawQuery); err != nil {
		return err
	}
	if r.Upload {
		AllowUpload(w)
		return nil
	}
	c.Data, err = ReadBody(w, c.Request, r.MaxBody)
	if (r.Body == nil || r.OptionalBody) && len(bytes.TrimSpace(c.Data)) == 0 {
		c.Data = nil
	}
	return err
}

// checkQuery refuses a parameter that a write does not take: whoever sends dry_run must not get
// the real thing. huma's own check would pass over a pair that cannot be parsed.
func (r *route) checkQuery(query string) error {
	if query == "" {
		return nil
	}
	given, err := url.ParseQuery(query)
	if err != nil {
		return problem.New(problem.Malformed, "the query cannot be read: %v", err)
	}
	for name := range given {
		if name != "owner" && !slices.ContainsFunc(r.params, func(p *huma.Param) bool { return p.In == "query" && p.Name == name }) {
			return problem.Field(name[:min(len(name), 80)], "this route has no query parameter %.80q", name).Try("see /docs")
		}
	}
	return nil
}
