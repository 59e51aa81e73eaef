package server_test

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/domain/task"
)

const nowhere = "http://127.0.0.1:1/"

func zipOf(t *testing.T, manifest string) string {
	var out bytes.Buffer
	z := zip.NewWriter(&out)
	w, _ := z.Create("META-INF/MANIFEST.MF")
	fmt.Fprint(w, manifest)
	_, _ = z.Create("Main.class")
	if err := z.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestBadInputIsRefusedAndWritesNothing(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Create(callTask("taken", later, nowhere, ""))
	changes := s.Node.State().ChangeSeq
	with := func(more string) string { return callTask("a", later, nowhere, more) }
	action := func(text string) string { return `{"schedule": ` + later + `, "action": ` + text + `}` }
	for _, c := range []struct {
		route, body    string
		status         int
		location, says string
	}{
		{"PUT /v1/jars/a", "not a zip", 422, "", "zip"},
		{"PUT /v1/jars/a", zipOf(t, "Manifest-Version: 1.0\n"), 422, "", "Main-Class"},
		{"PUT /v1/jars/a%20b", "", 422, "name", "valid name"},
		{"POST /v1/tasks", action(`{"jar": {"name": "absent"}}`), 422, "action.jar.name", "no jar named"},
		{"POST /v1/tasks", callTask("a", `{"rrule": "FREQ=SOMETIMES"}`, nowhere, ""), 422, "schedule.rrule", "FREQ"},
		{"POST /v1/tasks", callTask("a", `{"cron": "0 0 30 2 *"}`, nowhere, ""), 422, "schedule", "never"},
		{
			"POST /v1/tasks", callTask("a", `{"every": "1h", "start": "2020-01-01", "end": "2020-02-01"}`, nowhere, ""),
			422, "schedule", "never run",
		},
		{"POST /v1/tasks", callTask("a", `{"every": "999ms"}`, nowhere, ""), 422, "schedule.every", ""},
		{"POST /v1/tasks", callTask("a", `{"every": "1h", "timezone": "PST"}`, nowhere, ""), 422, "schedule.timezone", "America/Los_Angeles"},
		{"POST /v1/tasks", callTask("a", `{"every": "1h", "calendar": "absent"}`, nowhere, ""), 422, "schedule.calendar", "no calendar"},
		{
			"POST /v1/tasks", callTask("a", `{"every": "1d", "except": [{"day": 0, "month": 3}]}`, nowhere, ""),
			422, "schedule.except[0].day", "1 or more",
		},
		{"POST /v1/tasks", callTask("a", `{"every": "1d", "count": 0}`, nowhere, ""), 422, "schedule.count", "1 or more"},
		{"POST /v1/tasks", with(`, "retry": {"max_attempts": 0}`), 422, "retry.max_attempts", "1 or more"},
		{"POST /v1/tasks", callTask("a", `{}`, nowhere, ""), 422, "schedule", ""},
		{"POST /v1/tasks", "{\n\"name\": ", 400, "", "line 2"},
		{"POST /v1/tasks", "", 400, "", "not valid JSON"},
		{"POST /v1/tasks", "[]", 422, "", "an object"},
		{"POST /v1/tasks", with(`, "timout": "1s"`), 422, "timout", "no field"},
		{"POST /v1/tasks", with(`, "name": "b"`), 422, "name", "twice"},
		{"POST /v1/tasks", with(`, "timeout": 5`), 422, "timeout", "text"},
		{"POST /v1/tasks", with(`, "timeout": "soon"`), 422, "timeout", "duration"},
		{"POST /v1/tasks", with(`, "overlap": "never"`), 422, "overlap", "skip, queue, allow, replace"},
		{"POST /v1/tasks", with(`, "retry": {"max_attempts": 101}`), 422, "retry.max_attempts", "100"},
		{"POST /v1/tasks", with(`, "notify": {"url": "` + nowhere + `", "on": ["fun"]}`), 422, "notify.on", "failed"},
		{"POST /v1/tasks", with(`, "description": "` + strings.Repeat("x", task.MaxSize) + `"`), 413, "", "256 KiB"},
		{"POST /v1/tasks", callTask("123e4567-e89b-12d3-a456-426614174000", later, nowhere, ""), 422, "name", "UUID"},
		{"POST /v1/tasks", callTask("taken", later, nowhere, ""), 409, "name", "already"},
		{"POST /v1/tasks", callTask("a", later, "ftp://host/", ""), 422, "action.http.url", "http or https"},
		{"POST /v1/tasks", callTask("a", later, nowhere+"${secret:absent}", ""), 422, "action", "no secret named"},
		{"POST /v1/tasks", action(`{}`), 422, "action", "exactly one"},
		{
			"POST /v1/tasks", action(`{"http": {"url": "` + nowhere + `", "headers": {"A": "b\r\nC: d"}}}`),
			422, "action.http.headers.A", "line break",
		},
		{"POST /v1/tasks", action(`{"command": {"shell": "echo ${secret:a}"}}`), 422, "action.command.shell", "ps"},
		{"POST /v1/tasks", action(`{"nats": {"subject": "belfry.log.change"}}`), 422, "action.nats.subject", "belfry.out."},
		{"POST /v1/tasks/batch", `{"tasks": [{}` + strings.Repeat(",{}", api.MaxBatchTasks) + `]}`, 413, "tasks", "10,000"},
		{"PUT /v1/tasks/b", with(""), 422, "name", "PATCH"},
		{"PATCH /v1/tasks/taken", `{"action": null}`, 422, "action", "exactly one"},
		{"POST /v1/tasks/taken/backfill", `{"from": "2020-01-01", "to": "soon"}`, 422, "to", ""},
		{"GET /v1/tasks?limit=1001", "", 422, "limit", "1,000"},
		{"GET /v1/tasks?cursor=x", "", 422, "cursor", "cursor"},
		{"GET /v1/runs?cursor=h1.2", "", 422, "cursor", "cursor"},
		{"GET /v1/runs?status=sad", "", 422, "status", "sad"},
		{"POST /v1/schedules/preview", `{"schedule": {"cron": "@daily"}, "count": 10001}`, 422, "count", "10,000"},
		{"PUT /v1/queues/q", `{"concurrency": -1}`, 422, "concurrency", "negative"},
		{"PUT /v1/calendars/c", `{"dates": ["2031-02-30"]}`, 422, "dates", ""},
		{"POST /v1/users", `{"email": "a@example.com", "password": "short"}`, 422, "password", "8 characters"},
		{"GET /v1/nothing", "", 404, "", "no route"},
	} {
		method, path, _ := strings.Cut(c.route, " ")
		r := s.Do(method, path, c.body)
		var p api.Problem
		_ = json.Unmarshal([]byte(r.Body), &p)
		if r.Status != c.status || p.Code == "" || !strings.HasPrefix(p.Location, c.location) || !strings.Contains(p.Detail+p.Hint, c.says) ||
			r.Header.Get("Content-Type") != "application/problem+json" {
			t.Errorf("%s %.200s: got %d %s", c.route, c.body, r.Status, r.Body)
		}
	}
	if s.Node.State().ChangeSeq != changes {
		t.Error("a refused request wrote a change")
	}
}

func TestEditsKeepWhatTheyOmit(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "--timezone", "Europe/Lisbon")
	s.Set(monday)
	body := `{"schedule": {"cron": "0 1 * * *", "count": 5}, "action": {"http": {"url": "` + nowhere + `", "json": {"b": 1.50, "a": null}}}}`
	s.Must(201, "PUT", "/v1/tasks/a", body)
	s.Must(200, "POST", "/v1/tasks/a/pause", "", "Belfry-Reason", "audit week")
	first, changes := getTask(s.Client, "a"), s.Node.State().ChangeSeq

	s.Advance(time.Hour)
	s.Must(200, "PUT", "/v1/tasks/a", body)
	s.Must(200, "PUT", "/v1/tasks/"+first.ID, s.Must(200, "GET", "/v1/tasks/a", ""))
	s.Must(200, "PATCH", "/v1/tasks/a", `{}`)
	if s.Node.State().ChangeSeq != changes {
		t.Error("saving an unchanged task wrote a change")
	}
	s.Must(412, "PATCH", "/v1/tasks/a", `{"jitter": "1s"}`, "If-Match", `"2"`)
	r := s.Do("PATCH", "/v1/tasks/a", `{"schedule": {"cron": "0 2 * * *"}, "name": "b"}`, "If-Match", `"1"`)
	got := getTask(s.Client, "b")
	if r.Header.Get("ETag") != `"2"` || got.Status != task.Paused || got.PauseReason != "audit week" ||
		got.Schedule.Start != first.Schedule.Start ||
		got.Schedule.Timezone != "Europe/Lisbon" || got.Schedule.Count != 5 || string(got.Action.HTTP.JSON) != `{"b":1.50,"a":null}` {
		t.Errorf("after the patch: %s", r.Body)
	}
	s.Must(404, "GET", "/v1/tasks/a", "")
	s.Must(412, "DELETE", "/v1/tasks/b", "", "If-Match", "1")

	s.Must(200, "PATCH", "/v1/tasks/b", `{"schedule": {"every": "1h"}, "action": {"command": {"shell": "true"}}}`)
	got = getTask(s.Client, "b")
	if got.Schedule.Cron != "" || got.Action.HTTP != nil {
		t.Errorf("the old kinds stayed: %+v", got.Spec)
	}
}

