package upkeep_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/server"
	"github.com/belfry/belfry/adapters/server/jartest"
	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/domain/protocol"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/streams/blobs"
	"github.com/belfry/belfry/streams/broker"
)

func TestRunsExpireButOutcomesAndChangesStay(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Create(`{"name": "yearly", ` + servertest.Idle + `}`)
	s.Create(`{"name": "doomed", ` + servertest.Idle + `}`)
	once := s.Create(`{"schedule": {"at": "2020-01-01T00:00:00Z"}, ` + servertest.Publishes + `}`)
	var last api.Run
	for range 25 {
		last = servertest.Call[api.Run](s.Client, "POST", "/v1/tasks/yearly/run", "")
	}
	s.Must(http.StatusOK, "POST", "/v1/tasks/doomed/run", "")
	s.AwaitRun("doomed", task.Succeeded)
	s.AwaitRun(once.ID, task.Succeeded)
	servertest.Await(t, "all have run", func() bool { return s.Runs("yearly")[0].Status == task.Succeeded })

	expire(s)
	s.Restart()
	if runs := s.Runs("yearly"); len(runs) != broker.KeptOutcomes || runs[0].ID != last.ID {
		t.Errorf("%d outcomes were kept", len(runs))
	}
	s.Must(http.StatusNotFound, "GET", "/v1/tasks/"+once.ID, "")
	if got := types(events(s.Client, "task="+once.ID)); got != "task.created task.expired" {
		t.Errorf("the one-shot's changes are %q", got)
	}
	s.Must(http.StatusNoContent, "DELETE", "/v1/tasks/doomed", "")
	expire(s)
	if n := s.Stream(broker.KeptStream).Msgs; n != broker.KeptOutcomes+1 { // and the key's fingerprint
		t.Errorf("the kept stream has %d messages", n)
	}
	if v := s.Sound(""); v.ReplayedAfter == 0 || !v.Since.IsZero() || v.Keys != 1 {
		t.Errorf("verify gave %+v", v)
	}
}

func TestAuditRetention(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "--audit-retention", "40d")
	s.Create(`{"name": "a", ` + servertest.Idle + `}`)
	expire(s)
	s.Must(http.StatusOK, "POST", "/v1/tasks/a/pause", "")
	expire(s)
	s.Advance(time.Hour)
	servertest.Check(t, s.Keeper.Tidy(t.Context()))
	if got := types(events(s.Client, "task=a")) + ", " + types(events(s.Client, "")); got != "task.paused, task.paused" {
		t.Errorf("the changes are %q", got)
	}
	if s.Sound("").Since.IsZero() {
		t.Error("verify does not say that changes have expired")
	}
	s.Config.AuditRetention = 0
	s.Restart()
	if v := s.Verify(""); !strings.Contains(fmt.Sprint(v.Problems), "are gone") {
		t.Errorf("with no retention set, verify found %q", v.Problems)
	}
}

func TestTheLargestOutputGoesFirst(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "--run-retention-size", "2MiB")
	store := blobs.Store{Broker: s.Log.Broker}
	small, large := protocol.Ticket{Run: uuid.New(), Attempt: 1}, protocol.Ticket{Run: uuid.New(), Attempt: 1}
	kept := func(ticket protocol.Ticket) string {
		var text strings.Builder
		servertest.Check(t, store.ReadOutput(ticket).CopyTo(t.Context(), &text, 0))
		return text.String()
	}
	write := func(ticket protocol.Ticket, size int) {
		out := store.NewOutput(ticket, func() bool { return true })
		fmt.Fprint(out, strings.Repeat("x", size))
		_, err := out.Close()
		servertest.Check(t, err)
	}
	write(small, 10_000)
	write(large, 4<<20)
	servertest.Check(t, s.Keeper.Tidy(t.Context()))
	if size := s.Stream(broker.OutputStream).Bytes; size > 2<<20 || len(kept(small)) != 10_000 || len(kept(large)) < 256<<10 {
		t.Errorf("%d bytes are kept: %d of the small output, %d of the large", size, len(kept(small)), len(kept(large)))
	}
}

func TestOutputAgesByTheClockThatStampedIt(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Advance(365 * day)
	_, err := s.Log.JS.Publish(t.Context(), broker.OutputPrefix+"run.1.0", []byte("a chunk"))
	servertest.Check(t, errors.Join(err, s.Keeper.Tidy(t.Context())))
	if s.Stream(broker.OutputStream).Msgs != 1 {
		t.Fatal("new output was dropped")
	}
	s.Config.RunRetention = server.Age(time.Second)
	s.Restart()
	servertest.Await(t, "the output has expired", func() bool { return s.Stream(broker.OutputStream).Msgs == 0 })
}

func TestTheLogKeepsToItsSize(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "--run-retention-size", "1MiB")
	servertest.Await(t, "the log is trimmed to its size", func() bool {
		createMany(s.Client, 500, servertest.Idle)
		servertest.Check(t, s.Keeper.Tidy(t.Context()))
		return s.Node.State().Bytes > 3<<20 && s.Stream(broker.LogStream).Bytes < 3<<19
	})
	s.Sound("")
}

func TestUnusedJarVersionsAndLooseChunksGo(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	for i := range 2 {
		jar := jartest.Build(t, "Main", fmt.Sprintf("public class Main { public static void main(String[] a) { System.exit(%d); } }", i))
		servertest.Call[api.Jar](s.Client, "PUT", "/v1/jars/j", string(jar))
	}
	for _, bucket := range []string{broker.JarsBucket, broker.SnapshotBucket} {
		_, err := s.Log.JS.Publish(t.Context(), "$O."+bucket+".C.loose", []byte("of a writer that died"))
		servertest.Check(t, err)
	}
	expire(s)
	if versions := servertest.Call[api.Jar](s.Client, "GET", "/v1/jars/j", "").Versions; len(versions) != 1 {
		t.Errorf("%d versions are kept", len(versions))
	}
	// An object has one subject for its chunks and one for its description.
	if jars, snapshots := s.Stream(broker.JarsStream).NumSubjects, s.Stream(broker.SnapshotStream).NumSubjects; jars != 2 || snapshots != 4 {
		t.Errorf("jars take %d subjects, and snapshots %d", jars, snapshots)
	}
}
