package createevent_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/server"
	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/domain/task"
)

const route = "/scheduler/create-event"

// receiver passes on each request as a line. It fails the type "broken", and hangs up on "cut".
func receiver(t *testing.T) (url string, got <-chan string) {
	lines := make(chan string, 100)
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var event struct{ Name, ID string }
		body, _ := io.ReadAll(r.Body)
		_ = json.Unmarshal(body, &event)
		lines <- strings.Join([]string{r.Method, r.RequestURI, event.Name, event.ID}, " ")
		switch event.Name {
		case "broken":
			w.WriteHeader(http.StatusInternalServerError)
		case "cut":
			panic(http.ErrAbortHandler)
		}
	}))
	t.Cleanup(s.Close)
	return s.URL, lines
}

func event(date, kind, id string) string {
	body, _ := json.Marshal(map[string]string{"scheduledDate": date, "type": kind, "id": id})
	return string(body)
}

func post(s *servertest.Server, want, date, kind, id string) {
	s.T.Helper()
	if got := s.Must(http.StatusCreated, "POST", route, event(date, kind, id)); got != want {
		s.T.Errorf("%s %s at %s: got %q, want %q", kind, id, date, got, want)
	}
}

func expect(t *testing.T, got <-chan string, want string) {
	t.Helper()
	select {
	case line := <-got:
		if line != want {
			t.Errorf("got %q, want %q", line, want)
		}
	case <-time.After(servertest.Patience):
		t.Fatalf("never got %q", want)
	}
}

func TestReadmeQueue(t *testing.T) {
	base, got := receiver(t)
	t.Setenv("BASE_URL", base+"/")
	s := servertest.New(t)
	s.Set(time.Unix(1644210000, 0))
	s.Restart()
	queue := []struct {
		score            int64
		kind, id, folder string
	}{
		{1644216228, "eventA", "123456", "A"}, {1644219428, "eventC", "123456", "C"}, {1644259428, "eventA", "143234", "A"},
		{1644259728, "eventB", "143234", "B"},
	}
	for _, e := range queue {
		post(s, "1", "2022-02-07T06:00:00.000Z", e.kind, e.id)
		post(s, "0", time.Unix(e.score, 0).Format(time.RFC3339), e.kind, e.id)
	}
	for _, e := range queue {
		s.Set(time.Unix(e.score, 0))
		expect(t, got, "POST /events/"+e.folder+"/ "+e.kind+" "+e.id)
		name := "event:" + e.kind + "_" + e.id
		if run := s.AwaitRun(name, task.Succeeded); run.ScheduledAt.Unix() != e.score || len(s.Runs(name)) != 1 {
			t.Errorf("%s ran as %+v", name, s.Runs(name))
		}
	}
	// Once fired the pair is new, even with the very same date.
	post(s, "1", time.Unix(queue[0].score, 0).Format(time.RFC3339), "eventA", "123456")
	expect(t, got, "POST /events/A/ eventA 123456")
}

func TestRoutesAndFreeText(t *testing.T) {
	t.Parallel()
	base, got := receiver(t)
	s := servertest.Start(t, "--event-base-url", base+"/api", "--event-route", "eventA="+base+"/mine?a=b")
	for _, row := range [][3]string{
		{"eventA", "1", "/mine?a=b"},
		{"a/b c?é", "user@example.com", "/api/events/a%2Fb%20c%3F%C3%A9/"},
		{"plain", "${secret:db}\n" + strings.Repeat("long", 100), "/api/events/plain/"},
	} {
		post(s, "1", "2999-01-01", row[0], row[1])
		post(s, "0", "2001-01-01", row[0], row[1])
		expect(t, got, "POST "+row[2]+" "+row[0]+" "+row[1])
	}
}

func TestDatesAndEditsThroughV1(t *testing.T) {
	t.Parallel()
	base, _ := receiver(t)
	s := servertest.Start(t, "--event-base-url", base, "--timezone", "Asia/Tokyo")
	post(s, "1", "2999-01-01", "a", "1")
	s.Must(http.StatusOK, "PATCH", "/v1/tasks/event:a_1", `{"labels": {"team": "x"}}`)
	for date, want := range map[string]string{
		"2999-03-04": "2999-03-04T00:00:00Z", "2999-03-04T09:30": "2999-03-04T00:30:00Z", "2999-03-04T09:30:00+01:00": "2999-03-04T08:30:00Z",
	} {
		post(s, "0", date, "a", "1")
		if v := servertest.Call[api.Task](s.Client, "GET", "/v1/tasks/event:a_1", ""); v.NextRunAt.Format(time.RFC3339) != want ||
			v.Labels["team"] != "x" {
			t.Errorf("%s: got %+v", date, v)
		}
	}
}

