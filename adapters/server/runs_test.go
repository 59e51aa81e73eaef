package server_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/service"
	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/streams/blobs"
)

func TestRetriesKeepTheRunsID(t *testing.T) {
	t.Parallel()
	s, r := servertest.Start(t), newReceiver(t)
	created := s.Create(callTask("a", now, r.URL+"/500", `, "retry": {"max_attempts": 2, "backoff": "1h"}`))
	s.AwaitRun("a", task.Retrying)
	s.Advance(time.Hour)
	run := s.AwaitRun("a", task.Failed)
	if failed := all[api.Run](s.Client, "/v1/runs?status=failed"); len(failed) != 1 ||
		failed[0].StatusCode != 500 || failed[0].TaskName != "a" {
		t.Errorf("the failed runs are %+v", failed)
	}

	s.Must(200, "PATCH", "/v1/tasks/a", `{"action": {"http": {"url": "`+r.URL+`/200"}}}`)
	s.Must(200, "POST", "/v1/runs/"+run.ID+"/retry", "")
	again := s.AwaitRun("a", task.Succeeded)
	s.Restart()
	if again.ID != run.ID || again.Attempt != 3 || !again.ScheduledAt.Equal(run.ScheduledAt) || len(s.Runs("a")) != 1 ||
		len(all[api.Run](s.Client, "/v1/runs?")) != 1 {
		t.Errorf("after the retry: %+v", s.Runs("a"))
	}
	for i, call := range append(r.seen("/500"), r.seen("/200")...) {
		attempt := fmt.Sprint(i + 1)
		if h := call.Header; h.Get("Idempotency-Key") != run.ID || h.Get("Belfry-Attempt") != attempt || h.Get("Belfry-Task-Id") != created.ID {
			t.Errorf("call %s had %v", attempt, h)
		}
		if body := s.Must(200, "GET", "/v1/runs/"+run.ID+"/output?attempt="+attempt, ""); body != "answer "+attempt {
			t.Errorf("the output of attempt %s is %q", attempt, body)
		}
	}
	s.Must(409, "POST", "/v1/runs/"+run.ID+"/retry", "")
	s.Must(204, "DELETE", "/v1/tasks/a", "")
	if got := servertest.Call[api.Run](s.Client, "GET", "/v1/runs/"+run.ID, ""); got.Status != task.Succeeded {
		t.Errorf("after its task's deletion the run is %+v", got)
	}
}

func TestCancelEndsTheWork(t *testing.T) {
	t.Parallel()
	s, r := servertest.Start(t), newReceiver(t)
	s.Create(callTask("call", now, r.URL+"/hang", `, "timeout": "1h"`))
	s.Create(shellTask("shell", now, "sleep 600 & sleep 600", ""))
	servertest.Await(t, "the call arrives", func() bool { return r.hanging() == 1 })
	for _, name := range []string{"call", "shell"} {
		run := s.AwaitRun(name, task.Running)
		s.Must(200, "POST", "/v1/runs/"+run.ID+"/cancel", "", "Belfry-Reason", "wrong month")
		if got := s.AwaitRun(name, task.Cancelled); got.Reason != "cancelled by admin (wrong month)" || got.Attempt != 1 {
			t.Errorf("%s: %+v", name, got)
		}
		s.Must(409, "POST", "/v1/runs/"+run.ID+"/cancel", "")
	}
	servertest.Await(t, "the request is aborted", func() bool { return r.hanging() == 0 })
}

