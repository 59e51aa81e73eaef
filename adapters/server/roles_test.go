package server_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/frontend/operation"
	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/task"
)

// The test's objects belong to an operator. An answer is a letter for each caller: no token, a member, another
// operator, an auditor, the owner, an admin. u is 401, f 403, n 404, and y anything that shows the caller was let in.
var callerRoles = []account.Role{"", account.Member, account.Operator, account.Auditor, account.Operator, account.Admin}

const ownerIndex = 4

// ownRules holds the operations whose answers do not follow from their declaration alone.
var ownRules = map[string]string{
	"saveTasks":  "uyyfyy", // each item is refused by itself
	"getOutput":  "unnfyy", // output can hold anything, so it is kept from auditors
	"createUser": "fffffy", // registration is closed
	"getUser":    "unnyyy",
	"patchUser":  "unnffy", // users change only their password
}

func wantedAnswers(o operation.Operation) (want string) {
	for i, role := range callerRoles {
		stranger := o.Owned && i != ownerIndex
		switch {
		case o.Needs == account.Public:
			want += "y"
		case role == "":
			want += "u"
		case !role.Has(o.Needs), stranger && role == account.Auditor && !strings.HasPrefix(o.Route, "GET "):
			want += "f"
		case stranger && !role.Has(account.Watch):
			want += "n"
		default:
			want += "y"
		}
	}
	return cmp.Or(ownRules[o.ID], want)
}

// The compatible routes have their own such test.
func TestEveryOperationAgainstEveryRole(t *testing.T) {
	t.Parallel()
	s, r := servertest.Start(t), newReceiver(t)
	callers := []servertest.Client{{T: t, Base: s.Base}}
	for i, role := range callerRoles[1:] {
		callers = append(callers, s.As(fmt.Sprintf("user%d@example.com", i+1), string(role)))
	}
	owner, ownerEmail := callers[ownerIndex], fmt.Sprintf("user%d@example.com", ownerIndex)
	jar, anchor := zipOf(t, "Main-Class: Main\n"), owner.Create(callTask("", `{"every": "1d"}`, r.URL+"/200", ""))
	run := owner.AwaitRun(anchor.ID, task.Succeeded)
	bodies := map[string]string{
		"tasks": callTask("", later, nowhere, ""), "batch": `{"tasks": []}`, "backfill": `{"from": "2020-01-01", "to": "2020-01-02"}`,
		"preview": `{"schedule": ` + later + `}`, "jars": jar, "secrets": `{"value": "v"}`, "calendars": `{"dates": []}`,
		"release": `{"missed": "run"}`, "users": `{"email": "new@example.com", "password": "password"}`,
		"login": `{"email": "` + ownerEmail + `", "password": "password"}`,
	}
	metrics := operation.Operation{ID: "metrics", Route: "GET /metrics", Needs: account.Watch}
	for _, o := range append(slices.Clone(operation.All), metrics) {
		if o.ID == "" {
			continue
		}
		got := ""
		for _, caller := range callers {
			method, path, _ := strings.Cut(o.Route, " ")
			words := strings.Split(strings.TrimPrefix(path, "/v1/"), "/")
			body, id := cmp.Or(bodies[words[len(words)-1]], bodies[words[0]], "{}"), run.ID
			switch words[0] {
			case "tasks":
				id = owner.Create(bodies["tasks"]).ID
			case "keys":
				id = servertest.Call[api.Key](owner, "POST", "/v1/keys", "").ID
			case "jars", "secrets":
				owner.Do("PUT", "/v1/"+words[0]+"/x", body)
			case "calendars", "queues":
				s.Do("PUT", "/v1/"+words[0]+"/x", body)
			}
			path = strings.NewReplacer("{task}", id, "{id}", id, "{name}", "x", "{user}", ownerEmail).Replace(path) + "?owner=" + ownerEmail
			if method == "GET" {
				path += "&until=2020-01-01"
			}
			if method == "PATCH" || o.Body == nil && !o.Upload {
				body = "{}"
			}
			got += cmp.Or(map[int]string{401: "u", 403: "f", 404: "n", 500: "!"}[caller.Do(method, path, body).Status], "y")
		}
		if want := wantedAnswers(o); got != want {
			t.Errorf("%s: got %s, want %s", o.Route, got, want)
		}
	}
	for _, list := range []string{"tasks", "runs", "jars", "secrets", "keys", "events?runs=true"} {
		if body := callers[2].Must(200, "GET", "/v1/"+list, ""); strings.Contains(body, ownerEmail) || strings.Contains(body, anchor.ID) {
			t.Errorf("another user's %s show: %.500s", list, body)
		}
	}
}

// A body that is announced and never sent shows that the refusal does not wait for it.
func TestPermissionIsCheckedBeforeTheBodyIsRead(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	auditor := s.As("a@example.com", "auditor")
	for _, o := range operation.All {
		if o.ID == "" || account.Auditor.Has(o.Needs) || strings.HasPrefix(o.Route, "GET ") {
			continue
		}
		route := strings.NewReplacer("{", "", "}", "").Replace(o.Route)
		if status := announce(t, auditor, route, 1<<20); status != 403 {
			t.Errorf("%s answered %d", o.Route, status)
		}
	}
}
