// Package chronotask speaks ChronoTask's API. Its accounts are Belfry's users,
// and its jobs are the caller's own HTTP tasks, by number.
package chronotask

import (
	"net/http"
	"reflect"
	"strings"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/frontend/compat"
	"github.com/belfry/belfry/adapters/internal/service"
	"github.com/belfry/belfry/domain/problem"
)

const via = "chronotask"

type handlers struct{ svc *service.Service }

type chronoHealth struct {
	Status string `json:"status"`
}

// chronoReply is the answer to a write. Each route fills in its own fields.
type chronoReply struct {
	Message   string          `json:"message"`
	UserID    int             `json:"userId,omitzero" required:"false"`
	Token     string          `json:"token,omitempty"`
	Job       *ChronoJobBrief `json:"job,omitempty"`
	NextRunAt *int64          `json:"next_run_at,omitempty" doc:"Milliseconds since 1970."`
}

type refusal struct {
	Error string `json:"error"`
}

// Add adds the routes.
func Add(site compat.Site) {
	d, h := compat.Dialect{Site: site, Tag: "ChronoTask", Via: via, Refuse: refuse}, handlers{site.Service}
	reply, credentials := reflect.TypeFor[chronoReply](), reflect.TypeFor[chronoCredentials]()
	const person = `{"email": "user@example.com", "password": "a long password"}`
	d.Handle(compat.Route{
		Pattern: "GET /health", ID: "chronoHealth", Summary: "See that the server answers", Access: compat.Public,
		Answer: reflect.TypeFor[chronoHealth](),
	},
		func(c *compat.Call) error { return compat.Answer(c, chronoHealth{"ok"}) })
	d.Handle(compat.Route{
		Pattern: "POST /api/auth/register", ID: "chronoRegister", Summary: "Register, with --open-registration or an admin's token",
		Access: compat.Public, Body: credentials, Example: person, Status: http.StatusCreated, Answer: reply,
	}, h.register)
	d.Handle(compat.Route{
		Pattern: "POST /api/auth/login", ID: "chronoLogin", Summary: "Trade a password for a token that lasts 24 hours",
		Access: compat.Public, Body: credentials, Example: person, Answer: reply,
	}, h.login)
	d.Handle(compat.Route{
		Pattern: "POST /api/jobs", ID: "chronoCreateJob", Summary: "Schedule a job", Status: http.StatusCreated,
		Answer: reply, Body: reflect.TypeFor[chronoNewJob](),
		Example: `{"name": "Remind", "url": "http://127.0.0.1:8080/remind", "method": "POST", "schedule_type": "once", "schedule_value": 3600}`,
	}, h.create)
	d.Handle(compat.Route{Pattern: "GET /api/jobs", ID: "chronoListJobs", Summary: "List your jobs, newest first",
		Answer: reflect.TypeFor[[]chronoJob]()}, h.list)
	d.Handle(compat.Route{Pattern: "GET /api/jobs/{id}/logs", ID: "chronoJobLogs", Summary: "List a job's attempts, newest first",
		Answer: reflect.TypeFor[[]chronoLog]()}, h.onJob(h.logs))
	d.Handle(compat.Route{Pattern: "PATCH /api/jobs/{id}/pause", ID: "chronoPauseJob",
		Summary: "Pause a pending or running job", Answer: reply}, h.onJob(h.pause))
	d.Handle(compat.Route{Pattern: "PATCH /api/jobs/{id}/resume", ID: "chronoResumeJob",
		Summary: "Resume a paused job, one schedule_value from now", Answer: reply}, h.onJob(h.resume))
	d.Handle(compat.Route{Pattern: "DELETE /api/jobs/{id}", ID: "chronoDeleteJob", Summary: "Delete a job", Answer: reply}, h.onJob(h.delete))
}

func refuse(c *compat.Call, p *api.Problem) {
	switch p.Code {
	case problem.NotFound:
		p.Location, p.Detail, p.Hint = "", "Job not found or unauthorized", ""
	case problem.Conflict, problem.NameTaken:
		p.Status = http.StatusBadRequest
	case problem.Unauthenticated:
		// A bad token is 403. A wrong login stays 401, whatever header came with it.
		if service.Bearer(c.Request.Header.Get("Authorization")) != "" && strings.Contains(c.Request.Pattern, "/api/jobs") {
			p.Status = http.StatusForbidden
		}
	}
	p.Location = strings.TrimPrefix(p.Location, "action.http.")
	_ = compat.AnswerWith(c, p.Status, refusal{p.Error()})
}
