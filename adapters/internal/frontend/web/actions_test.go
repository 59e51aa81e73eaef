package web_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/server/jartest"
	"github.com/belfry/belfry/adapters/server/servertest"
)

const seeOther, invalid = http.StatusSeeOther, http.StatusUnprocessableEntity

func holds(t *testing.T, s *servertest.Server, path string, pieces ...string) {
	t.Helper()
	body := s.Must(http.StatusOK, "GET", path, "")
	for _, piece := range pieces {
		if !strings.Contains(body, piece) {
			t.Errorf("%s lacks %s: %s", path, piece, body)
		}
	}
}

func TestTheTaskForm(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "--sandbox", "off")
	s.Set(time.Date(2031, 3, 20, 12, 0, 0, 0, time.UTC))
	v := enter(s.Client)
	base := []string{"name", " report ", "when", "cron", "schedule.cron", "0 9 1 * *", "does", "command", "action.command.shell", "true"}
	for _, bad := range [][3]string{
		{"labels", "team", `entry 1 has no "="`}, {"action.command.env", "A=1\nA=2", "given twice"}, {"schedule.count", "1,5", "not a number"},
		{"schedule.except", "monday friday", "line of its own"}, {"schedule.only", "week=3", "is not one of"},
		{"timeout", "soon", "not a duration"},
	} {
		says(t, strings.ToLower(v.post(invalid, "/ui/tasks", append(base, bad[0], bad[1])...)), bad[0], bad[2])
	}
	v.post(seeOther, "/ui/tasks", append(base, "action.command.env", "A = 1 \r\n\r\nB=\" x\"\r\n", "schedule.except",
		"August\r\n2031-12-01", "action.http.json", "{")...)
	holds(t, s, "/v1/tasks/report", `"env":{"A":"1","B":" x"}`, `"except":[{"month":"August"},{"date":"2031-12-01"}]`)

	v.post(seeOther, "/ui/tasks/report/backfill", "from", "2031-01-01T00:00", "to", "2031-02-01T09:00")
	holds(t, s, "/v1/events?type=task.run_requested", `"count":2`, `"via":"console"`)
	v.post(seeOther, "/ui/tasks/report/pause")
	v.post(seeOther, "/ui/tasks/report", "version", "1", "when", "at", "schedule.at", "2131-01-01")
	says(t, v.post(http.StatusPreconditionFailed, "/ui/tasks/report", "version", "1", "queue", "other"), "Someone changed this task")
	says(t, v.get("/ui/tasks/report/history"), "schedule.cron 0 9 1 * *", "schedule.at 2131-01-01", "Task paused")
	v.post(seeOther, "/ui/tasks/report/resume")
	holds(t, s, "/v1/tasks/report", `"status":"active"`, `"version":2`)
	v.post(seeOther, "/ui/tasks/report/delete")
	v.post(http.StatusNotFound, "/ui/tasks/report", base...)
}

func TestTheCatalogForms(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	v := enter(s.Client)
	v.post(seeOther, "/ui/queues", "name", "finance", "concurrency", "3", "rate", "0.5", "paused", "on")
	v.post(invalid, "/ui/queues", "name", "finance", "rate", "NaN")
	holds(t, s, "/v1/queues/finance", `"concurrency":3,"rate":0.5,"paused":true`)

	v.upload(seeOther, "/ui/calendars/import", "Bank holidays.ics",
		"\uFEFFBEGIN:VCALENDAR\r\nBEGIN:VEVENT\r\nDTSTART;VALUE=DATE:20311225\r\nRRULE:FREQ=YEARLY\r\nEND:VEVENT\r\nEND:VCALENDAR\r\n")
	v.post(http.StatusConflict, "/ui/calendars", "name", "Bank-holidays")
	v.post(seeOther, "/ui/calendars", "name", "Bank-holidays", "edit", "true", "dates", "2031-05-01,\r\n\r\n2031-01-01", "weekend", "friday")
	holds(t, s, "/v1/calendars/Bank-holidays", `"dates":["2031-01-01","2031-05-01"],"weekend":["friday"]`, "FREQ=YEARLY")

	v.post(seeOther, "/ui/secrets", "name", "db", "value", "correct horse")
	holds(t, s, "/v1/secrets", `"name":"db"`)
	for _, gone := range [][2]string{{"queues", "finance"}, {"calendars", "Bank-holidays"}, {"secrets", "db"}} {
		v.post(seeOther, "/ui/"+gone[0]+"/delete", "name", gone[1])
		holds(t, s, "/v1/"+gone[0], `"items":[]`)
	}

	v.post(seeOther, "/ui/users", "email", "new@example.com", "password", "password", "role", "member")
	v.post(seeOther, "/ui/users/1", "role", "operator", "max_tasks", "10000", "call_rate", "7")
	if u := servertest.Call[api.User](s.Client, "GET", "/v1/users/1", ""); u.Role != "operator" || u.MaxTasks != 0 || u.CallRate != 7 {
		t.Errorf("the user is %+v", u)
	}
	enter(s.As("auditor@example.com", "auditor")).post(http.StatusForbidden, "/ui/users/1/delete")
	v.post(seeOther, "/ui/users/1/delete")
	s.Must(http.StatusNotFound, "GET", "/v1/users/1", "")
}

func TestUploadingJars(t *testing.T) {
	t.Parallel()
	jar := string(jartest.Build(t, "Report", reporter))
	s := servertest.Start(t)
	v := enter(s.Client)
	v.upload(invalid, "/ui/jars", "notes.jar", "not a zip")
	v.upload(seeOther, "/ui/jars", "report (1).jar", jar)
	says(t, v.get("/ui/jars"), "report-1 Report", "1 version")
	says(t, v.upload(http.StatusConflict, "/ui/jars?new=true", "report-1.jar", jar), "Choose it in the list")
	v.post(seeOther, "/ui/jars/delete", "name", "report-1")
	s.Must(http.StatusNotFound, "GET", "/v1/jars/report-1", "")
}

func TestHintsNameAPage(t *testing.T) {
	t.Parallel()
	v := enter(servertest.Start(t).Client)
	form := []string{"when", "every", "schedule.every", "1d", "does", "http", "action.http.url", "http://127.0.0.1:9/?k=${secret:none}"}
	says(t, v.post(invalid, "/ui/tasks", form...), "on the Secrets page")
}
