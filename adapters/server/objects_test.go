package server_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/domain/problem"
)

type versioned struct{ Version uint32 }

func TestEveryObjectHasAVersionAndHonoursIfMatch(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.As("u@example.com", "member")
	for _, o := range []struct{ method, path, first, second string }{
		{"PUT", "/v1/queues/x", `{"rate": 1}`, `{"rate": 2, "version": 1}`},
		{"PUT", "/v1/calendars/x", `{"dates": ["2099-01-01"]}`, `{"dates": ["2099-01-02"], "version": 1}`},
		{"PUT", "/v1/secrets/x", `{"value": "a"}`, `{"value": "b"}`},
		{"PUT", "/v1/jars/x", zipOf(t, "Main-Class: A\n"), zipOf(t, "Main-Class: B\n")},
		{"PATCH", "/v1/users/u@example.com", `{}`, `{"max_tasks": 5}`},
	} {
		save := func(want uint32, body string, headers ...string) {
			t.Helper()
			if got := servertest.Call[versioned](s.Client, o.method, o.path, body, headers...).Version; got != want {
				t.Errorf("%s is at version %d, want %d", o.path, got, want)
			}
		}
		if o.method == "PUT" {
			s.Must(412, "PUT", o.path, o.first, "If-Match", "*")
		}
		save(1, o.first)
		s.Must(412, o.method, o.path, o.second, "If-Match", `"2"`)
		s.Must(412, o.method, o.path, o.second, "If-Match", "nonsense")
		for range 2 { // the repeat gets the first answer, though its If-Match has passed
			save(2, o.second, "If-Match", `"1"`, "Idempotency-Key", o.path)
		}
		if !strings.Contains(o.path, "secrets") { // a secret is never compared
			save(2, o.second, "If-Match", "*")
		}
		s.Must(412, "DELETE", o.path, "", "If-Match", `"1"`)
		servertest.Check(t, s.Log.SaveSnapshot(t.Context(), s.Node.State()))
		s.Restart()
		s.Sound("")
		s.Must(204, "DELETE", o.path, "", "If-Match", `"2"`)
		s.Must(404, "DELETE", o.path, "")
	}
	key := servertest.Call[api.Key](s.Client, "POST", "/v1/keys", "")
	s.Must(412, "DELETE", "/v1/keys/"+key.ID, "", "If-Match", `"2"`)
	s.Must(204, "DELETE", "/v1/keys/"+key.ID, "", "If-Match", key.ETag())
}

func TestTheClientRefusesToOverwriteAChange(t *testing.T) {
	t.Parallel()
	c, ctx := servertest.Start(t).API(), t.Context()
	read, err := c.PutQueue(ctx, api.Queue{Name: "q", Rate: 1})
	servertest.Check(t, err)
	_, err = c.PutQueue(ctx, api.Queue{Name: "q", Paused: true})
	servertest.Check(t, err)
	if _, err = c.PutQueue(ctx, read); !errors.Is(err, problem.VersionMismatch) {
		t.Errorf("saving a stale queue gave %v", err)
	}
	c.IfMatch = read.ETag()
	if err = c.DeleteQueue(ctx, "q"); !errors.Is(err, problem.VersionMismatch) {
		t.Errorf("deleting a stale queue gave %v", err)
	}
}

func TestALoweredAdminCannotRecallAnotherUsersKey(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.As("u@example.com", "operator")
	admin, body := s.As("a@example.com", "admin"), `{"user": "u@example.com"}`
	admin.Must(201, "POST", "/v1/keys", body, "Idempotency-Key", "k")
	s.Must(200, "PATCH", "/v1/users/a@example.com", `{"role": "auditor"}`)
	admin.Must(403, "POST", "/v1/keys", body, "Idempotency-Key", "k")
	admin.Must(201, "POST", "/v1/keys", "")
}