func TestConcurrentEditsLeaveOneRun(t *testing.T) {
	t.Parallel()
	s, r := servertest.Start(t), newReceiver(t)
	s.Set(monday)
	var editors sync.WaitGroup
	for i := range 10 {
		editors.Go(func() {
			if got := s.Do("PUT", "/v1/tasks/a",
				callTask("a", fmt.Sprintf(`{"cron": "0 12 * * *", "count": %d}`, 10+i), r.URL+"/200", "")); got.Status > 201 {
				t.Errorf("an edit got %d %s", got.Status, got.Body)
			}
		})
	}
	editors.Wait()
	s.Advance(3 * time.Hour)
	s.AwaitRun("a", task.Succeeded)
	if got := getTask(s.Client, "a"); got.Version != 10 || len(s.Runs("a")) != 1 || len(r.seen("/200")) != 1 {
		t.Errorf("version %d, runs %+v", got.Version, s.Runs("a"))
	}
}

func TestIdempotencyKeys(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Create(shellTask("a", later, "true", ""))
	requests := [][3]string{
		{"POST", "/v1/tasks", callTask("", later, nowhere, "")},
		{"POST", "/v1/tasks/batch", `{"tasks": [` + callTask("", later, nowhere, "") + `, {}, ` + callTask("", later, nowhere, "") + `]}`},
		{"PATCH", "/v1/tasks/a", `{"jitter": "1s"}`},
		{"POST", "/v1/tasks/a/run", ""},
		{"POST", "/v1/keys", ""},
		{"POST", "/v1/users", `{"email": "a@example.com", "password": "password"}`},
		{"DELETE", "/v1/tasks/a", ""},
	}
	var first []servertest.Response
	for i, r := range requests {
		first = append(first, s.Do(r[0], r[1], r[2], "Idempotency-Key", fmt.Sprint(i)))
	}
	s.Restart()
	changes := s.Node.State().ChangeSeq
	for i, r := range requests {
		again := s.Do(r[0], r[1], r[2], "Idempotency-Key", fmt.Sprint(i))
		want := strings.Replace(first[i].Body, `"task_name":"a",`, "", 1) // the task has gone since
		if again.Status != first[i].Status || again.Status > 204 || again.Body != want {
			t.Errorf("%v:\nfirst %d %s\nagain %d %s", r, first[i].Status, want, again.Status, again.Body)
		}
	}
	s.Must(422, "POST", "/v1/tasks", callTask("other", later, nowhere, ""), "Idempotency-Key", "0")
	if s.Node.State().ChangeSeq != changes {
		t.Error("a repeated request wrote a change")
	}
	s.As("b@example.com", "member").Must(201, "POST", "/v1/tasks", callTask("other", later, nowhere, ""), "Idempotency-Key", "0")
	s.Advance(25 * time.Hour)
	s.Must(201, "POST", "/v1/tasks", callTask("other", later, nowhere, ""), "Idempotency-Key", "0")
}

