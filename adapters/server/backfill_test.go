package server_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/domain/task"
)

func backfill(c servertest.Client, ref, from, to, more string, headers ...string) api.Backfilled {
	c.T.Helper()
	return servertest.Call[api.Backfilled](c, "POST", "/v1/tasks/"+ref+"/backfill",
		fmt.Sprintf(`{"from": %q, "to": %q%s}`, from, to, more), headers...)
}

// awaitRest waits until a task has so many runs, all ended, and returns them.
func awaitRest(c servertest.Client, ref string, n int) (runs []api.Run) {
	c.T.Helper()
	servertest.Await(c.T, fmt.Sprint(n, " runs have ended"), func() bool {
		runs = c.Runs(ref)
		return len(runs) == n && !slices.ContainsFunc(runs, func(r api.Run) bool { return r.Status.Unfinished() })
	})
	return runs
}

func TestBackfillBillsNoDayTwice(t *testing.T) {
	t.Parallel()
	s, r := servertest.Start(t), newReceiver(t)
	s.Set(monday)
	s.Create(callTask("bill", `{"cron": "0 10 * * *"}`, r.URL+"/200", `, "retry": {"max_attempts": 1}`))
	// The 3rd and the 5th succeed, the 4th and the 6th fail.
	for day, status := range []string{"200", "500", "200", "500"} {
		s.Must(200, "PATCH", "/v1/tasks/bill", `{"action": {"http": {"url": "`+r.URL+"/"+status+`"}}}`)
		s.Set(monday.AddDate(0, 0, day).Add(time.Hour))
		awaitRest(s.Client, "bill", day+1)
	}
	failed := s.Runs("bill")[0]
	s.Must(200, "PATCH", "/v1/tasks/bill", `{"action": {"http": {"url": "`+r.URL+`/200"}}}`)

	s.Must(201, "PUT", "/v1/queues/default", `{"paused": true}`)
	first := backfill(s.Client, "bill", "2031-03-01", "2031-03-31", "", "Idempotency-Key", "first")
	if first.Runs != 4 || first.LeftOut != 2 || first.Count != 2 {
		t.Errorf("the first backfill answered %+v", first)
	}
	if answer := s.Must(200, "POST", "/v1/tasks/bill/backfill",
		`{"from": "2031-03-01", "to": "2031-03-31"}`); answer != `{"runs":0,"left_out":6}`+"\n" {
		t.Errorf("while the first waits, a second answered %s", answer)
	}
	s.Must(409, "POST", "/v1/runs/"+failed.ID+"/retry", "")
	s.Must(200, "PUT", "/v1/queues/default", `{}`)
	awaitRest(s.Client, "bill", 8)

	s.Restart()
	if second := backfill(s.Client, "bill", "2031-03-01", "2031-03-31", ""); second.Runs != 0 || second.LeftOut != 6 {
		t.Errorf("after the first, a second answered %+v", second)
	}
	if repeat := backfill(s.Client, "bill", "2031-03-01", "2031-03-31", "", "Idempotency-Key", "first"); repeat.ID != first.ID ||
		repeat.BackfillCounts != first.BackfillCounts {
		t.Errorf("the repeated key answered %+v", repeat)
	}
	s.Must(409, "POST", "/v1/runs/"+failed.ID+"/retry", "")
	billed := map[string]int{}
	for _, call := range r.seen("/200") {
		billed[call.Header.Get("Belfry-Scheduled-At")]++
	}
	if len(billed) != 6 || len(r.seen("/200")) != 6 {
		t.Errorf("the days were billed so: %v", billed)
	}
	if again := backfill(s.Client, "bill", "2031-03-03", "2031-03-04", `, "again": true`); again.Runs != 2 || again.LeftOut != 0 {
		t.Errorf("with again it answered %+v", again)
	}
	awaitRest(s.Client, "bill", 10)
	s.Sound("")
}

func TestCancellingABackfillStopsEachOfItsRanges(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Create(`{"name": "a", "schedule": {"cron": "0 0 1 1 *"}, ` + servertest.Publishes + `}`)
	backfill(s.Client, "a", "2021-01-01", "2021-01-01", "")
	awaitRest(s.Client, "a", 1)
	s.Must(201, "PUT", "/v1/queues/default", `{"paused": true}`)
	s.Must(200, "POST", "/v1/runs/"+backfill(s.Client, "a", "2019-01-01", "2023-01-01", "").ID+"/cancel", "")
	if runs := awaitRest(s.Client, "a", 3); runs[0].Status != task.Cancelled || runs[1].Status != task.Cancelled {
		t.Errorf("the runs are %+v", runs)
	}
}

func TestATimeBackfilledDuringAPauseIsNotRetriedAfterIt(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Set(monday)
	s.Create(`{"name": "a", "schedule": {"cron": "0 10 * * *"}, ` + servertest.Publishes + `}`)
	s.Must(200, "POST", "/v1/tasks/a/pause", "")
	s.Set(monday.Add(2 * time.Hour))
	backfill(s.Client, "a", "2031-03-03", "2031-03-03", "")
	awaitRest(s.Client, "a", 1)
	s.Must(200, "POST", "/v1/tasks/a/resume", "")
	runs := awaitRest(s.Client, "a", 2)
	if runs[0].Status != task.Skipped || runs[1].Status != task.Succeeded {
		t.Fatalf("the runs are %+v", runs)
	}
	s.Must(409, "POST", "/v1/runs/"+runs[0].ID+"/retry", "")
}
