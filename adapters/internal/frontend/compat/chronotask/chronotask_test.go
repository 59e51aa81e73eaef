package chronotask_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/server/servertest"
)

// waits runs a step, and checks that the due time which it gives lies a wait after a moment within it.
func waits(s *servertest.Server, wait time.Duration, step func() int64) int64 {
	s.T.Helper()
	from := s.Now()
	due := step()
	if due < from.Add(wait).UnixMilli() || due > s.Now().Add(wait).UnixMilli() {
		s.T.Errorf("due %v after the step began, want %v", time.UnixMilli(due).Sub(from), wait)
	}
	return due
}

func TestAccounts(t *testing.T) {
	const secret, person = "super_secret_chronotask_key_123!", `{"email": "user@example.com", "password": "yourpassword123"}`
	t.Setenv("JWT_SECRET", secret)
	s := servertest.Start(t, flags...)
	u := user{servertest.Client{T: t, Base: s.Base}}
	u.Must(http.StatusOK, "GET", "/health", "")
	if got := u.Must(http.StatusCreated, "POST", "/api/auth/register",
		person); got != `{"message":"User registered successfully","userId":1}` {
		t.Errorf("register: %s", got)
	}
	sloppy := strings.Replace(person, "user@", " USER@", 1)
	login, claims := servertest.Call[reply](u.Client, "POST", "/api/auth/login", sloppy), jwt.MapClaims{}
	_, err := jwt.ParseWithClaims(login.Token, claims, func(*jwt.Token) (any, error) { return []byte(secret), nil })
	//nolint:misspell // the original's spelling
	if err != nil || login.Message != "Login Successfull" || claims["id"] != 1.0 || claims["email"] != "user@example.com" {
		t.Errorf("login: %+v, %v, %v", login, claims, err)
	}
	for _, body := range []string{
		sloppy, `{"email": "b@example.com", "password": "short"}`, `{"email": "b", "password": "long enough"}`, `{}`,
	} {
		u.refused(http.StatusBadRequest, "POST", "/api/auth/register", body)
	}
	u.refused(http.StatusUnauthorized, "GET", "/api/jobs", "")
	u.Token = login.Token
	u.Must(http.StatusOK, "GET", "/api/jobs/", "")
	if a, b := u.refused(http.StatusUnauthorized, "POST", "/api/auth/login", strings.Replace(person, "123", "124", 1)),
		u.refused(http.StatusUnauthorized, "POST", "/api/auth/login", strings.Replace(person, "user", "other", 1)); a != b {
		t.Errorf("wrong logins differ: %q and %q", a, b)
	}
	s.Advance(24*time.Hour + time.Second)
	u.refused(http.StatusForbidden, "GET", "/api/jobs", "")
}

func TestRefusalsNameTheirFlag(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	const person = `{"email": "a@example.com", "password": "yourpassword123"}`
	u := user{servertest.Client{T: t, Base: s.Base}}
	if got := u.refused(http.StatusForbidden, "POST", "/api/auth/register", person); !strings.Contains(got, "--open-registration") {
		t.Errorf("closed registration says %q", got)
	}
	s.Must(http.StatusCreated, "POST", "/api/auth/register", person)
	u.Token = servertest.Call[reply](u.Client, "POST", "/api/auth/login", person).Token
	j := u.schedule(receiver(t, func(http.ResponseWriter, *http.Request) { t.Error("a member reached loopback") }).URL, "once", 1)
	s.Advance(time.Second)
	if got := u.await(j.ID, "pending", 1); !strings.Contains(got.LastError, "--allow-target") {
		t.Errorf("got %+v", got)
	}
}

