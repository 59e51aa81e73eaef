// Package ticktock speaks Tick-Tock's API. Its files are Belfry's jars, and its
// tasks are the tasks that run a jar.
package ticktock

import (
	"cmp"
	"iter"
	"math"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/belfry/belfry/adapters/internal/frontend/compat"
	"github.com/belfry/belfry/adapters/internal/service"
	"github.com/belfry/belfry/domain/problem"
)

type handlers struct {
	svc  *service.Service
	zone *time.Location
}

// Add adds the routes.
func Add(site compat.Site) {
	d, h := compat.Dialect{Site: site, Tag: "Tick-Tock", Via: "ticktock", Refuse: refuse}, handlers{site.Service, site.Service.Zone()}
	text, body, paging := reflect.TypeFor[string](), reflect.TypeFor[tickTockBody](), []string{"offset", "limit"}
	d.Handle(compat.Route{Pattern: "GET /{$}", ID: "tickTockIndex", Summary: "See that the server answers",
		Access: compat.Public, Answer: text}, index)

	handle := func(route compat.Route, handler func(*compat.Call) error) {
		route.Access = compat.TokenOrAnonymous
		d.Handle(route, handler)
	}
	handle(compat.Route{Pattern: "POST /file", ID: "tickTockUploadFile", Summary: "Upload a jar", Answer: text, Form: &huma.Schema{
		Type: huma.TypeObject, Required: []string{"file"}, Properties: map[string]*huma.Schema{
			"file": {Type: huma.TypeString, Format: "binary"},
			"name": {Type: huma.TypeString, Description: "By default the file's own, without .jar."},
		},
	}}, h.upload)
	handle(compat.Route{Pattern: "GET /file", ID: "tickTockListFiles", Summary: "List files", Query: paging,
		Answer: reflect.TypeFor[[]tickTockFile]()}, h.listFiles)
	handle(compat.Route{Pattern: "GET /file/{id}", ID: "tickTockGetFile", Summary: "Get a file", Answer: reflect.TypeFor[tickTockFile]()},
		h.getFile)
	handle(compat.Route{Pattern: "DELETE /file/{id}", ID: "tickTockDeleteFile", Summary: "Delete a file, which its tasks keep running",
		Status: http.StatusNoContent}, h.deleteFile)

	const example = `{"fileName": "EmailSender", "taskType": "RunOnce", "startDateAndTime": "16/06/2035 15:00:00"}`
	handle(compat.Route{Pattern: "POST /task", ID: "tickTockCreateTask", Summary: "Schedule a file",
		Body: body, Example: example, Answer: text}, h.create)
	handle(compat.Route{Pattern: "GET /task", ID: "tickTockListTasks", Summary: "List tasks", Query: paging,
		Answer: reflect.TypeFor[[]tickTockTask]()}, h.listTasks)
	handle(compat.Route{Pattern: "GET /task/{id}", ID: "tickTockGetTask", Summary: "Get a task", Answer: reflect.TypeFor[tickTockTask]()},
		h.getTask)
	handle(compat.Route{Pattern: "PUT /task/{id}", ID: "tickTockPutTask", Summary: "Replace a task, or create it under this id",
		Body: body, Example: example, Answer: text}, h.put)
	handle(compat.Route{
		Pattern: "PATCH /task/{id}", ID: "tickTockPatchTask", Summary: "Change some of a task's fields", Body: body, Answer: text,
		Example: `{"toDelete": ["endDateAndTime"], "occurrences": 5}`,
	}, h.patch)
	handle(compat.Route{Pattern: "DELETE /task/{id}", ID: "tickTockDeleteTask", Summary: "Delete a task", Status: http.StatusNoContent},
		h.deleteTask)
}

func index(c *compat.Call) error {
	c.Response.Header().Set("Vary", "Accept")
	if strings.Contains(c.Request.Header.Get("Accept"), "text/html") {
		http.Redirect(c.Response, c.Request, "/ui", http.StatusFound)
		return nil
	}
	return c.Text("It works!")
}

// link is the absolute URL of a path on this server, as the client reached it.
func link(c *compat.Call, path string) string {
	if c.Request.TLS != nil {
		return "https://" + c.Request.Host + path
	}
	return "http://" + c.Request.Host + path
}

// list streams the items that offset and limit pick.
func list[T, V any](c *compat.Call, all iter.Seq[T], show func(*T) V) error {
	offset, offsetErr := count(c, "offset", 0)
	limit, limitErr := count(c, "limit", math.MaxInt)
	if err := cmp.Or(offsetErr, limitErr); err != nil {
		return err
	}
	return compat.List(c, func(yield func(V, error) bool) {
		for item := range all {
			offset--
			if offset >= 0 {
				continue
			}
			limit--
			if limit < 0 || !yield(show(&item), nil) {
				return
			}
		}
	})
}

func count(c *compat.Call, name string, otherwise int) (int, error) {
	text := c.Request.URL.Query().Get(name)
	if text == "" {
		return otherwise, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 {
		return 0, problem.Field(name, "must be a whole number, zero or more")
	}
	return n, nil
}