func TestBatchAndFilters(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	var tasks []string
	for i := range 2500 {
		more := fmt.Sprintf(`, "queue": "q%d", "labels": {"team": "t%d"}, "description": "Call no. %d!"`, i%2, i%500, i)
		tasks = append(tasks, callTask(fmt.Sprint("n", i), later, nowhere, more))
	}
	tasks = append(tasks, `{"nonsense": 1}`, callTask("n7", later, nowhere, ""))
	batch := `{"tasks": [` + strings.Join(tasks, ",") + `]}`
	first := servertest.Call[api.BatchResult](s.Client, "POST", "/v1/tasks/batch", batch).Items
	if first[2500].Error.Location != "nonsense" || !strings.Contains(first[2501].Error.Detail, "task 7") ||
		getTask(s.Client, "n2499").ID != first[2499].ID {
		t.Fatalf("the last items are %+v", first[2499:])
	}
	if again := servertest.Call[api.BatchResult](s.Client, "POST", "/v1/tasks/batch", batch).Items; again[9].ID != first[9].ID ||
		getTask(s.Client, "n9").Version != 1 {
		t.Error("a named task was not upserted")
	}
	s.Must(200, "POST", "/v1/tasks/n1203/pause", "")
	s.Must(204, "DELETE", "/v1/tasks/n703", "")
	for query, want := range map[string]string{
		"label=team=t203":                 "n203 n1203 n1703 n2203",
		"label=team=t203&newest=true":     "n2203 n1703 n1203 n203",
		"label=team=t203&status=active":   "n203 n1703 n2203",
		"label=team=t203&action=jar":      "",
		"status=paused&action=http":       "n1203",
		"label=team=t203&queue=q0":        "",
		"status=paused&label=team":        "n1203",
		"q=N249&queue=q0":                 "n2490 n2492 n2494 n2496 n2498",
		"q=NO.+77!":                       "n77",
		"status=paused&label=other":       "",
		"status=completed&label=team=t20": "",
	} {
		var names []string
		for _, item := range all[api.Task](s.Client, "/v1/tasks?limit=2&"+query) {
			names = append(names, item.Name)
		}
		if !slices.Equal(names, strings.Fields(want)) {
			t.Errorf("%s: got %v, want %s", query, names, want)
		}
	}
}