func TestReadmeJob(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, flags...)
	u := signUp(t, s.Base, "user@example.com")
	url := receiver(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprint(w, r.Method, " ", r.Header.Get("Content-Type"), " ", string(body))
	}).URL + "/post"
	var created reply
	waits(s, 30*time.Second, func() int64 {
		created = servertest.Call[reply](u.Client, "POST", "/api/jobs", `{"name": "Send Webhook Trigger", "url": "`+url+`", "method": "POST",
			"schedule_type": "interval", "schedule_value": 30, "payload": { "event": "invoice_paid" }}`)
		return created.Job.NextRunAt
	})
	j := created.Job
	if got := fmt.Sprintln(created.Message, j.ID, j.Name, j.URL, j.Method, j.ScheduleType, j.ScheduleValue,
		j.Status); got != "job scheduled successfully 1 Send Webhook Trigger "+url+" POST interval 30 pending\n" {
		t.Errorf("got %s", got)
	}
	s.Advance(30 * time.Second)
	u.await(1, "pending", 1)
	const echo = `POST application/json {"event":"invoice_paid"}`
	if a := u.logs(1)[0]; a.JobID != 1 || a.AttemptNumber != 1 || a.StatusCode != 200 || a.ResponseBody != echo ||
		a.ResponseSize != len(echo) || a.ErrorMessage != nil {
		t.Errorf("got %+v", a)
	}

	u.refused(http.StatusBadRequest, "PATCH", path(1, "/resume"), "")
	if got := u.Must(http.StatusOK, "PATCH", path(1, "/pause"), ""); got != `{"message":"Job paused successfully"}` {
		t.Errorf("pause: %s", got)
	}
	u.refused(http.StatusBadRequest, "PATCH", path(1, "/pause"), "")
	s.Advance(time.Hour)
	u.await(1, "paused", 1)
	waits(s, 30*time.Second, func() int64 {
		resumed := servertest.Call[reply](u.Client, "PATCH", path(1, "/resume"), "")
		if resumed.Message != "job resumed successfully" {
			t.Errorf("resume: %+v", resumed)
		}
		return resumed.NextRunAt
	})
	s.Advance(30 * time.Second)
	u.await(1, "pending", 2)
	if u.logs(1)[0].ID <= u.logs(1)[1].ID {
		t.Errorf("the logs are not newest first: %+v", u.logs(1))
	}

	for _, other := range []user{signUp(t, s.Base, "other@example.com"), {s.Client}, {s.As("auditor@example.com", "auditor")}} {
		for rest, method := range map[string]string{"/logs": "GET", "/pause": "PATCH", "/resume": "PATCH", "": "DELETE"} {
			if got := other.refused(http.StatusNotFound, method, path(1, rest), ""); got != "Job not found or unauthorized" ||
				len(other.jobs()) > 0 {
				t.Errorf("another user got %q and %v", got, other.jobs())
			}
		}
	}
	if got := u.Must(http.StatusOK, "DELETE", path(1, ""), ""); got != `{"message":"Job deleted successfully"}` {
		t.Errorf("delete: %s", got)
	}
	u.refused(http.StatusNotFound, "GET", path(1, "/logs"), "")
	u.refused(http.StatusBadRequest, "GET", "/api/jobs/one/logs", "")
}

func TestRetryLadder(t *testing.T) {
	t.Parallel()
	broken := receiver(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	failing := receiver(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "sorry", http.StatusInternalServerError) })
	s := servertest.Start(t, flags...)
	u := signUp(t, s.Base, "user@example.com")
	for kind, url := range map[string]string{"once": broken.URL, "interval": failing.URL} {
		j := u.schedule(url, kind, 60)
		for i, wait := range []time.Duration{10, 20, 40, 80} {
			due := time.UnixMilli(j.NextRunAt)
			s.Set(due)
			j = u.await(j.ID, "pending", i+1)
			next, longest := time.UnixMilli(j.NextRunAt), wait*time.Second
			if next.Before(due.Add(longest*4/5)) || next.After(s.Now().Add(longest)) || j.FailureCount != i+1 {
				t.Errorf("after %d attempts: %+v", i+1, j)
			}
		}
		s.Advance(80 * time.Second)
		j = u.await(j.ID, "failed", 5)
		last, answered := u.logs(j.ID)[0], url == failing.URL
		if j.FailureCount != 5 || last.AttemptNumber != 5 || (last.ErrorMessage == nil) != answered ||
			answered && (j.LastError != "HTTP Status 500" || u.logs(j.ID)[3].ResponseBody != "sorry\n") {
			t.Errorf("%s: got %+v, %+v", kind, j, u.logs(j.ID))
		}
		u.refused(http.StatusBadRequest, "PATCH", path(j.ID, "/pause"), "")
		u.refused(http.StatusBadRequest, "PATCH", path(j.ID, "/resume"), "")
	}
}