func TestHistoryIsPagedInOrder(t *testing.T) {
	t.Parallel()
	s, r := servertest.Start(t), newReceiver(t)
	s.Set(monday)
	s.Create(callTask("a", `{"cron": "0 0 * * *"}`, r.URL+"/200", ""))
	s.Must(422, "POST", "/v1/tasks/a/backfill", `{"from": "1700-01-01", "to": "2031-01-01"}`)
	if got := servertest.Call[api.Run](s.Client, "POST", "/v1/tasks/a/backfill",
		`{"from": "2030-11-01", "to": "2031-01-09"}`); got.Count != 70 {
		t.Fatalf("the backfill is %+v", got)
	}
	servertest.Await(t, "the backfill ends", func() bool {
		runs := s.Runs("a")
		return len(runs) == 70 && runs[0].Status == task.Succeeded
	})
	runs := all[api.Run](s.Client, "/v1/tasks/a/runs?limit=9")
	if across := all[api.Run](s.Client, "/v1/runs?limit=9"); len(runs) != 70 ||
		!slices.EqualFunc(runs, across, func(a, b api.Run) bool { return a.ID == b.ID }) {
		t.Fatalf("%d runs by task and %d across tasks", len(runs), len(across))
	}
	calls := r.seen("/200")
	for i, run := range runs {
		want := time.Date(2031, 1, 9-i, 0, 0, 0, 0, time.UTC)
		if got := servertest.Call[api.Run](s.Client, "GET", "/v1/runs/"+run.ID, ""); !got.ScheduledAt.Equal(want) ||
			calls[69-i].Header.Get("Belfry-Run-Id") != run.ID {
			t.Errorf("run %d is %+v", i, got)
		}
	}
}

func TestOutputKeepsItsStartAndEnd(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Create(shellTask("a", now, "echo first; yes | head -c 12000000; echo last", ""))
	run := s.AwaitRun("a", task.Succeeded)
	output := s.Must(200, "GET", "/v1/runs/"+run.ID+"/output", "")
	gap := fmt.Sprintf("\n[belfry: %d bytes of output are not kept]\n", 12_000_011-2*blobs.KeptOutput)
	if !strings.HasPrefix(output, "first\ny\n") || !strings.HasSuffix(output, "y\nlast\n") ||
		strings.Index(output, gap) != blobs.KeptOutput || len(output) != 2*blobs.KeptOutput+len(gap) {
		t.Errorf("the output has %d bytes, and its gap is at %d", len(output), strings.Index(output, "[belfry"))
	}
}

func TestFollowGoesThroughRetries(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Create(shellTask("a", later, `echo "try $BELFRY_ATTEMPT"; sleep 1; [ $BELFRY_ATTEMPT = 2 ]`,
		`, "retry": {"max_attempts": 2, "backoff": "100ms"}`))
	s.Must(201, "PUT", "/v1/queues/default", `{"paused": true}`)
	run := servertest.Call[api.Run](s.Client, "POST", "/v1/tasks/a/run", "")
	request, _ := http.NewRequest("GET", s.Base+"/v1/runs/"+run.ID+"/output?follow=true", nil)
	request.Header.Set("Authorization", "Bearer "+s.Token)
	response, err := servertest.HTTP(s.Base).Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	s.Must(200, "PUT", "/v1/queues/default", `{}`)
	if output, err := io.ReadAll(response.Body); err != nil || string(output) != "try 1\ntry 2\n" {
		t.Errorf("got %q, %v", output, err)
	}
}

func TestSlowHostDelaysNoOther(t *testing.T) {
	t.Parallel()
	const share = 478 // of 1,024 slots
	s, slow, quick := servertest.Start(t), newReceiver(t), newReceiver(t)
	one := callTask("", now, slow.URL+"/hang", `, "timeout": "1h"`)
	s.Must(200, "POST", "/v1/tasks/batch", `{"tasks": [`+one+strings.Repeat(","+one, 9_999)+`]}`)
	servertest.Await(t, "the slow host has its share", func() bool { return slow.hanging() == share })
	s.Create(callTask("a", now, quick.URL+"/200", ""))
	s.AwaitRun("a", task.Succeeded)
	if n := slow.hanging(); n != share {
		t.Errorf("%d calls hang", n)
	}
}

