// Package compat holds what the HTTP dialects of the replaced schedulers share:
// who is let in, how a route is added and documented, and how answers are written.
// The dialects, in the folders below, only translate to and from the service.
package compat

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"reflect"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/rs/zerolog"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/frontend/rest"
	"github.com/belfry/belfry/adapters/internal/service"
	"github.com/belfry/belfry/domain/problem"
)

// Site is the server that the dialects are added to.
type Site struct {
	Router    *rest.Router
	Service   *service.Service
	Anonymous Anonymous
	Log       zerolog.Logger
}

// Dialect is one replaced system's way of speaking.
type Dialect struct {
	Site
	// Tag groups its routes in the OpenAPI document, and Via names it in the audit.
	Tag, Via string
	// Refuse answers with an error in the dialect's own shape.
	Refuse func(c *Call, p *api.Problem)
}

// Access says who may use a route.
type Access int

// The kinds of access.
const (
	TokenOnly Access = iota
	TokenOrAnonymous
	Public
)

// Route describes an operation.
type Route struct {
	// Pattern is a method and a path, whose one parameter is {id}.
	Pattern     string
	ID, Summary string
	Access      Access
	// Query names its whole-number parameters.
	Query []string
	// Body is the JSON that it takes, and Form the multipart form.
	Body    reflect.Type
	Example string
	Form    *huma.Schema
	// Status is that of success, 200 by default. An Answer that is a string is plain text.
	Status int
	Answer reflect.Type
}

// Handle adds a route. A handler either answers or returns an error.
func (d Dialect) Handle(route Route, handler func(*Call) error) {
	d.document(route)
	serve := func(w http.ResponseWriter, r *http.Request) {
		c := &Call{Context: r.Context(), Request: r, Response: w, status: cmp.Or(route.Status, http.StatusOK)}
		err := d.admit(c, route.Access)
		if err == nil {
			err = handler(c)
		}
		if err != nil {
			d.refuse(c, err)
		}
	}
	d.Router.Mux.HandleFunc(route.Pattern, serve)
	if !strings.HasSuffix(route.Pattern, "{$}") {
		d.Router.Mux.HandleFunc(route.Pattern+"/{$}", serve) // Express ignores a final slash
	}
}

func (d Dialect) admit(c *Call, access Access) (err error) {
	header := c.Request.Header.Get("Authorization")
	switch {
	case access == Public:
		return nil
	case access == TokenOrAnonymous && header == "":
		if err = d.Anonymous.check(c.Request); err == nil {
			c.Caller, err = d.Service.Anonymous(c, d.Via)
		}
	default:
		c.Caller, err = d.Service.Authenticate(c, service.Bearer(header), d.Via)
	}
	if err != nil {
		return err
	}
	c.Caller.Reason = c.Request.Header.Get("Belfry-Reason")
	return d.Service.Admit(c, c.Caller)
}

func (d Dialect) refuse(c *Call, err error) {
	err = service.Refusal(err)
	p := api.ProblemVia(api.ViaREST, err)
	if p.Status == http.StatusInternalServerError && c.Err() == nil {
		d.Log.Error().Err(err).Str("via", d.Via).Msg("a request failed")
	}
	if c.streaming {
		panic(http.ErrAbortHandler) // so that no client takes a part of a list for the whole
	}
	maps.Copy(c.Response.Header(), p.GetHeaders())
	if p.Code == problem.Invalid {
		p.Status = http.StatusBadRequest // none of the originals answers 422
	}
	d.Refuse(c, p)
}

func (d Dialect) document(route Route) {
	method, path, _ := strings.Cut(strings.TrimSuffix(route.Pattern, "{$}"), " ")
	document := d.Router.API.OpenAPI()
	content := func(t reflect.Type) map[string]*huma.MediaType {
		if t == nil {
			return nil
		}
		mediaType := jsonType
		if t.Kind() == reflect.String {
			mediaType = "text/plain"
		}
		return map[string]*huma.MediaType{mediaType: {Schema: document.Components.Schemas.Schema(t, true, route.ID)}}
	}
	status := cmp.Or(route.Status, http.StatusOK)
	op := &huma.Operation{
		Method: method, Path: path, OperationID: route.ID, Tags: []string{d.Tag}, Summary: route.Summary, Description: route.Summary + ".",
		Security: []map[string][]string{{"bearer": {}}},
		Responses: map[string]*huma.Response{
			strconv.Itoa(status): {Description: http.StatusText(status), Content: content(route.Answer)},
			"4XX":                {Description: "A refusal, in the shape that docs/migrating.md gives"},
		},
	}
	switch route.Access {
	case Public:
		op.Security = []map[string][]string{{}}
	case TokenOrAnonymous:
		op.Description += " Addresses in --anonymous-from need no token."
	}
	if strings.Contains(path, "{id}") {
		op.Parameters = append(op.Parameters, &huma.Param{In: "path", Name: "id", Required: true, Schema: &huma.Schema{Type: huma.TypeString}})
	}
	for _, name := range route.Query {
		op.Parameters = append(op.Parameters, &huma.Param{
			In: "query", Name: name, Schema: &huma.Schema{Type: huma.TypeInteger, Minimum: new(0.0)},
		})
	}
	if route.Body != nil {
		op.RequestBody = &huma.RequestBody{Required: true, Content: content(route.Body)}
		op.RequestBody.Content[jsonType].Example = json.RawMessage(route.Example)
	} else if route.Form != nil {
		op.RequestBody = &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{"multipart/form-data": {Schema: route.Form}}}
	}
	document.AddOperation(op)
}
