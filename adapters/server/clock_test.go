package server_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/streams/broker"
)

func problems(s *servertest.Server) string {
	s.T.Helper()
	return strings.Join(servertest.Call[api.Cluster](s.Client, "GET", "/v1/cluster", "").Problems, "; ")
}

func TestClockThatIsAheadForAMomentIsNotFollowed(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Create(`{"name": "daily", "schedule": {"every": "24h"}, ` + servertest.Publishes + `}`)
	s.AwaitRun("daily", task.Succeeded)
	before := getTask(s.Client, "daily").NextRunAt
	s.Jump(3 * 24 * time.Hour)
	if said := problems(s); !strings.Contains(said, "the clock jumped ahead by 72h") {
		t.Errorf("the status says %q", said)
	}
	s.Must(200, "POST", "/v1/tasks/daily/run", "")
	awaitRest(s.Client, "daily", 2)
	s.Jump(-3 * 24 * time.Hour)
	if next, said := getTask(s.Client, "daily").NextRunAt, problems(s); !next.Equal(before) || said != "" {
		t.Errorf("the task is next due at %s, and the status says %q", next, said)
	}
}

func TestClockThatStaysAheadExpiresNothingAndCanBeCorrected(t *testing.T) {
	t.Parallel()
	const ahead = 40 * 24 * time.Hour
	for _, restarts := range []bool{false, true} {
		s, r := servertest.New(t), newReceiver(t)
		s.Set(monday)
		s.Restart()
		s.Must(201, "POST", "/v1/tasks", callTask("once", now, r.URL+"/204", ""), "Idempotency-Key", "key")
		s.Create(callTask("bill", `{"cron": "0 10 * * *"}`, r.URL+"/200", ""))
		s.AwaitRun("once", task.Succeeded)

		s.Jump(ahead)
		if restarts {
			s.Restart()
		} else {
			problems(s) // the jump is seen
			s.Advance(6 * time.Minute)
		}
		early := s.AwaitRun("bill", task.Succeeded).ScheduledAt
		for i := range 3 { // the log is only trimmed behind two snapshots
			s.Do("PUT", "/v1/queues/filler", fmt.Sprintf(`{"concurrency": %d}`, i+1))
			must(t, s.Keeper.Tidy(t.Context()))
		}
		if s.Stream(broker.LogStream).FirstSeq != 1 || len(s.Runs("once")) != 1 {
			t.Fatal("history has expired")
		}

		s.Jump(-ahead)
		today := monday.Add(time.Hour)
		servertest.Await(t, "the task is due today again", func() bool { return getTask(s.Client, "bill").NextRunAt.Equal(today) })
		s.Must(422, "POST", "/v1/tasks", callTask("other", now, nowhere, ""), "Idempotency-Key", "key")
		s.Set(today)
		awaitRest(s.Client, "bill", 3)
		for at, want := range map[time.Time]string{today: "succeeded", today.AddDate(0, 0, 1): "scheduled", early: "succeeded"} {
			if why := servertest.Call[api.Why](s.Client, "GET", "/v1/tasks/bill/why?at="+at.Format(time.RFC3339), ""); why.Status != want {
				t.Errorf("of %s it says %s: %s", at, why.Status, why.Reason)
			}
		}
		s.Set(early.Add(time.Second))
		servertest.Await(t, "the task has passed the time that ran early", func() bool {
			return getTask(s.Client, "bill").NextRunAt.After(early)
		})
		if calls := r.seen("/200"); len(calls) != 2 {
			t.Errorf("there were %d calls", len(calls))
		}
		s.Sound("")
	}
}