func TestWhatIsInUseStays(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	operator := s.As("op@example.com", "operator")
	operator.Must(201, "PUT", "/v1/jars/j", zipOf(t, "Main-Class: Main\n"))
	operator.Must(201, "PUT", "/v1/secrets/s", `{"value": "v"}`)
	s.Must(201, "PUT", "/v1/calendars/c", `{"dates": ["2020-12-25"]}`)
	s.Must(201, "PUT", "/v1/queues/q", `{}`)
	created := operator.Create(`{"name": "needy", "queue": "q", "schedule": {"cron": "@yearly", "calendar": "c", "roll": "next"}, ` +
		`"action": {"jar": {"name": "j", "env": {"A": "${secret:s}"}}}}`)
	if !strings.Contains(created.Warning, "c") {
		t.Errorf("a calendar that has run out is not flagged: %+v", created)
	}
	paths := []string{"jars/j?owner=op@example.com", "secrets/s?owner=op@example.com", "calendars/c", "queues/q", "users/op@example.com"}
	for _, path := range paths {
		if body := s.Must(409, "DELETE", "/v1/"+path, ""); !strings.Contains(body, "needy") {
			t.Errorf("%s: %s", path, body)
		}
	}
	operator.Must(204, "DELETE", "/v1/tasks/needy", "")
	for _, path := range paths {
		s.Must(204, "DELETE", "/v1/"+path, "")
	}
}

func TestOccurrences(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Set(monday)
	s.Must(201, "PUT", "/v1/calendars/pt",
		"BEGIN:VCALENDAR\r\nVERSION:2.0\r\nBEGIN:VEVENT\r\nUID:1\r\nDTSTART;VALUE=DATE:20310331\r\nEND:VEVENT\r\nEND:VCALENDAR\r\n",
		"Content-Type", "text/calendar")
	const schedule = `{"cron": "0 18 LW * *", "timezone": "Europe/Lisbon", "calendar": "pt", "roll": "previous", "count": 2}`
	s.Create(callTask("a", schedule, nowhere, ""))
	for _, got := range []api.Occurrences{
		servertest.Call[api.Occurrences](s.Client, "GET", "/v1/tasks/a/occurrences?count=10000", ""),
		servertest.Call[api.Occurrences](s.Client, "POST", "/v1/schedules/preview", `{"schedule": `+schedule+`}`),
	} {
		o := got.Occurrences
		if len(o) != 2 || o[0].Local != "2031-03-28T18:00:00Z" && o[0].Local != "2031-03-28T18:00:00+00:00" || o[0].Note == "" ||
			o[1].Local != "2031-04-30T18:00:00+01:00" || !strings.Contains(got.Description, "18:00") {
			t.Errorf("got %+v", got)
		}
	}
	s.Must(200, "PUT", "/v1/calendars/pt", `{"dates": ["2031-12-25"]}`)
	if next := getTask(s.Client, "a").NextRunAt; !next.Equal(time.Date(2031, 3, 31, 17, 0, 0, 0, time.UTC)) {
		t.Errorf("after the calendar's edit the next run is at %s", next)
	}
	past := servertest.Call[api.Occurrences](s.Client, "POST", "/v1/schedules/preview",
		`{"schedule": {"cron": "@daily"}, "from": "1999-12-31T12:00:00Z", "count": 1}`)
	if past.Occurrences[0].At.Year() != 2000 {
		t.Errorf("a preview of the past gave %+v", past)
	}
}

func TestTheActionFilterTakesEachKindAndNoOther(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	for _, kind := range task.Kinds() {
		s.Must(http.StatusOK, "GET", "/v1/tasks?action="+string(kind), "")
	}
	s.Must(http.StatusUnprocessableEntity, "GET", "/v1/tasks?action=mail", "")
}