func TestNotifyAndMetrics(t *testing.T) {
	t.Parallel()
	s, r := servertest.Start(t, "--queues", "mail"), newReceiver(t)
	one := callTask("", now, r.URL+"/500", `, "queue": "mail", "retry": {"max_attempts": 1}, "notify": {"url": "`+
		r.URL+`/pager", "on": ["failed"]}`)
	s.Must(200, "POST", "/v1/tasks/batch", `{"tasks": [`+one+strings.Repeat(","+one, 199)+`]}`)
	var notice ledger.NoticeBody
	servertest.Await(t, "every failure is reported", func() bool {
		told := 0
		for _, call := range r.seen("/pager") {
			_ = json.Unmarshal([]byte(call.Body), &notice)
			told += notice.Counts[task.TroubleFailed]
		}
		return told == 200
	})
	if n := len(r.seen("/pager")); n > 5 || notice.Events[0].Reason.String() != "HTTP status 500" ||
		len(all[api.Task](s.Client, "/v1/tasks?limit=1000")) != 200 {
		t.Errorf("%d notices, the last %+v", n, notice)
	}
	metrics := s.Must(200, "GET", "/metrics", "")
	for _, want := range []string{
		`belfry_runs_total{status="failed"} 200`, `belfry_tasks{status="failed"} 200`, `belfry_backlog{queue="default"} `,
		"belfry_run_lateness_seconds_count", "belfry_commit_seconds_count", "belfry_projection_lag_seconds",
	} {
		if !strings.Contains(metrics, want) {
			t.Errorf("the metrics lack %s", want)
		}
	}
}

func TestBackfillCanBeExplainedPausedAndCancelled(t *testing.T) {
	t.Parallel()
	s, r := servertest.Start(t), newReceiver(t)
	s.Set(monday)
	s.Create(callTask("a", `{"cron": "@daily"}`, r.URL+"/200", ""))
	s.Advance(15 * time.Hour)
	s.AwaitRun("a", task.Succeeded)
	s.Must(200, "POST", "/v1/tasks/a/backfill", `{"from": "2031-02-01", "to": "2031-02-03"}`)
	servertest.Await(t, "why knows of the backfill", func() bool {
		return strings.Contains(s.Must(200, "GET", "/v1/tasks/a/why?at=2031-02-02", ""), "backfilled that time")
	})

	s.Must(200, "POST", "/v1/tasks/a/pause", "")
	first := servertest.Call[api.Run](s.Client, "POST", "/v1/tasks/a/backfill", `{"from": "1800-01-01", "to": "2030-01-01"}`)
	servertest.Await(t, "the backfill is under way", func() bool { return len(r.seen("/200")) > 10 })
	s.Must(200, "POST", "/v1/tasks/a/pause", "")
	servertest.Await(t, "the rest is held", func() bool { return strings.Contains(s.Runs("a")[0].Reason, "paused the task") })
	s.Must(200, "POST", "/v1/runs/"+first.ID+"/cancel", "")
	if rest := s.AwaitRun("a", task.Cancelled); rest.Count < 1000 {
		t.Errorf("the rest is %+v", rest)
	}
}

// A dialect lets a client choose a task's id, which may be that of a deleted task.
func TestReusedIDInheritsNothing(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	old := s.Create(shellTask("old", now, "echo private >file; false", ""))
	failed := s.AwaitRun("old", task.Failed)
	s.Must(204, "DELETE", "/v1/tasks/old", "")
	caller, err := s.Service.Authenticate(t.Context(), s.Token, "test")
	must(t, err)
	_, _, err = s.Service.EditTask(t.Context(), caller, old.ID, nil, func(*api.Task) (edit service.Edit, err error) {
		err = api.Decode([]byte(shellTask("new", now, "! test -e file", "")), &edit.Task)
		return edit, err
	})
	must(t, err)
	s.AwaitRun(old.ID, task.Succeeded)
	s.Must(404, "POST", "/v1/runs/"+failed.ID+"/retry", "")
	if runs := all[api.Run](s.Client, "/v1/runs?status=failed"); len(runs) != 1 || runs[0].TaskName != "" {
		t.Errorf("the old task's runs are %+v", runs)
	}
}
