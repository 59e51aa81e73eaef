package compat_test

import (
	"bytes"
	"fmt"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/server/jartest"
	"github.com/belfry/belfry/adapters/server/servertest"
)

const (
	tickTockTask = `{"fileName": "f", "taskType": "RunOnce", "startDateAndTime": "2999-01-01 00:00:00"}`
	event        = `{"scheduledDate": "2999-01-01", "type": "a", "id": "1"}`
)

func receiver(t testing.TB) string {
	s := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(s.Close)
	return s.URL
}

func job(url string) string {
	return `{"name": "n", "url": "` + url + `", "schedule_type": "once", "schedule_value": 86400}`
}

// form returns an upload of the file f, and its Content-Type.
func form(t testing.TB) (body, contentType string) {
	var text bytes.Buffer
	w := multipart.NewWriter(&text)
	file, _ := w.CreateFormFile("file", "f.jar")
	_, _ = file.Write(jartest.Build(t, "Idle", "public class Idle { public static void main(String[] a) {} }"))
	_ = w.Close()
	return text.String(), w.FormDataContentType()
}

func TestWhoMayDoWhat(t *testing.T) {
	t.Parallel()
	url := receiver(t)
	s := servertest.Start(t, "--event-base-url", url)
	upload, formType := form(t)
	owner := s.As("owner@example.com", "operator")
	callers := []struct {
		name string
		servertest.Client
	}{
		{"no token", servertest.Client{T: t, Base: s.Base}}, {"a bad token", servertest.Client{T: t, Base: s.Base, Token: "wrong"}},
		{"a member", s.As("member@example.com", "member")}, {"another operator", s.As("operator@example.com", "operator")},
		{"an auditor", s.As("auditor@example.com", "auditor")}, {"the owner", owner}, {"the admin", s.Client},
	}
	rows := []struct {
		route, body string
		want        [7]int
	}{
		{"GET /", "", [...]int{200, 200, 200, 200, 200, 200, 200}},
		{"GET /health", "", [...]int{200, 200, 200, 200, 200, 200, 200}},
		{"POST /api/auth/register", `{"email": "new@example.com", "password": "password"}`, [...]int{403, 403, 403, 403, 403, 403, 201}},
		{"POST /api/auth/login", `{"email": "owner@example.com", "password": "password"}`, [...]int{200, 200, 200, 200, 200, 200, 200}},
		{"GET /file", "", [...]int{401, 401, 200, 200, 200, 200, 200}},
		{"GET /task", "", [...]int{401, 401, 200, 200, 200, 200, 200}},
		{"GET /file/{id}", "", [...]int{401, 401, 400, 400, 200, 200, 200}},
		{"GET /task/{id}", "", [...]int{401, 401, 400, 400, 200, 200, 200}},
		{"POST /file", upload, [...]int{401, 401, 403, 200, 403, 400, 200}},
		{"POST /task", tickTockTask, [...]int{401, 401, 400, 200, 400, 200, 200}},
		{"PUT /task/{id}", tickTockTask, [...]int{401, 401, 400, 400, 403, 200, 200}},
		{"PATCH /task/{id}", `{"timezone": "PST"}`, [...]int{401, 401, 400, 400, 403, 200, 200}},
		{"DELETE /task/{id}", "", [...]int{401, 401, 400, 400, 403, 204, 204}},
		{"DELETE /file/{id}", "", [...]int{401, 401, 400, 400, 403, 204, 204}},
		{"POST /scheduler/create-event", event, [...]int{401, 401, 201, 201, 403, 201, 201}},
		{"POST /api/jobs", job(url), [...]int{401, 403, 201, 201, 403, 201, 201}},
		{"GET /api/jobs", "", [...]int{401, 403, 200, 200, 200, 200, 200}},
		{"GET /api/jobs/{id}/logs", "", [...]int{401, 403, 404, 404, 404, 200, 404}},
		{"PATCH /api/jobs/{id}/pause", "", [...]int{401, 403, 404, 404, 404, 200, 404}},
		{"PATCH /api/jobs/{id}/resume", "", [...]int{401, 403, 404, 404, 404, 200, 404}},
		{"DELETE /api/jobs/{id}", "", [...]int{401, 403, 404, 404, 404, 200, 404}},
	}
	type operation struct{ Tags []string }
	documented := servertest.Call[struct {
		Paths map[string]map[string]operation
	}](s.Client, "GET", "/openapi.json", "").Paths
	for i, c := range callers {
		owner.Do("POST", "/file", upload, "Content-Type", formType) // unless it is still there
		file := servertest.Call[api.Jar](owner, "GET", "/v1/jars/f", "").ID
		task := path.Base(owner.Must(http.StatusOK, "POST", "/task", tickTockTask))
		number := fmt.Sprint(servertest.Call[struct{ Job struct{ ID int } }](owner, "POST", "/api/jobs", job(url)).Job.ID)
		ids := strings.NewReplacer("file/{id}", "file/"+file, "task/{id}", "task/"+task, "{id}", number)
		for _, row := range rows {
			method, route, _ := strings.Cut(row.route, " ")
			r := c.Do(method, ids.Replace(route), row.body, "Content-Type", formType)
			if r.Status != row.want[i] {
				t.Errorf("%s by %s: got %d, want %d: %s", row.route, c.name, r.Status, row.want[i], r.Body)
			}
			if stranger := strings.Contains(c.name, "member") || strings.Contains(c.name, "another"); stranger &&
				(strings.Contains(r.Body, file) || strings.Contains(r.Body, task)) {
				t.Errorf("%s shows %s the owner's things: %s", row.route, c.name, r.Body)
			}
			if len(documented[route][strings.ToLower(method)].Tags) != 1 {
				t.Errorf("%s is not in the OpenAPI document", row.route)
			}
		}
	}
}

