package upkeep_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/client"
	"github.com/belfry/belfry/adapters/internal/service"
	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/domain/task"
)

func types(all []api.Event) string {
	var words []string
	for _, e := range all {
		if e.Type != "queue.saved" { // expire's filler
			words = append(words, e.Type)
		}
	}
	return strings.Join(words, " ")
}

func TestEventsAnswerTheSameOnceTheLogIsTrimmed(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Set(time.Date(2100, 3, 1, 12, 0, 0, 0, time.UTC))
	ana, auditor := s.As("ana@example.com", "operator"), s.As("eye@example.com", "auditor")
	ana.Create(`{"name": "a", "schedule": {"at": "2200-01-01T00:00:00Z"}, "action": {"command": {"shell": "echo sesame"}}}`)
	s.Advance(day)
	ana.Must(http.StatusOK, "POST", "/v1/tasks/a/pause", "", "Belfry-Reason", "holiday")
	gone := s.Create(`{"name": "gone", ` + servertest.Idle + `}`)
	s.Advance(day)
	s.Must(http.StatusNoContent, "DELETE", "/v1/tasks/gone", "")
	s.Must(http.StatusCreated, "PUT", "/v1/secrets/db", `{"value": "sesame"}`)

	for range 2 {
		for _, c := range []struct {
			who         servertest.Client
			query, want string
		}{
			{s.Client, "type=task", "task.created task.paused task.created task.deleted"},
			{s.Client, "type=task.paused", "task.paused"},
			{s.Client, "actor=Ana@example.com", "task.created task.paused"},
			{s.Client, "task=gone", "task.created task.deleted"},
			{s.Client, "task=" + gone.ID + "&since=2100-03-03", "task.deleted"},
			{s.Client, "since=2100-03-02&until=2100-03-02", "task.paused task.created"},
			{s.Client, "task=a&owner=ana@example.com&runs=true", "task.created task.paused"},
			{ana, "", "user.saved key.created task.created task.paused"},
			{ana, "task=" + gone.ID, ""},
		} {
			if got := types(events(c.who, c.query)); got != c.want {
				t.Errorf("%s: got %q, want %q", c.query, got, c.want)
			}
		}
		var paged []api.Event
		for page := (api.Page[api.Event]{}); len(paged) == 0 || page.Next != ""; paged = append(paged, page.Items...) {
			page = servertest.Call[api.Page[api.Event]](s.Client, "GET", "/v1/events?limit=2&cursor="+page.Next, "")
		}
		if got, want := types(paged), types(events(s.Client, "")); got != want {
			t.Errorf("pages give %q, want %q", got, want)
		}
		if e := events(ana, "type=task.paused")[0]; e.Actor != "ana@example.com" || e.Via != "rest" || e.Reason != "holiday" {
			t.Errorf("the pause is %+v", e)
		}
		if all := auditor.Must(http.StatusOK, "GET", "/v1/events", ""); strings.Contains(all, "sesame") ||
			strings.Contains(all, "hash") || strings.Contains(all, "sealed") {
			t.Errorf("an auditor sees %s", all)
		}
		s.Must(http.StatusNotFound, "GET", "/v1/tasks/gone?as_of=2100-03-01", "")
		ana.Must(http.StatusNotFound, "GET", "/v1/tasks/"+gone.ID+"?as_of=2100-03-02", "")
		then := servertest.Call[api.Task](s.Client, "GET", "/v1/tasks/gone?as_of=2100-03-02", "")
		after := servertest.Call[api.Task](s.Client, "GET", "/v1/tasks/gone?as_of=2100-03-04", "")
		if then.ID != gone.ID || !then.DeletedAt.IsZero() || after.DeletedAt.IsZero() {
			t.Errorf("the deleted task was %+v, and then %+v", then, after)
		}
		if got := servertest.Call[api.Task](ana, "GET", "/v1/tasks/a?as_of=2100-03-01", "").Status; got != task.Active {
			t.Errorf("before its pause the task was %s", got)
		}
		expire(s)
	}
}

func TestTheStreamOfEventsResumesAndEndsWithItsKey(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	key := servertest.Call[api.Key](s.Client, "POST", "/v1/keys", "")
	s.Create(`{"name": "first", ` + servertest.Idle + `}`)
	s.Create(`{"name": "second", ` + servertest.Idle + `}`)
	ctx, cancel := context.WithTimeout(t.Context(), servertest.Patience)
	defer cancel()
	var got []string
	err := servertest.Client{T: t, Base: s.Base, Token: key.Token}.API().FollowEvents(ctx, client.EventFilter{Runs: true},
		events(s.Client, "task=first")[0].Seq, func(e api.Event) error {
			switch got = append(got, e.Type); e.Type {
			case "task.created":
				s.Must(http.StatusOK, "POST", "/v1/tasks/second/run", "")
			case "run.finished":
				s.Must(http.StatusNoContent, "DELETE", "/v1/keys/"+key.ID, "")
			}
			return nil
		})
	if err == nil || errors.Is(err, context.DeadlineExceeded) ||
		fmt.Sprint(got) != "[task.created task.run_requested run.due run.started run.finished]" {
		t.Errorf("got %v, and then %v", got, err)
	}
}

func TestRareChangesAreFoundAmongMany(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	gone := s.Create(`{"name": "gone", ` + servertest.Idle + `}`)
	for _, step := range [][2]string{{"POST", "/pause"}, {"POST", "/resume"}, {"POST", "/pause"}, {"DELETE", ""}} {
		createMany(s.Client, 2100, servertest.Idle)
		s.Do(step[0], "/v1/tasks/gone"+step[1], "")
	}
	for range 2 {
		for _, c := range []struct{ kind, task, want string }{
			{kind: "task.paused", want: "task.paused task.paused"},
			{kind: "task.stopped"},
			{task: gone.ID, want: "task.created task.paused task.resumed task.paused task.deleted"},
		} {
			admin, err := s.Service.Authenticate(t.Context(), s.Token, "test")
			servertest.Check(t, err)
			newest, err := s.Service.Changes(t.Context(), admin, service.EventQuery{Type: c.kind, Task: c.task})
			var backward []api.Event
			for _, change := range slices.Backward(newest.Items) {
				backward = append(backward, change.Event)
			}
			if forward := events(s.Client, "type="+c.kind+"&task="+c.task); err != nil || types(forward) != c.want || types(backward) != c.want {
				t.Errorf("%+v: got %q, and from the end %q, %v", c, types(forward), types(backward), err)
			}
		}
		expire(s)
	}
}
