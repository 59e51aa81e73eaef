package server_test

import (
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/domain/reason"
	"github.com/belfry/belfry/domain/task"
)

// TestWhy provokes each answer, and asks again after a restart.
func TestWhy(t *testing.T) {
	t.Parallel()
	s, r := servertest.Start(t, "--queues", "default,held"), newReceiver(t)
	at := func(hour int) { s.Set(monday.Add(time.Duration(hour-9) * time.Hour)) }
	const hourly = `{"cron": "@hourly"}`
	s.Set(monday.Add(30 * time.Minute))
	s.Must(201, "PUT", "/v1/calendars/days", `{"dates": ["2031-03-03", "2031-12-25"]}`)
	s.Must(201, "PUT", "/v1/queues/held", `{"paused": true}`)
	for _, body := range []string{
		callTask("ran", hourly, r.URL+"/200", ""),
		callTask("failed", hourly, r.URL+"/503", `, "retry": {"max_attempts": 1}`),
		callTask("slow", `{"at": "2031-03-03 10:00"}`, r.URL+"/hang", `, "timeout": "50ms", "retry": {"max_attempts": 1}`),
		callTask("retrying", `{"at": "2031-03-03 10:00"}`, r.URL+"/500", `, "retry": {"backoff": "48h"}`),
		callTask("rule", `{"cron": "@hourly", "except": [{"weekday": "monday"}]}`, r.URL+"/200", ""),
		callTask("holiday", `{"cron": "@hourly", "calendar": "days"}`, r.URL+"/200", ""),
		callTask("paused", hourly, r.URL+"/200", ""),
		callTask("resumed", hourly, r.URL+"/200", ""),
		callTask("long", hourly, r.URL+"/hang", `, "timeout": "9h", "on_lost": "fail"`),
		callTask("orphan", hourly, r.URL+"/200", `, "queue": "elsewhere"`),
		callTask("held", hourly, r.URL+"/200", `, "queue": "held"`),
		callTask("stopped", hourly, r.URL+"/503", `, "retry": {"max_attempts": 1}, "on_failure": "stop"`),
		callTask("few", `{"cron": "@daily", "count": 2}`, r.URL+"/200", ""),
		callTask("twice", `{"cron": "@hourly", "count": 2}`, r.URL+"/200", ""),
	} {
		s.Create(body)
	}
	ana := s.As("ana@example.com", "admin")
	ana.Must(200, "POST", "/v1/tasks/paused/pause?owner=admin", "", "Belfry-Reason", "stocktaking")
	s.Must(200, "POST", "/v1/tasks/resumed/pause", "")
	for _, hour := range []int{10, 11} {
		at(hour)
		for _, name := range []string{"ran", "failed", "twice"} {
			servertest.Await(t, name+" has run", func() bool {
				runs := s.Runs(name)
				return len(runs) == hour-9 && !runs[0].Status.Unfinished()
			})
		}
		servertest.Await(t, "the task is stopped", func() bool { return getTask(s.Client, "stopped").Status == task.Broken })
		s.AwaitRun("slow", task.TimedOut)
		s.AwaitRun("retrying", task.Retrying)
		s.AwaitRun("long", task.Running)
	}
	s.AwaitRun("long", task.Skipped)
	s.Must(200, "POST", "/v1/tasks/resumed/resume", "")
	s.Must(200, "POST", "/v1/tasks/resumed/backfill", `{"from": "2031-03-03 11:00", "to": "2031-03-03 11:00"}`)
	s.AwaitRun("resumed", task.Succeeded)
	s.Stop()
	at(14)
	s.Restart()
	servertest.Await(t, "ran has caught up", func() bool { return s.Runs("ran")[0].Status == task.Succeeded && len(s.Runs("ran")) == 4 })
	servertest.Await(t, "failed has caught up", func() bool { return s.Runs("failed")[0].Status == task.Failed && len(s.Runs("failed")) == 4 })

	cases := []struct{ task, at, status, sentence string }{
		{"ran", "10:00", "succeeded", `^The run due at 2031-03-03T10:00:00Z started at \S+ and succeeded after \S+\.$`},
		{"ran", "10:30", "not_due", `^It was not due at \S+10:30:00Z; the schedule's next time after that is \S+11:00:00Z\.$`},
		{"ran", "08:00", "not_due", `the task was only created at \S+09:30`},
		{
			"ran", "13:00", "missed",
			`^The run due at \S+13:00:00Z was missed: the server was down from \S+11:0\S+ to \S+14:0\S+, and catch_up runs only the latest time\.$`,
		},
		{"ran", "12:30", "not_due", `^It was not due`},
		{"ran", "14:00", "succeeded", `late because the server was down from`},
		{"ran", "23:00", "scheduled", `has not come yet`},
		{"failed", "11:00", "failed", `and failed: HTTP status 503\.$`},
		{"slow", "10:00", "timed_out", `timed out: .*50ms`},
		{"retrying", "10:00", "retrying", `attempt 1: HTTP status 500.*its next attempt is at 2031-03-05T(0|10:0)`},
		{"rule", "10:00", "excluded", `except\[0\]`},
		{"holiday", "10:00", "excluded", `day off in the calendar days`},
		{"paused", "12:00", "skipped", `was skipped: ana@example.com paused the task at \S+ \(stocktaking\)\.$`},
		{"resumed", "10:00", "skipped", `was skipped: admin paused the task at \S+\.$`},
		{"resumed", "11:00", "skipped", `admin backfilled that time at \S+, and that run's status is succeeded\.$`},
		{"long", "10:00", "lost", `was lost: its executor was stopped`},
		{"long", "11:00", "skipped", `the previous run, due at \S+10:00:00Z, was still going`},
		{"orphan", "10:00", "queued", `is waiting: no executor serves the queue elsewhere\.$`},
		{"held", "10:00", "queued", `is waiting: admin paused the queue held\.$`},
		{"stopped", "11:00", "not_due", `belfry stopped the task at`},
		{"twice", "12:00", "not_due", `count of 2 runs was used up`},
	}
	ask := func(name, at string) api.Why {
		return servertest.Call[api.Why](s.Client, "GET", "/v1/tasks/"+name+"/why?at="+url.QueryEscape("2031-03-03 "+at), "")
	}
	var before []api.Why
	for _, c := range cases {
		got := ask(c.task, c.at)
		before = append(before, got)
		if got.Status != c.status || !regexp.MustCompile(c.sentence).MatchString(got.Reason) {
			t.Errorf("%s at %s: got %s: %s", c.task, c.at, got.Status, got.Reason)
		}
	}
	for question, want := range map[[2]string]reason.Code{
		{"ran", "13:00"}: reason.CatchUpLatest, {"ran", "14:00"}: reason.ServerDown, {"failed", "11:00"}: "", {"failed", "14:00"}: "",
		{"slow", "10:00"}: reason.Timeout, {"retrying", "10:00"}: reason.Backoff, {"paused", "12:00"}: reason.TaskPaused,
		{"long", "10:00"}: reason.ExecutorStopped, {"long", "11:00"}: reason.OverlapRunning, {"held", "10:00"}: reason.QueuePaused,
	} {
		if got := ask(question[0], question[1]); got.ReasonCode != want {
			t.Errorf("%s: got the code %q with %s", question, got.ReasonCode, got.Reason)
		}
	}
	if got := s.Must(200, "GET", "/v1/tasks/few/why?at=2031-03-06", ""); !strings.Contains(got, "count of 2 runs ends before then") {
		t.Errorf("past the count: %s", got)
	}
	s.Restart()
	for i, c := range cases {
		if got := ask(c.task, c.at); got.Status != before[i].Status || got.Reason != before[i].Reason ||
			len(got.Events) != len(before[i].Events) {
			t.Errorf("%s at %s, after a restart: got %s, want %s", c.task, c.at, got.Reason, before[i].Reason)
		}
	}
}

