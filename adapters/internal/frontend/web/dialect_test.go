package web_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/adapters/server/servertest"
)

func TestTheFormChoosesADialect(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Set(time.Date(2031, 3, 1, 0, 0, 0, 0, time.UTC))
	v := enter(s.Client)
	const line = "0 45 7 ? * 2-6"
	form := []string{"name", "new", "when", "cron", "schedule.cron", line, "does", "http", "action.http.url", "http://127.0.0.1:9/"}
	says(t, v.post(invalid, "/ui/tasks", form...), "Monday to Friday", "Tuesday to Saturday")
	says(t, v.post(http.StatusOK, "/ui/preview", append(form, "schedule.dialect", "quartz")...), "At 07:45 on Monday to Friday")
	v.post(seeOther, "/ui/tasks", append(form, "schedule.dialect", "quartz")...)
	holds(t, s, "/v1/tasks/new", `"dialect":"quartz"`, `"next_run_at":"2031-03-03T07:45:00Z"`)
	// The hidden dialect field is still sent when another kind of schedule is chosen.
	v.post(seeOther, "/ui/tasks/new", "when", "every", "schedule.every", "P1W", "schedule.dialect", "quartz", "schedule.start", "2040-01-01")

	s.StoreCron("old", line)
	for _, page := range []string{"/ui/tasks", "/ui/tasks/old", "/ui/tasks/old/edit"} {
		says(t, v.get(page), "may not be what was meant", "as quartz it runs at 07:45 on Monday to Friday")
	}
	v.post(seeOther, "/ui/tasks/old", "when", "cron", "schedule.cron", line, "schedule.dialect", "", "schedule.end", "2040-01-01")
	holds(t, s, "/v1/tasks/old", `"end":"2040-01-01"`, `"next_run_at":"2031-03-01T07:45:00Z"`)
	v.post(seeOther, "/ui/tasks/old", "schedule.dialect", "quartz")
	if page := v.get("/ui/tasks/old"); strings.Contains(page, "may not be what was meant") {
		t.Error("the warning outlasts the choice")
	}
}