func TestAnAnswerThatBreaksOffIsLoggedWithItsError(t *testing.T) {
	t.Parallel()
	short := receiver(t, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "9") })
	s := servertest.Start(t, flags...)
	u := signUp(t, s.Base, "user@example.com")
	j := u.schedule(short.URL, "once", 60)
	s.Advance(time.Minute)
	u.await(j.ID, "pending", 1)
	if got := u.logs(j.ID)[0]; got.ErrorMessage == nil || !strings.Contains(*got.ErrorMessage, "HTTP status 200, broke off") {
		t.Errorf("got %+v", got)
	}
}

func TestResumeClearsFailures(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, flags...)
	u := signUp(t, s.Base, "user@example.com")
	for _, kind := range []string{"once", "interval"} {
		j := u.schedule(receiver(t, http.NotFound).URL, kind, 600)
		s.Advance(600 * time.Second)
		u.await(j.ID, "pending", 1)
		u.Must(http.StatusOK, "PATCH", path(j.ID, "/pause"), "")
		s.Advance(time.Minute)
		due := waits(s, 600*time.Second, func() int64 {
			return servertest.Call[reply](u.Client, "PATCH", path(j.ID, "/resume"), "").NextRunAt
		})
		if got := u.await(j.ID, "pending", 1); got.FailureCount != 0 || got.LastError != "" || got.NextRunAt != due || got.ScheduleValue != 600 {
			t.Errorf("%s: after the resume %+v", kind, got)
		}
		s.Advance(600 * time.Second)
		if got := u.await(j.ID, "pending", 2); got.FailureCount != 1 || u.logs(j.ID)[0].AttemptNumber != 1 {
			t.Errorf("%s: the ladder did not start again: %+v", kind, got)
		}
		u.Must(http.StatusOK, "DELETE", path(j.ID, ""), "")
	}
}

func TestPauseHoldsWhenTheRunEnds(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, flags...)
	u, release := signUp(t, s.Base, "user@example.com"), make(chan struct{})
	j := u.schedule(receiver(t, func(_ http.ResponseWriter, _ *http.Request) {
		select {
		case <-release:
		case <-t.Context().Done():
		}
	}).URL, "interval", 1)
	u.await(j.ID, "running", 0)
	u.Must(http.StatusOK, "PATCH", path(j.ID, "/pause"), "")
	close(release)
	u.await(j.ID, "paused", 1)
}

func TestRecoveryAfterACrash(t *testing.T) {
	t.Parallel()
	p := servertest.Serve(t, flags...)
	u := signUp(t, p.Base, "user@example.com")
	var calls atomic.Int32
	j := u.schedule(receiver(t, func(_ http.ResponseWriter, r *http.Request) {
		if calls.Add(1) == 1 {
			<-r.Context().Done()
		}
	}).URL, "once", 1)
	servertest.Await(t, "the job calls", func() bool { return calls.Load() == 1 })
	p.Kill()
	p.Start()
	u.Base = p.Base
	if got := u.await(j.ID, "completed", 2); got.FailureCount != 0 || calls.Load() != 2 {
		t.Errorf("got %+v after %d calls", got, calls.Load())
	}
}

