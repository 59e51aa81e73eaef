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
	t.Parallel()
	s := servertest.Start(t)
	if v := s.Sound(""); v.Changes != 0 {
		t.Errorf("an empty server has %+v", v)
	}
	ana := s.As("ana@example.com", "operator")
	ana.Must(http.StatusCreated, "PUT", "/v1/secrets/db", `{"value": "v"}`)
	s.Must(http.StatusCreated, "PUT", "/v1/calendars/off", `{"dates": ["2030-01-01"]}`)
	done := ana.Create(`{"schedule": {"at": "2020-01-01T00:00:00Z"}, ` + servertest.Publishes + `}`)
	ana.AwaitRun(done.ID, "succeeded")
	s.Sound("")
	s.Must(http.StatusNoContent, "DELETE", "/v1/users/ana@example.com", "")
	servertest.Call[struct{}](s.Client, "POST", "/v1/tasks", `{"name": "tick", "schedule": {"every": "1s"}, `+servertest.Publishes+`}`,
		"Idempotency-Key", "k")
	createMany(s.Client, 50, `"schedule": {"every": "1s"}, "retry": {"max_attempts": 3}, "action": {"http": {"url": "`+s.Base+`/v1/none"}}`)
	first := s.Sound("")
	s.AwaitRun("tick", "succeeded")
	s.Must(http.StatusOK, "POST", "/v1/tasks/tick/pause", "")
	if v := s.Verify(strings.ToUpper(first.HeadHash)); len(v.Problems) > 0 || v.HeadHash == first.HeadHash || v.Changes != first.Changes+1 {
		t.Errorf("after %+v came %+v", first, v)
	}
	if v := s.Verify(strings.Repeat("0", 64)); len(v.Problems) != 1 {
		t.Errorf("another history's hash gave %q", v.Problems)
	}
	auditor := s.As("eye@example.com", "auditor")
	auditor.Must(http.StatusForbidden, "POST", "/v1/audit/verify", "")
	auditor.Must(http.StatusForbidden, "POST", "/v1/audit/rebuild", "")
	auditor.Must(http.StatusForbidden, "GET", "/v1/backup", "")
}

func TestRebuildMendsTheBucket(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	wrong, missing := s.Create(`{`+servertest.Idle+`}`), s.Create(`{`+servertest.Idle+`}`)
	s.Sound("")
	for _, id := range []string{wrong.ID, uuid.NewString()} {
		_, err := s.Log.JS.Publish(t.Context(), tasks.TaskPrefix+id, []byte("{}"))
		servertest.Check(t, err)
	}
	servertest.Check(t, s.Log.Purge(t.Context(), broker.TasksStream, tasks.TaskPrefix+missing.ID, 0))
	if v := s.Verify(""); len(v.Problems) != 3 {
		t.Errorf("verify found %q", v.Problems)
	}
	for range 2 {
		rebuilt, err := s.API().Rebuild(t.Context(), func(string, uint64, uint64) {})
		if err != nil || rebuilt.Tasks != 2 || s.Sound("").Keys != 2 {
			t.Fatalf("got %+v, %v", rebuilt, err)
		}
		servertest.Check(t, s.Log.JS.DeleteStream(t.Context(), broker.TasksStream))
	}
}

func TestRebuildRefillsTheAuditStreamFromTheLog(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Create(`{` + servertest.Idle + `}`)
	s.Sound("")
	servertest.Check(t, s.Log.JS.DeleteStream(t.Context(), broker.AuditStream))
	_, err := s.API().Rebuild(t.Context(), func(string, uint64, uint64) {})
	archived, _, lookErr := s.Log.Archived(t.Context())
	if want := s.Node.State().ChangeSeq; err != nil || lookErr != nil || archived != want {
		t.Errorf("the audit stream reaches %d of %d: %v, %v", archived, want, err, lookErr)
	}
}

func TestVerifyFindsARewrittenChange(t *testing.T) {
	t.Parallel()
	for name, rehash := range map[string]bool{"with its old hash": false, "with all hashes made anew": true} {
		t.Run(name, func(t *testing.T) {
			s := servertest.Start(t)
			s.Create(`{"name": "a", ` + servertest.Idle + `}`)
			s.Must(http.StatusOK, "POST", "/v1/tasks/a/pause", "", "Belfry-Reason", "a mistake")
			expire(s)
			s.Sound("")
			var frames []*eventlog.Frame
			servertest.Check(t, s.Log.ScanArchive(t.Context(), s.Node.State().Seq, func(f *eventlog.Frame) error {
				frames = append(frames, f)
				return nil
			}))
			servertest.Check(t, s.Log.Purge(t.Context(), broker.AuditStream, "", 0))
			previous := ""
			for _, f := range frames {
				f.Data = bytes.ReplaceAll(f.Data, []byte("a mistake"), []byte("a request"))
				if rehash {
					f.Hash = f.Chain(previous)
				}
				previous = f.Hash
				_, err := s.Log.JS.PublishMsg(t.Context(), f.Msg(broker.AuditSubject))
				servertest.Check(t, err)
			}
			if v := s.Verify(""); !strings.Contains(fmt.Sprint(v.Problems), "hash") {
				t.Errorf("verify found %q", v.Problems)
			}
		})
	}
}
