package rest

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"encoding/json"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/service"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/task"
)

// operation describes a route.
type operation struct {
	// route is a method and a path.
	route            string
	id, tag, summary string
	about            string
	status           int
	// creates says that 201 is answered where 200 would be, for a new object.
	creates bool
	// open routes need no token. With one, they still know the caller.
	open bool
	// body is the JSON that it takes, and raw another media type. The handler reads the body.
	body    reflect.Type
	example string
	raw     string
	// streams is the media type of an answer that is not JSON.
	streams string
}

// call is one request to a handler.
type call struct {
	context.Context
	*service.Caller
	request  *http.Request
	response http.ResponseWriter
}

type callKey struct{}

// reply is a JSON answer.
type reply[T any] struct {
	Status int
	Body   T
}

func answer[T any](body T, err error) (*reply[T], error) { return &reply[T]{Body: body}, err }

func saved[T any](body T, created bool, err error) (*reply[T], error) {
	if created {
		return &reply[T]{http.StatusCreated, body}, err
	}
	return answer(body, err)
}

func (r *reply[T]) setDefault(status int) { r.Status = cmp.Or(r.Status, status) }

func nothing(err error) (*struct{}, error) { return nil, err }

// handle adds a route. huma reads its path and query, and documents it. Bodies
// are read by api.Decode, so that REST and NATS refuse the same things in the same words.
func handle[In, Out any](r *Router, o operation, handler func(call, *In) (*Out, error)) {
	op := r.describe(o)
	var known []*huma.Param
	op.Middlewares = huma.Middlewares{func(ctx huma.Context, next func(huma.Context)) {
		c := call{Context: ctx.Context()}
		c.request, c.response = humago.Unwrap(ctx)
		err := r.authenticate(&c, o.open)
		if err == nil && op.Method != http.MethodGet {
			err = checkNothingIgnored(c, &o, known)
		}
		if err != nil {
			WriteProblem(c.response, err)
			return
		}
		next(huma.WithValue(ctx, callKey{}, &c))
	}}
	known = register(r.API, op, func(ctx context.Context, in *In) (*Out, error) {
		out, err := handler(*ctx.Value(callKey{}).(*call), in)
		if err != nil {
			return nil, r.refusal(*ctx.Value(callKey{}).(*call), err)
		}
		if answer, ok := any(out).(interface{ setDefault(int) }); ok {
			answer.setDefault(cmp.Or(o.status, http.StatusOK))
		}
		return out, nil
	})
	if o.creates {
		op.Responses["201"] = &huma.Response{Description: "Created", Content: op.Responses["200"].Content}
	}
}

// register adds an operation whose handler reads the body itself. huma would
// read any body that it knows of, so only the document is told of this one.
// It returns all the operation's parameters.
func register[In, Out any](to huma.API, op huma.Operation, handler func(context.Context, *In) (*Out, error)) []*huma.Param {
	body := op.RequestBody
	op.RequestBody = nil
	huma.Register(to, op, handler)
	item := to.OpenAPI().Paths[op.Path]
	slot := map[string]**huma.Operation{
		http.MethodGet: &item.Get, http.MethodPost: &item.Post, http.MethodPut: &item.Put,
		http.MethodPatch: &item.Patch, http.MethodDelete: &item.Delete,
	}[op.Method]
	if body != nil {
		*slot = new(**slot)
		(*slot).RequestBody = body
	}
	return (*slot).Parameters
}

// checkNothingIgnored refuses a write with a body or a query parameter that its
// route does not take. Whoever sends dry_run must not get the real thing.
func checkNothingIgnored(c call, o *operation, known []*huma.Param) error {
	if query := c.request.URL.RawQuery; query != "" {
		given, err := url.ParseQuery(query)
		if err != nil {
			return problem.New(problem.Malformed, "the query cannot be read: %v", err)
		}
		for name := range given {
			if name != "owner" && !slices.ContainsFunc(known, func(p *huma.Param) bool { return p.In == "query" && p.Name == name }) {
				return problem.Field(name[:min(len(name), 80)], "this route has no query parameter %.80q", name).Try("see /docs")
			}
		}
	}
	if o.body != nil || o.raw != "" || c.request.ContentLength == 0 {
		return nil
	}
	body, err := ReadBody(c.response, c.request, task.MaxSize)
	if err != nil || len(bytes.TrimSpace(body)) == 0 {
		return err
	}
	return api.Decode(body, new(struct{}))
}

