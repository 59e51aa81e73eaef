package server_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/service"
	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/domain/task"
)

// reads counts the messages that the server takes from NATS for a request: two for each frame.
func reads(s *servertest.Server, request func()) uint64 {
	fewest := uint64(math.MaxUint64)
	for range 3 { // the upkeep reads too, now and then
		before := s.Log.Conn.Stats().InMsgs
		request()
		fewest = min(fewest, s.Log.Conn.Stats().InMsgs-before)
	}
	return fewest
}

func TestLongTrailIsNotReadWhole(t *testing.T) {
	t.Parallel()
	const manualRuns = 600
	s := servertest.Start(t)
	s.Create(`{"name": "a", "description": "first", "schedule": {"every": "24h"}, ` + servertest.Publishes + `}`)
	due := s.AwaitRun("a", task.Succeeded).ScheduledAt
	var manual []api.Run
	for i := range manualRuns {
		manual = append(manual, servertest.Call[api.Run](s.Client, "POST", "/v1/tasks/a/run", "", "Idempotency-Key", fmt.Sprint(i)))
	}
	awaitRest(s.Client, "a", manualRuns+1)
	s.Must(200, "PATCH", "/v1/tasks/a", `{"description": "second"}`)

	middle := manual[manualRuns/2]
	at := func(t time.Time) string { return t.Format("2006-01-02T15:04:05.000000Z") }
	for path, want := range map[string]string{
		"/v1/tasks/a/why":                                           "The manual run at",
		"/v1/tasks/a/why?at=" + at(due):                             "The run due at",
		"/v1/tasks/a/why?at=" + at(middle.ScheduledAt):              middle.ID,
		"/v1/tasks/a/why?at=" + at(due.Add(time.Microsecond)):       "It was not due",
		"/v1/tasks/a?as_of=" + at(middle.ScheduledAt):               `"description":"first"`,
		"/v1/events?task=a&limit=2":                                 "task.created",
		"/v1/events?task=a&limit=2&since=" + at(middle.ScheduledAt): middle.ID,
	} {
		var answer string
		if n := reads(s, func() { answer = s.Must(200, "GET", path, "") }); n > manualRuns || !strings.Contains(answer, want) {
			t.Errorf("%s took %d messages, and answered %.300s", path, n, answer)
		}
	}
	var repeated api.Run
	n := reads(s, func() {
		repeated = servertest.Call[api.Run](s.Client, "POST", "/v1/tasks/a/run", "", "Idempotency-Key", fmt.Sprint(manualRuns-1))
	})
	if n > 20 || repeated.ID != manual[manualRuns-1].ID {
		t.Errorf("a repeated key took %d messages, and answered %+v", n, repeated)
	}

	caller, err := s.Service.Authenticate(t.Context(), s.Token, "test")
	must(t, err)
	changes, err := s.Service.Changes(t.Context(), caller, service.EventQuery{Task: "a", Paging: service.Paging{Limit: 1}})
	must(t, err)
	if !slices.ContainsFunc(changes.Items[0].Fields, func(d api.Difference) bool { return string(d.From) == `"first"` }) {
		t.Errorf("the edit is shown as %+v", changes.Items[0])
	}
	events := all[api.Event](s.Client, "/v1/events?task=a&limit=37")
	if len(events) != manualRuns+2 || !slices.IsSortedFunc(events, func(a, b api.Event) int { return cmp.Compare(a.Seq, b.Seq) }) {
		t.Errorf("the pages hold %d events", len(events))
	}
}

func TestAsOfGivesEveryPastState(t *testing.T) {
	t.Parallel()
	s, random := servertest.Start(t), rand.New(rand.NewPCG(1, 1))
	s.Create(`{"name": "a", ` + servertest.Idle + `}`)
	past := map[time.Time]api.Task{}
	for i := range 70 {
		switch random.IntN(5) {
		case 0:
			s.Must(200, "PATCH", "/v1/tasks/a", fmt.Sprintf(`{"description": "%d%s"}`, i, strings.Repeat("x", random.IntN(2)*9000)))
		case 1:
			s.Must(200, "PATCH", "/v1/tasks/a", fmt.Sprintf(`{"schedule": {"every": "%dh"}}`, i+1))
		case 2:
			s.Must(200, "POST", "/v1/tasks/a/pause", "", "Belfry-Reason", fmt.Sprint(i))
		case 3:
			s.Must(200, "POST", "/v1/tasks/a/resume", "")
		default:
			s.Must(200, "POST", "/v1/tasks/a/run", "")
		}
		past[s.Now()] = getTask(s.Client, "a")
	}
	for at, want := range past {
		got := getTask(s.Client, "a?as_of="+at.UTC().Format("2006-01-02T15:04:05.000000Z"))
		if !reflect.DeepEqual(got.Spec, want.Spec) || got.Version != want.Version || got.Status != want.Status ||
			got.PauseReason != want.PauseReason || !got.UpdatedAt.Equal(want.UpdatedAt) || !got.CreatedAt.Equal(want.CreatedAt) {
			t.Fatalf("as of %s it is %.600s, and was %.600s", at, fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
		}
	}
}

func TestWhyJudgesByTheCalendarOfItsTime(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Set(monday)
	s.Must(201, "PUT", "/v1/calendars/c", `{"dates": ["2031-03-03", "2032-01-01"]}`)
	s.Create(`{"name": "a", "schedule": {"cron": "0 10 * * *", "calendar": "c"}, ` + servertest.Publishes + `}`)
	s.Must(200, "POST", "/v1/tasks/a/pause", "")
	s.Set(monday.AddDate(0, 0, 3))
	s.Must(200, "POST", "/v1/tasks/a/resume", "")
	for _, dates := range []string{`"2031-12-25"`, `"2031-03-05"`} {
		s.Must(200, "PUT", "/v1/calendars/c", `{"dates": [`+dates+`, "2032-01-01"]}`)
	}
	for day, want := range map[string]string{"2031-03-03": "excluded", "2031-03-05": "skipped"} {
		if why := servertest.Call[api.Why](s.Client, "GET", "/v1/tasks/a/why?at="+day, ""); why.Status != want {
			t.Errorf("of %s it says %s: %s", day, why.Status, why.Reason)
		}
	}
}
