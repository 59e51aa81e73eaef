// Package rest serves the service as OpenAPI REST under /v1.
package rest

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/rs/zerolog"
	"github.com/swaggest/swgui/v5emb"
	"golang.org/x/sync/semaphore"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/service"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/task"
)

// Router holds the routes. Other front ends add theirs to Mux, or to API to
// appear in the OpenAPI document.
type Router struct {
	Mux *http.ServeMux
	API huma.API

	service *service.Service
	log     zerolog.Logger
	// batches counts the bytes of the batches in hand.
	batches *semaphore.Weighted
}

// bearer names the security scheme.
const bearer = "bearer"

// tags is the document's sections, in order. The last three are filled by the compatible routes.
var tags = []*huma.Tag{
	{Name: "Tasks", Description: "What to do, and when."},
	{Name: "Runs", Description: "What ran, what did not, and why."},
	{Name: "Jars", Description: "Uploaded programs, by name and digest."},
	{Name: "Calendars", Description: "Days off, and previews of schedules."},
	{Name: "Queues", Description: "Limits across the cluster."},
	{Name: "Secrets", Description: "Values that tasks use and nobody reads."},
	{Name: "Users", Description: "Accounts, logins and API keys."},
	{Name: "Audit", Description: "Who changed what."},
	{Name: "Server", Description: "Nodes, backups and checks."},
	{Name: "Tick-Tock", Description: "For clients of Tick-Tock."},
	{Name: "ChronoTask", Description: "For clients of ChronoTask."},
	{Name: "Event service", Description: "For clients of the Task Scheduling Service."},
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

// New makes the routes.
func New(svc *service.Service, version string, log zerolog.Logger) *Router {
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
	r := &Router{Mux: http.NewServeMux(), service: svc, log: log, batches: semaphore.NewWeighted(batchMemory)}
	r.API = humago.New(r.Mux, cfg)
	r.taskRoutes()
	r.runRoutes()
	r.catalogRoutes()
	r.calendarRoutes()
	r.accountRoutes()
	r.systemRoutes()
	r.describeDayRules()
	docs := v5emb.New("Belfry API", "/openapi.json", "/docs/")
	r.Mux.Handle("GET /docs", docs)
	r.Mux.Handle("GET /docs/", docs)
	r.Mux.HandleFunc("/v1/", func(w http.ResponseWriter, req *http.Request) {
		WriteProblem(w, problem.New(problem.NotFound, "there is no route %s %.200s", req.Method, req.URL.Path).Try("see /docs"))
	})
	return r
}

// schemaName gives the public names, where Go's would clash or say too little.
func schemaName(t reflect.Type, hint string) string {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return cmp.Or(map[reflect.Type]string{
		reflect.TypeFor[schedule.Spec](): "Schedule", reflect.TypeFor[task.Spec](): "TaskSpec",
		reflect.TypeFor[api.Task](): "Task", reflect.TypeFor[api.Run](): "Run", reflect.TypeFor[task.AttemptView](): "Attempt",
		reflect.TypeFor[api.Page[api.Task]](): "PageTask", reflect.TypeFor[api.Page[api.Run]](): "PageRun",
	}[t], huma.DefaultSchemaNamer(t, hint))
}

// describeDayRules mends the two fields that take a number or a word.
func (r *Router) describeDayRules() {
	rule := r.API.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[schedule.DayRule](), false, "")
	for _, name := range []string{"month", "nth"} {
		rule.Properties[name] = &huma.Schema{
			Description: rule.Properties[name].Description,
			OneOf:       []*huma.Schema{{Type: huma.TypeInteger}, {Type: huma.TypeString}},
		}
	}
}

// WriteProblem answers a request with an error, outside huma.
func WriteProblem(w http.ResponseWriter, err error) {
	p := api.ProblemVia(api.ViaREST, err)
	maps.Copy(w.Header(), p.GetHeaders())
	w.Header().Set("Content-Type", p.ContentType(""))
	w.WriteHeader(p.Status)
	_ = json.NewEncoder(w).Encode(p) // the client has gone
}

// refusal renders an error for huma, and logs the ones that are ours.
func (r *Router) refusal(c call, err error) error {
	err = service.Refusal(err)
	p := api.ProblemVia(via(c.request), err)
	if p.Status == http.StatusInternalServerError && c.Err() == nil {
		r.log.Error().Err(err).Msg("a request failed")
	}
	return p
}

func via(r *http.Request) string {
	if strings.HasPrefix(r.UserAgent(), "belfry-cli") {
		return api.ViaCLI
	}
	return api.ViaREST
}
