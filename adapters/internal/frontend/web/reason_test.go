package web_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/domain/task"
)

func TestReasonsShowTheirTimesInTheViewersZone(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Set(time.Date(2031, 3, 3, 9, 30, 0, 0, time.UTC))
	s.Must(http.StatusCreated, "PUT", "/v1/calendars/days", `{"dates": ["2031-03-04", "2031-12-25"]}`)
	const schedule = `{"cron": "0 10 * * MON,TUE", "timezone": "UTC", "calendar": "days", "roll": "next"}`
	id := s.Create(`{"name": "a", "schedule": ` + schedule + `, "action": {"command": {"shell": "true"}}}`).ID
	s.Must(http.StatusOK, "POST", "/v1/tasks/a/pause", "", "Belfry-Reason", "until 2031-03-03T11:00:00Z")
	s.Advance(time.Hour)
	s.Must(http.StatusOK, "POST", "/v1/tasks/a/resume", "")
	skipped := s.AwaitRun("a", task.Skipped)

	v := enter(s.Client)
	v.cookie += "; belfry_zone=Asia/Tokyo"
	says(t, v.get("/ui/runs/"+skipped.ID), "paused the task at Mon 3 Mar 2031 18:3")
	says(t, v.get("/ui/tasks/"+id), "JST (until 2031-03-03T11:00:00Z)")
	says(t, v.get("/ui/tasks/"+id+"?at=2031-03-03"), "The run due at Mon 3 Mar 2031 19:00:00 JST was skipped")
	says(t, v.get("/ui/tasks/"+id+"?at=2031-03-04"), "so it was moved to Wed 5 Mar 2031 19:00:00 JST.")
}
