package rest

import (
	"cmp"
	"net/http"
	"reflect"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	json "github.com/goccy/go-json"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/frontend/operation"
	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/task"
)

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

// describe says what huma cannot tell from the handler's types.
func (r *Router) describe(o *operation.Operation) huma.Operation {
	method, path, _ := strings.Cut(o.Route, " ")
	op := huma.Operation{
		Method: method, Path: path, OperationID: o.ID, DefaultStatus: o.Status, Security: []map[string][]string{{bearer: {}}},
		Tags: []string{o.Section}, Summary: o.Summary, Description: cmp.Or(o.About, o.Summary+"."),
	}
	refused := &huma.Response{Description: "A refusal", Content: map[string]*huma.MediaType{
		"application/problem+json": {Schema: r.API.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[api.Problem](), true, "")},
	}}
	op.Responses = map[string]*huma.Response{"4XX": refused, "5XX": refused}
	text := &huma.Schema{Type: huma.TypeString}
	param := func(in, name, about string) {
		op.Parameters = append(op.Parameters, &huma.Param{In: in, Name: name, Description: about, Schema: text})
	}
	if o.Owned {
		param("query", "owner", "For admins and auditors: the user, by address or number, whose objects are meant.")
	}
	if o.Needs == account.Public {
		op.Security = []map[string][]string{{}}
	} else if method != http.MethodGet {
		param("header", "Idempotency-Key", "Makes the request safe to repeat for 24 hours.")
		param("header", "Belfry-Reason", "Why, for the audit.")
		if o.Conditional() {
			param("header", "If-Match", "Refuses the request unless the object has this version, as its ETag gives it.")
		}
	}
	if o.Streams != "" {
		mediaType, _, _ := strings.Cut(o.Streams, ";")
		op.Responses["200"] = &huma.Response{Description: "OK", Content: map[string]*huma.MediaType{mediaType: {Schema: text}}}
	}
	return op
}

// complete adds the rest to a registered operation, and returns it. The body comes
// only now, because huma would read and validate any that it knew of.
func (r *Router) complete(o *operation.Operation) *huma.Operation {
	method, path, _ := strings.Cut(o.Route, " ")
	item := r.API.OpenAPI().Paths[path]
	slot := map[string]**huma.Operation{
		http.MethodGet: &item.Get, http.MethodPost: &item.Post, http.MethodPut: &item.Put,
		http.MethodPatch: &item.Patch, http.MethodDelete: &item.Delete,
	}[method]
	op := new(**slot) // huma goes on serving by the original
	*slot = op
	content := map[string]*huma.MediaType{}
	if o.Body != nil {
		content["application/json"] = &huma.MediaType{Schema: r.API.OpenAPI().Components.Schemas.Schema(o.Body, true, o.ID)}
	}
	if o.Example != "" {
		content["application/json"].Example = json.RawMessage(o.Example)
	}
	if o.File != "" {
		content[o.File] = &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}}
	}
	if len(content) > 0 {
		op.RequestBody = &huma.RequestBody{Required: !o.OptionalBody, Content: content}
	}
	success := op.Responses[strconv.Itoa(op.DefaultStatus)]
	if o.Answer != nil && o.Answer.Implements(reflect.TypeFor[operation.Versioned]()) {
		success.Headers["ETag"] = &huma.Header{Description: "The version, for If-Match.", Schema: &huma.Schema{Type: huma.TypeString}}
	}
	if o.Creates {
		op.Responses["201"] = &huma.Response{Description: "Created", Headers: success.Headers, Content: success.Content}
	}
	return op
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

// correctSchemas mends those whose JSON is not what their Go types suggest.
func correctSchemas(schemas huma.Registry) {
	schemas.Schema(reflect.TypeFor[api.Backfilled](), false, "").Required = []string{"runs", "left_out"}
	rule := schemas.Schema(reflect.TypeFor[schedule.DayRule](), false, "")
	for _, name := range []string{"month", "nth"} {
		rule.Properties[name] = &huma.Schema{
			Description: rule.Properties[name].Description,
			OneOf:       []*huma.Schema{{Type: huma.TypeInteger}, {Type: huma.TypeString}},
		}
	}
}
