package compat_test

import (
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/belfry/belfry/adapters/server/servertest"
)

// BenchmarkCreate compares each dialect with the same task through /v1, from 32 clients a core.
func BenchmarkCreate(b *testing.B) {
	url := receiver(b)
	const at = `"schedule": {"at": "2999-01-01T00:00:00Z"}, `
	call := `"action": {"http": {"url": "` + url + `"}}}`
	for _, way := range []struct{ name, path, body string }{
		{"jar/v1", "/v1/tasks", `{` + at + `"action": {"jar": {"name": "f"}}}`},
		{"jar/ticktock", "/task", tickTockTask},
		{"http/v1", "/v1/tasks", `{` + at + call},
		{"http/chronotask", "/api/jobs", job(url)},
		{"named/v1", "/v1/tasks", `{"name": "a_#", ` + at + call},
		{"named/createevent", "/scheduler/create-event", `{"scheduledDate": "2999-01-01T00:00:00Z", "type": "a", "id": "#"}`},
	} {
		b.Run(way.name, func(b *testing.B) {
			s := servertest.Start(b, "--event-base-url", url)
			upload, formType := form(b)
			s.Must(http.StatusOK, "POST", "/file", upload, "Content-Type", formType)
			var serial atomic.Int64
			b.SetParallelism(32)
			b.ReportAllocs()
			b.ResetTimer()
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					if r := s.Do("POST", way.path,
						strings.Replace(way.body, "#", strconv.FormatInt(serial.Add(1), 10), 1)); r.Status > http.StatusCreated {
						b.Errorf("got %d: %s", r.Status, r.Body)
					}
				}
			})
			b.StopTimer()
		})
	}
}
