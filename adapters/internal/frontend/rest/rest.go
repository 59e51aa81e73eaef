// Package rest serves the service as OpenAPI REST under /v1.
package rest

import (
	"io"
	"maps"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	json "github.com/goccy/go-json"
	"github.com/swaggest/swgui/v5emb"
	"golang.org/x/sync/semaphore"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/frontend/operation"
	"github.com/belfry/belfry/domain/problem"
)

// Router holds the routes. Other front ends add theirs to Mux, or to API to
// appear in the OpenAPI document.
type Router struct {
	Mux *http.ServeMux
	API huma.API

	backend *operation.Backend
	// batches counts the bytes of the batches in hand.
	batches *semaphore.Weighted
}

func init() {
	// huma's own errors repeat the values that it refused, and have no stable code.
	huma.NewError = func(status int, message string, errs ...error) huma.StatusError {
		p := problem.New(problem.Internal, "%s", message)
		if status >= 400 && status < 500 {
			p.Code = problem.Invalid
		}
		for _, err := range errs {
			if detail, ok := err.(*huma.ErrorDetail); ok { //nolint:errorlint // huma passes them unwrapped
				_, p.Location, _ = strings.Cut(detail.Location, ".")
				p.Message = detail.Message
			}
		}
		return api.ProblemOf(p)
	}
}

// New makes a route of each operation.
func New(backend *operation.Backend, version string) *Router {
	cfg := huma.DefaultConfig("Belfry", version)
	cfg.Info.Description = "Runs jars, HTTP calls and commands on calendar schedules, and can say what ran, what did not, and why. " +
		"Lists answer items and next. Errors are RFC 9457 problems with a stable code."
	cfg.Info.Contact = &huma.Contact{Name: "Belfry", URL: "https://github.com/belfry/belfry"}
	cfg.Tags = tags
	cfg.Servers = []*huma.Server{{URL: "/", Description: "This server"}}
	cfg.DocsPath, cfg.SchemasPath, cfg.CreateHooks = "", "", nil
	cfg.Components.Schemas = huma.NewMapRegistry("#/components/schemas/", schemaName)
	cfg.Components.SecuritySchemes = map[string]*huma.SecurityScheme{
		bearer: {Type: "http", Scheme: "bearer", Description: "The admin token, an API key or a login token."},
	}
	format := huma.Format{Unmarshal: json.Unmarshal, Marshal: func(w io.Writer, v any) error {
		out := json.NewEncoder(w)
		out.SetEscapeHTML(false)
		return out.Encode(v)
	}}
	cfg.Formats = map[string]huma.Format{"application/json": format, "json": format}
	r := &Router{Mux: http.NewServeMux(), backend: backend, batches: semaphore.NewWeighted(batchMemory)}
	r.API = humago.New(r.Mux, cfg)
	for i, o := range operation.All {
		if o.ID != "" {
			r.add(&operation.All[i])
		}
	}
	correctSchemas(cfg.Components.Schemas)
	docs := v5emb.New("Belfry API", "/openapi.json", "/docs/")
	r.Mux.Handle("GET /docs", docs)
	r.Mux.Handle("GET /docs/", docs)
	r.Mux.HandleFunc("/v1/", func(w http.ResponseWriter, req *http.Request) {
		WriteProblem(w, problem.New(problem.NotFound, "there is no route %s %.200s", req.Method, req.URL.Path).Try("see /docs"))
	})
	return r
}

// WriteProblem answers a request with an error, outside huma.
func WriteProblem(w http.ResponseWriter, err error) {
	p := api.ProblemVia(api.ViaREST, err)
	maps.Copy(w.Header(), p.GetHeaders())
	w.Header().Set("Content-Type", p.ContentType(""))
	w.WriteHeader(p.Status)
	_ = json.NewEncoder(w).Encode(p) // the client has gone
}