func TestWhyNamesTheLimit(t *testing.T) {
	t.Parallel()
	s, r := servertest.Start(t, "--max-processes", "1"), newReceiver(t)
	s.Must(201, "PUT", "/v1/queues/narrow", `{"concurrency": 1}`)
	s.Create(callTask("hog", now, r.URL+"/hang", `, "queue": "narrow", "timeout": "1h"`))
	s.Create(shellTask("sleeper", now, "sleep 600", ""))
	s.AwaitRun("hog", task.Running)
	s.AwaitRun("sleeper", task.Running)
	s.Create(callTask("call", now, r.URL+"/hang", `, "queue": "narrow", "timeout": "1h"`))
	s.Create(shellTask("shell", now, "sleep 600", ""))
	for range 2 {
		// After the restart either task of a pair may hold the slot.
		for _, c := range [][3]string{
			{"hog", "call", "is waiting.*: the queue narrow is at its concurrency limit of 1"}, {"sleeper", "shell", "is waiting.*--max-processes"},
		} {
			servertest.Await(t, "why says "+c[2], func() bool {
				return regexp.MustCompile(c[2]).MatchString(s.Must(200, "GET", "/v1/tasks/"+c[0]+"/why", "") +
					s.Must(200, "GET", "/v1/tasks/"+c[1]+"/why", ""))
			})
		}
		s.Restart()
	}
}