func TestOnlyConnectionErrorsAreRetried(t *testing.T) {
	t.Parallel()
	base, got := receiver(t)
	s := servertest.Start(t, "--event-base-url", base)
	post(s, "1", "2001-01-01", "broken", "1")
	expect(t, got, "POST /events/broken/ broken 1")
	if run := s.AwaitRun("event:broken_1", task.Failed); run.Attempt != 1 || run.StatusCode != http.StatusInternalServerError {
		t.Errorf("an HTTP error gave %+v", run)
	}
	post(s, "1", "2001-01-01", "cut", "1")
	expect(t, got, "POST /events/cut/ cut 1")
	s.AwaitRun("event:cut_1", task.Retrying)
	s.Advance(10 * time.Second)
	expect(t, got, "POST /events/cut/ cut 1")
}

func TestOneOfManyCallersAddsTheEvent(t *testing.T) {
	t.Parallel()
	base, _ := receiver(t)
	s := servertest.Start(t, "--event-base-url", base)
	var added atomic.Int32
	var all sync.WaitGroup
	for range 10 {
		all.Go(func() {
			if s.Must(http.StatusCreated, "POST", route, event("2999-01-01", "a", "1")) == "1" {
				added.Add(1)
			}
		})
	}
	all.Wait()
	if added.Load() != 1 {
		t.Errorf("%d callers were told that the event was new", added.Load())
	}
}

// The route's answer is 0 only if Rearm reports a move.
func TestAnEventThatFiresWhileItIsMovedIsNew(t *testing.T) {
	t.Parallel()
	base, got := receiver(t)
	soon := time.Now().Add(time.Hour)
	for id, c := range map[string]struct {
		to    time.Time
		moved bool
	}{"later": {soon.Add(time.Hour), false}, "same": {soon, true}} {
		s := servertest.Start(t, "--event-base-url", base)
		post(s, "1", soon.Format(time.RFC3339Nano), "a", id)
		caller, err := s.Service.Authenticate(t.Context(), s.Token, "test")
		servertest.Check(t, err)
		moved, err := s.Service.Rearm(t.Context(), caller, "event:a_"+id, func(current *task.Spec, pending bool) task.Spec {
			if !pending {
				t.Errorf("%s: the event is not pending", id)
			}
			s.Set(soon)
			expect(t, got, "POST /events/a/ a "+id)
			current.Schedule.At = c.to.UTC().Format(time.RFC3339Nano)
			return *current
		})
		again := !servertest.Call[api.Task](s.Client, "GET", "/v1/tasks/event:a_"+id, "").NextRunAt.IsZero()
		if err != nil || moved != c.moved || again == moved {
			t.Errorf("%s: moved is %v (%v), and that it fires again is %v", id, moved, err, again)
		}
	}
}

func TestRefusals(t *testing.T) {
	t.Setenv("BASE_URL", "")
	s := servertest.Start(t)
	for body, want := range map[string][]string{
		event("soon", "a_b", "1_2"):   {"scheduledDate", "type", "id"},
		event("2035-02-30", "a", "1"): {"scheduledDate"},
		event("2035-02-03", "a", "1"): {"--event-base-url"},
		`{}`:                          {"scheduledDate", "type", "id"},
		`{"id": 7}`:                   {"id"},
		`not JSON`:                    {"JSON"},
	} {
		var got struct {
			StatusCode int
			Message    []string
			Error      string
		}
		text := s.Must(http.StatusBadRequest, "POST", route, body)
		if json.Unmarshal([]byte(text), &got) != nil || got.StatusCode != 400 || got.Error != "Bad Request" || len(got.Message) != len(want) {
			t.Fatalf("%s: got %s", body, text)
		}
		for i, word := range want {
			if !strings.Contains(got.Message[i], word) {
				t.Errorf("%s: %q does not name %s", body, got.Message[i], word)
			}
		}
	}
	for flag, value := range map[string]string{"--event-base-url": "localhost:3000", "--event-route": "a=/events"} {
		started, err := server.Start(t.Context(), servertest.New(t, flag, value).Config)
		if err == nil {
			started.Stop()
		}
		if err == nil || !strings.Contains(err.Error(), flag) {
			t.Errorf("%s %s: got %v", flag, value, err)
		}
	}
}
