package upkeep_test

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/uuid"

	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/projections/tasks"
	"github.com/belfry/belfry/streams/broker"
	"github.com/belfry/belfry/streams/eventlog"
)

func TestVerifyIsSoundWhileTasksRun(t *testing.T) {
	s := servertest.Start(t)
	if v := sound(s.Client); v.Changes != 0 {
		t.Errorf("an empty server has %+v", v)
	}
	ana := s.As("ana@example.com", "operator")
	ana.Must(http.StatusCreated, "PUT", "/v1/secrets/db", `{"value": "v"}`)
	s.Must(http.StatusCreated, "PUT", "/v1/calendars/off", `{"dates": ["2030-01-01"]}`)
	done := ana.Create(`{"schedule": {"at": "2020-01-01T00:00:00Z"}, ` + publishes + `}`)
	ana.AwaitRun(done.ID, "succeeded")
	sound(s.Client)
	s.Must(http.StatusNoContent, "DELETE", "/v1/users/ana@example.com", "")
	servertest.Call[struct{}](s.Client, "POST", "/v1/tasks", `{"name": "tick", "schedule": {"every": "1s"}, `+publishes+`}`, "Idempotency-Key", "k")
	createMany(s.Client, 50, `"schedule": {"every": "1s"}, "retry": {"max_attempts": 3}, "action": {"http": {"url": "`+s.Base+`/v1/none"}}`)
	first := sound(s.Client)
	s.AwaitRun("tick", "succeeded")
	s.Must(http.StatusOK, "POST", "/v1/tasks/tick/pause", "")
	if v := verify(s.Client, strings.ToUpper(first.HeadHash)); len(v.Problems) > 0 || v.HeadHash == first.HeadHash || v.Changes != first.Changes+1 {
		t.Errorf("after %+v came %+v", first, v)
	}
	if v := verify(s.Client, strings.Repeat("0", 64)); len(v.Problems) != 1 {
		t.Errorf("another history's hash gave %q", v.Problems)
	}
	auditor := s.As("eye@example.com", "auditor")
	auditor.Must(http.StatusForbidden, "POST", "/v1/audit/verify", "")
	auditor.Must(http.StatusForbidden, "POST", "/v1/audit/rebuild", "")
	auditor.Must(http.StatusForbidden, "GET", "/v1/backup", "")
}

func TestRebuildMendsTheBucket(t *testing.T) {
	s := servertest.Start(t)
	wrong, missing := s.Create(`{`+idle+`}`), s.Create(`{`+idle+`}`)
	sound(s.Client)
	for _, id := range []string{wrong.ID, uuid.NewString()} {
		_, err := s.Log.JS.Publish(t.Context(), tasks.TaskPrefix+id, []byte("{}"))
		check(t, err)
	}
	check(t, s.Log.Purge(t.Context(), broker.TasksStream, tasks.TaskPrefix+missing.ID, 0))
	if v := verify(s.Client, ""); len(v.Problems) != 3 {
		t.Errorf("verify found %q", v.Problems)
	}
	for range 2 {
		rebuilt, err := goClient(s.Client).Rebuild(t.Context(), func(string, uint64, uint64) {})
		if err != nil || rebuilt.Tasks != 2 || sound(s.Client).Keys != 2 {
			t.Fatalf("got %+v, %v", rebuilt, err)
		}
		check(t, s.Log.JS.DeleteStream(t.Context(), broker.TasksStream))
	}
}

func TestVerifyFindsARewrittenChange(t *testing.T) {
	for name, rehash := range map[string]bool{"with its old hash": false, "with all hashes made anew": true} {
		t.Run(name, func(t *testing.T) {
			s := servertest.Start(t)
			s.Create(`{"name": "a", ` + idle + `}`)
			s.Must(http.StatusOK, "POST", "/v1/tasks/a/pause", "", "Belfry-Reason", "a mistake")
			expire(s)
			sound(s.Client)
			var frames []*eventlog.Frame
			check(t, s.Log.ScanArchive(t.Context(), s.Node.State().Seq, func(f *eventlog.Frame) error {
				frames = append(frames, f)
				return nil
			}))
			check(t, s.Log.Purge(t.Context(), broker.AuditStream, "", 0))
			previous := ""
			for _, f := range frames {
				if f.Data = bytes.ReplaceAll(f.Data, []byte("a mistake"), []byte("a request")); rehash {
					f.Hash = f.Chain(previous)
				}
				previous = f.Hash
				_, err := s.Log.JS.PublishMsg(t.Context(), f.Msg(broker.AuditSubject))
				check(t, err)
			}
			if v := verify(s.Client, ""); !strings.Contains(fmt.Sprint(v.Problems), "hash") {
				t.Errorf("verify found %q", v.Problems)
			}
		})
	}
}