func (r *Router) authenticate(c *call, open bool) (err error) {
	header := c.request.Header
	if open && header.Get("Authorization") == "" {
		return nil
	}
	if c.Caller, err = r.service.Authenticate(c, service.Bearer(header.Get("Authorization")), via(c.request)); err != nil {
		return err
	}
	c.Reason, c.IdempotencyKey, c.IfMatch = header.Get("Belfry-Reason"), header.Get("Idempotency-Key"), header.Get("If-Match")
	if c.request.URL.RawQuery != "" {
		c.Owner = c.request.URL.Query().Get("owner")
	}
	return r.service.Admit(c, c.Caller)
}

// owned matches the paths of what belongs to one user.
var owned = regexp.MustCompile(`^/v1/(tasks|runs|jars|secrets|keys|events)\b`)

func (r *Router) describe(o operation) huma.Operation {
	method, path, _ := strings.Cut(o.route, " ")
	op := huma.Operation{
		Method: method, Path: path, OperationID: o.id, Tags: []string{o.tag}, Summary: o.summary, Description: cmp.Or(o.about, o.summary+"."),
		DefaultStatus: o.status, Security: []map[string][]string{{bearer: {}}},
	}
	schemas := r.API.OpenAPI().Components.Schemas
	refused := &huma.Response{Description: "A refusal", Content: map[string]*huma.MediaType{
		"application/problem+json": {Schema: schemas.Schema(reflect.TypeFor[api.Problem](), true, "")},
	}}
	op.Responses = map[string]*huma.Response{"4XX": refused, "5XX": refused}
	param := func(in, name, about string) {
		op.Parameters = append(op.Parameters, &huma.Param{In: in, Name: name, Description: about, Schema: &huma.Schema{Type: huma.TypeString}})
	}
	if o.open {
		op.Security = []map[string][]string{{}}
	} else if owned.MatchString(path) {
		param("query", "owner", "For admins and auditors: the user, by address or number, whose objects are meant.")
	}
	if method != http.MethodGet && !o.open {
		param("header", "Idempotency-Key", "Makes the request safe to repeat for 24 hours.")
		param("header", "Belfry-Reason", "Why, for the audit.")
		if strings.Contains(path, "{task}") {
			param("header", "If-Match", "Refuses the request unless the task has this version.")
		}
	}
	if o.body != nil || o.raw != "" {
		op.RequestBody = &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{}}
	}
	if o.body != nil {
		content := &huma.MediaType{Schema: schemas.Schema(o.body, true, o.id)}
		if op.RequestBody.Content["application/json"] = content; o.example != "" {
			content.Example = json.RawMessage(o.example)
		}
	}
	if o.raw != "" {
		op.RequestBody.Content[o.raw] = &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}}
	}
	if o.streams != "" {
		op.Responses["200"] = &huma.Response{Description: "OK", Content: map[string]*huma.MediaType{o.streams: {Schema: &huma.Schema{Type: huma.TypeString}}}}
	}
	return op
}

// decode reads a JSON body of the usual size.
func decode[T any](c call) (given T, err error) {
	body, err := ReadBody(c.response, c.request, task.MaxSize)
	if err == nil {
		err = api.Decode(body, &given)
	}
	return given, err
}

// handleJSON adds a route that takes a JSON body of the usual size.
func handleJSON[In, Body, Out any](r *Router, o operation, handler func(call, *In, Body) (*Out, error)) {
	o.body = reflect.TypeFor[Body]()
	handle(r, o, func(c call, in *In) (*Out, error) {
		given, err := decode[Body](c)
		if err != nil {
			return nil, err
		}
		return handler(c, in, given)
	})
}

// stream answers with whatever send writes. An error halfway breaks the
// connection, so that no client takes a part for the whole.
func (r *Router) stream(c call, contentType string, send func(io.Writer) error) *huma.StreamResponse {
	return &huma.StreamResponse{Body: func(huma.Context) {
		c.response.Header().Set("Content-Type", contentType)
		c.response.Header().Set("Cache-Control", "no-store")
		out := Stream{c.response}
		_, err := out.Write(nil)
		if err = cmp.Or(err, send(out)); err != nil {
			_ = r.refusal(c, err)
			panic(http.ErrAbortHandler)
		}
	}}
}