func TestAnonymous(t *testing.T) {
	t.Parallel()
	closed := servertest.Start(t, "--anonymous-from", "10.0.0.0/8")
	closed.Token = ""
	if got := closed.Must(http.StatusUnauthorized, "GET", "/task", "", "X-Forwarded-For", "10.0.0.1"); !strings.Contains(got, "Bearer") ||
		!strings.Contains(got, "--anonymous-from") {
		t.Errorf("the refusal does not name both ways in: %s", got)
	}
	s := servertest.Start(t, "--anonymous-from", "127.0.0.0/8", "--anonymous-host", "jobs.example.com", "--event-base-url", receiver(t))
	s.Token = ""
	s.Must(http.StatusCreated, "POST", "/scheduler/create-event", event)
	s.Must(http.StatusUnauthorized, "GET", "/v1/tasks", "")
	s.Must(http.StatusUnauthorized, "GET", "/api/jobs", "")
	for header, want := range map[string]int{
		"Host: localhost:9000": 200, "Host: [::1]:9000": 200, "Host: scheduler": 200, "Host: JOBS.example.com:9000": 200,
		"Origin: " + s.Base: 200, "Sec-Fetch-Site: none": 200, "Authorization: Bearer wrong": 401,
		"Host: other.example.com": 403, "Host: localhost.example.com": 403, "Origin: https://example.com": 403, "Origin: null": 403,
		"Sec-Fetch-Site: cross-site": 403, "Sec-Fetch-Site: same-site": 403, "Belfry-Run-Id: 1": 403,
	} {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, s.Base+"/task", nil)
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
		if name == "Host" {
			request.Host = value
		}
		response, err := servertest.HTTP(s.Base).Do(request)
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
		if response.StatusCode != want {
			t.Errorf("%s: got %d, want %d", header, response.StatusCode, want)
		}
	}
}

func TestLongListsAreWholeAndStreamed(t *testing.T) {
	t.Parallel()
	const n = 1500 // more than a page of /v1
	s := servertest.Start(t)
	upload, formType := form(t)
	s.Must(http.StatusOK, "POST", "/file", upload, "Content-Type", formType)
	const far = `{"schedule": {"at": "2999-01-01"}, "action": `
	pair := far + `{"jar": {"name": "f"}}}, ` + far + `{"http": {"url": "` + receiver(t) + `"}}}`
	s.Must(http.StatusOK, "POST", "/v1/tasks/batch", `{"tasks": [`+strings.Repeat(pair+",", n-1)+pair+`]}`)
	for _, route := range []string{"/task", "/api/jobs"} {
		if got, length := len(servertest.Call[[]struct{}](s.Client, "GET", route, "")),
			s.Do("GET", route, "").Header.Get("Content-Length"); got != n || length != "" {
			t.Errorf("%s has %d items, and Content-Length %q", route, got, length)
		}
	}
}