func TestRequestFields(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, flags...)
	u := signUp(t, s.Base, "user@example.com")
	url := receiver(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/" {
			http.Redirect(w, r, "/moved", http.StatusTemporaryRedirect)
			return
		}
		body, _ := io.ReadAll(r.Body)
		w.WriteHeader(http.StatusMultipleChoices)
		fmt.Fprint(w, r.Method, " ", r.Header.Get("X-Count"), " ", string(body), strings.Repeat("é", 6000))
	}).URL
	body := func(fields string) string {
		return `{"name": "same", "url": "` + url + `", "schedule_type": "once", ` + fields + `}`
	}
	for fields, want := range map[string]string{
		`"schedule_value": "5", "payload": [1], "headers": {"X-Count": 7}, "other": 1`: "GET 7 é",
		`"schedule_value": 5.0, "method": "put", "payload": ["${secret:db}"]`:          `PUT  ["\u0024{secret:db}"]é`,
		`"schedule_value": 5, "method": null, "payload": null, "headers": null`:        "GET  é",
	} {
		j := servertest.Call[reply](u.Client, "POST", "/api/jobs", body(fields)).Job
		s.Advance(5 * time.Second)
		u.await(j.ID, "completed", 1)
		if got := u.logs(j.ID)[0].ResponseBody; !strings.HasPrefix(got, want) || len([]rune(got)) != 5000 || u.jobs()[0].ID != j.ID {
			t.Errorf("%s: got %d characters: %.60s", fields, len([]rune(got)), got)
		}
	}
	for text, field := range map[string]string{
		body(`"schedule_value": 0`): "schedule_value", body(`"schedule_value": 1.5`): "schedule_value",
		body(`"schedule_value": "NaN"`): "schedule_value", body(`"schedule_value": 1e30`): "schedule_value",
		body(`"schedule_value": 1, "method": "HEAD"`): "method", body(`"schedule_value": 1, "payload": "text"`): "payload",
		body(`"schedule_value": 1, "headers": []`): "headers", body(`"schedule_value": 1, "headers": {"A": "b\nc"}`): "headers",
		`{"name": "n", "url": "mailto:a@example.com", "schedule_type": "once", "schedule_value": 1}`: "url",
		`{"name": "n", "schedule_type": "cron"}`:                                                     "schedule_type", `{}`: "name",
	} {
		if got := u.refused(http.StatusBadRequest, "POST", "/api/jobs", text); !strings.HasPrefix(got, field) {
			t.Errorf("%s: got %q", text, got)
		}
	}
}

func TestEditedThroughV1(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, flags...)
	u := signUp(t, s.Base, "user@example.com")
	j := u.schedule(receiver(t, http.NotFound).URL, "once", 600)
	v := servertest.Call[api.Page[api.Task]](u.Client, "GET", "/v1/tasks", "").Items[0]
	if int(v.Number) != j.ID || v.Description != j.Name || v.NextRunAt.UnixMilli() != j.NextRunAt {
		t.Errorf("%+v is %+v under /v1", j, v)
	}
	for schedule, seconds := range map[string]int64{`{"after_finish": "2h"}`: 7200, `{"cron": "0 0 29 2 *"}`: 0} {
		u.Must(http.StatusOK, "PATCH", "/v1/tasks/"+v.ID, `{"description": "renamed", "schedule": `+schedule+`}`)
		u.Must(http.StatusOK, "PATCH", path(j.ID, "/pause"), "")
		due := servertest.Call[reply](u.Client, "PATCH", path(j.ID, "/resume"), "").NextRunAt
		if got := u.jobs()[0]; got.Name != "renamed" || got.ScheduleType != "interval" || got.ScheduleValue != seconds ||
			got.NextRunAt != due || due <= j.NextRunAt {
			t.Errorf("%s: got %+v", schedule, got)
		}
	}
}
