// Package createevent speaks the Task Scheduling Service's one route. An event
// is a one-shot HTTP task that is named after its type and id.
package createevent

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"time"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/frontend/compat"
	"github.com/belfry/belfry/adapters/internal/service"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/task"
)

type newEvent struct {
	ScheduledDate string `json:"scheduledDate" doc:"ISO 8601. With no offset it is in the server's zone; a bare date is midnight UTC."`
	Type          string `json:"type" doc:"Picks the receiver. No underscores."`
	ID            string `json:"id" doc:"With the type, it names the event. No underscores."`
	compat.Lenient
}

// delivery is what the receiver gets.
type delivery struct {
	Name string `json:"name"`
	ID   string `json:"id"`
}

type refusal struct {
	StatusCode int      `json:"statusCode"`
	Message    []string `json:"message"`
	Error      string   `json:"error"`
}

type events struct {
	svc    *service.Service
	routes Routes
}

// Add adds the route. It refuses Routes that cannot be called.
func Add(site compat.Site, routes Routes) error {
	if err := routes.check(); err != nil {
		return err
	}
	d := compat.Dialect{Site: site, Tag: "Event service", Via: "createevent", Refuse: func(c *compat.Call, p *api.Problem) {
		_ = refuse(c, p.Status, p.Error())
	}}
	d.Handle(compat.Route{
		Pattern: "POST /scheduler/create-event", ID: "createEvent",
		Summary: "Schedule an event (1), or move the pending one with its type and id (0)",
		Access:  compat.TokenOrAnonymous, Status: http.StatusCreated, Answer: reflect.TypeFor[int](),
		Body: reflect.TypeFor[newEvent](), Example: `{"scheduledDate": "2035-02-07T06:43:48Z", "type": "eventA", "id": "123456"}`,
	}, events{site.Service, routes}.create)
	return nil
}

func refuse(c *compat.Call, status int, messages ...string) error {
	return compat.AnswerWith(c, status, refusal{status, messages, http.StatusText(status)})
}

func (e events) create(c *compat.Call) error {
	given, err := compat.Decode[newEvent](c)
	if err != nil {
		return err
	}
	at, faults := given.check(e.svc.Zone())
	if faults != nil {
		return refuse(c, http.StatusBadRequest, faults...)
	}
	address, err := e.routes.of(given.Type)
	if err != nil {
		return err
	}
	body, _ := json.Marshal(delivery{given.Type, given.ID}) // two strings
	name := given.taskName()
	moved, err := e.svc.Rearm(c, c.Caller, name, func(current *task.Spec, pending bool) task.Spec {
		spec, due := task.Spec{Name: name, Retry: &task.Retry{OnlyUnanswered: true}}, at
		if current != nil {
			spec = *current // what was added through /v1 stays
			if now := e.svc.Now(); !pending && due.Before(now) {
				due = now // the instant that has fired already would not rearm the task
			}
		}
		call := cmp.Or(spec.Action.HTTP, &task.HTTPAction{FollowRedirects: true})
		call.URL, call.Body, call.JSON = address, "", compat.Literal(body)
		spec.Action, spec.Schedule = task.Action{HTTP: call}, schedule.Spec{At: due.UTC().Format(time.RFC3339Nano)}
		return spec
	})
	switch {
	case err != nil:
		return err
	case moved:
		return compat.Answer(c, 0)
	}
	return compat.Answer(c, 1)
}

func (e *newEvent) check(zone *time.Location) (at time.Time, faults []string) {
	at, precision, err := schedule.ParseTime(e.ScheduledDate, zone)
	if precision == 24*time.Hour {
		at, _, err = schedule.ParseTime(e.ScheduledDate, time.UTC) // as JavaScript reads a bare date
	}
	if err != nil {
		faults = append(faults, problem.From(err).At("scheduledDate").Error())
	}
	for _, field := range [...]struct{ name, value string }{{"type", e.Type}, {"id", e.ID}} {
		if field.value == "" || strings.Contains(field.value, "_") {
			faults = append(faults, field.name+": must be text that is not empty and has no underscore")
		}
	}
	return at, faults
}

// taskName is the original's key, or its hash where a name cannot hold it. A
// hash has no underscore, so the two forms never meet.
func (e *newEvent) taskName() string {
	name := "event:" + e.Type + "_" + e.ID
	if task.CheckName("name", name) != nil {
		return fmt.Sprintf("event:%x", sha256.Sum256([]byte(name)))
	}
	return name
}
