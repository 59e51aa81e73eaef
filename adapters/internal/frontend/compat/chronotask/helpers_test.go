package chronotask_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/belfry/belfry/adapters/server/servertest"
)

var flags = []string{"--open-registration", "--allow-target", "127.0.0.1"}

type job struct {
	ID                        int
	Name, URL, Method, Status string
	Headers, Payload          json.RawMessage
	ScheduleType              string `json:"schedule_type"`
	ScheduleValue             int64  `json:"schedule_value"`
	NextRunAt                 int64  `json:"next_run_at"`
	FailureCount              int    `json:"failure_count"`
	LastError                 string `json:"last_error"`
}

type attempt struct {
	ID            int64
	JobID         int     `json:"job_id"`
	AttemptNumber int     `json:"attempt_number"`
	StatusCode    int     `json:"status_code"`
	ResponseBody  string  `json:"response_body"`
	ResponseSize  int     `json:"response_size"`
	ErrorMessage  *string `json:"error_message"`
}

type reply struct {
	Message, Token string
	UserID         int
	Job            job
	NextRunAt      int64 `json:"next_run_at"`
}

// user is a ChronoTask client.
type user struct{ servertest.Client }

func signUp(t *testing.T, base, email string) user {
	t.Helper()
	u, body := user{servertest.Client{T: t, Base: base}}, `{"email": "`+email+`", "password": "yourpassword123"}`
	u.Must(http.StatusCreated, "POST", "/api/auth/register", body)
	u.Token = servertest.Call[reply](u.Client, "POST", "/api/auth/login", body).Token
	return u
}

func receiver(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	s := httptest.NewServer(handler)
	t.Cleanup(s.Close)
	return s
}

func path(id int, rest string) string { return fmt.Sprintf("/api/jobs/%d%s", id, rest) }

func (u user) schedule(url, kind string, seconds int) job {
	u.T.Helper()
	body := fmt.Sprintf(`{"name": "a job", "url": %q, "schedule_type": %q, "schedule_value": %d}`, url, kind, seconds)
	return servertest.Call[reply](u.Client, "POST", "/api/jobs", body).Job
}

func (u user) jobs() []job { return servertest.Call[[]job](u.Client, "GET", "/api/jobs", "") }

func (u user) logs(id int) []attempt {
	return servertest.Call[[]attempt](u.Client, "GET", path(id, "/logs"), "")
}

// await waits for a job to have a status and a number of attempts.
func (u user) await(id int, status string, attempts int) (found job) {
	u.T.Helper()
	if !servertest.Soon(func() bool {
		logged, all := len(u.logs(id)), u.jobs()
		found = all[slices.IndexFunc(all, func(j job) bool { return j.ID == id })]
		return found.Status == status && logged == attempts
	}) {
		u.T.Fatalf("never %s with %d attempts: %+v, %+v", status, attempts, found, u.logs(id))
	}
	return found
}

func (u user) refused(status int, method, path, body string) string {
	u.T.Helper()
	var refusal struct{ Error string }
	if text := u.Must(status, method, path, body); json.Unmarshal([]byte(text), &refusal) != nil || refusal.Error == "" {
		u.T.Fatalf("%s %s: got %s", method, path, text)
	}
	return refusal.Error
}
