package server_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/belfry/belfry/adapters/server/servertest"
)

func TestNoWriteIgnoresWhatItIsSent(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Create(`{"name": "a", ` + servertest.Idle + `}`)
	document := servertest.Call[struct {
		Paths map[string]map[string]struct{ RequestBody json.RawMessage }
	}](s.Client, "GET", "/openapi.json", "")
	before, checked := s.Node.State().ChangeSeq, 0
	for path, methods := range document.Paths {
		for method, operation := range methods {
			if method == "get" || !strings.HasPrefix(path, "/v1/") {
				continue
			}
			method, path = strings.ToUpper(method), regexp.MustCompile(`{\w+}`).ReplaceAllString(path, "a")
			answers := []string{s.Must(422, method, path+"?dry_runs=true", "")}
			if operation.RequestBody == nil {
				answers = append(answers, s.Must(422, method, path, `{"dry_runs": true}`))
				s.Must(400, method, path, "dry_runs=true")
			}
			for _, answer := range answers {
				if !strings.Contains(answer, `"location":"dry_runs"`) {
					t.Errorf("%s %s answered %s", method, path, answer)
				}
			}
			checked++
		}
	}
	if checked < 25 || s.Node.State().ChangeSeq != before {
		t.Errorf("%d routes were checked, and the changes went from %d to %d", checked, before, s.Node.State().ChangeSeq)
	}
	for _, empty := range []string{"", "{}", " \n", "null"} {
		s.Must(200, "POST", "/v1/tasks/a/run", empty)
	}
}

func TestRequestThatChangedNothingKeepsItsKey(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.As("user@example.com", "member")
	original := `{"name": "a", ` + servertest.Idle + `}`
	s.Create(original)
	s.Must(201, "PUT", "/v1/queues/q", `{"concurrency": 1}`)
	s.Must(200, "POST", "/v1/tasks/a/pause", "")
	type request struct{ method, path, body string }
	for i, c := range []struct{ idle, undo request }{
		{request{"POST", "/v1/tasks/a/pause", ""}, request{"POST", "/v1/tasks/a/resume", ""}},
		{request{"POST", "/v1/tasks/a/resume", ""}, request{"POST", "/v1/tasks/a/pause", ""}},
		{request{"PUT", "/v1/tasks/a", original}, request{"PATCH", "/v1/tasks/a", `{"description": "edited"}`}},
		{request{"PUT", "/v1/queues/q", `{"concurrency": 1}`}, request{"PUT", "/v1/queues/q", `{"concurrency": 2}`}},
		{request{"PATCH", "/v1/users/1", `{"disabled": false}`}, request{"PATCH", "/v1/users/1", `{"disabled": true}`}},
		{
			request{"POST", "/v1/tasks/batch", `{"tasks": [{"description": "edited", ` + original[1:] + `]}`},
			request{"PUT", "/v1/tasks/a", original},
		},
	} {
		send := func() { s.Must(200, c.idle.method, c.idle.path, c.idle.body, "Idempotency-Key", fmt.Sprint(i)) }
		send()
		s.Must(200, c.undo.method, c.undo.path, c.undo.body)
		if i == 0 {
			s.Restart()
		}
		before := s.Node.State().ChangeSeq
		send()
		if s.Node.State().ChangeSeq != before {
			t.Errorf("%v was carried out when it was repeated", c.idle)
		}
	}
	s.Sound("")
}
