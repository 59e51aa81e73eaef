package server_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/server/servertest"
)

// lateBody runs a function when the client first reads it, which is after the server's 100 Continue.
type lateBody struct {
	io.Reader
	before func()
}

func (b lateBody) Read(p []byte) (int, error) {
	b.before()
	return b.Reader.Read(p)
}

// interrupted makes a request, and runs between once the server has accepted its headers.
func interrupted(t *testing.T, c servertest.Client, route, body string, between func()) (status int, answer string) {
	t.Helper()
	accepted, resume, done := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	method, path, _ := strings.Cut(route, " ")
	late := lateBody{strings.NewReader(body), sync.OnceFunc(func() { close(accepted); <-resume })}
	request, err := http.NewRequestWithContext(t.Context(), method, c.Base+path, late)
	servertest.Check(t, err)
	request.ContentLength = int64(len(body))
	request.Header = http.Header{"Authorization": {"Bearer " + c.Token}, "Expect": {"100-continue"}}
	go func() {
		response, err := (&http.Transport{ExpectContinueTimeout: time.Hour, DisableKeepAlives: true}).RoundTrip(request)
		if err == nil {
			text, _ := io.ReadAll(response.Body)
			status, answer, err = response.StatusCode, string(text), response.Body.Close()
		}
		done <- err
	}()
	select {
	case <-accepted:
	case err := <-done:
		t.Fatalf("%s ended before its body: %d %s %v", route, status, answer, err)
	}
	between()
	close(resume)
	servertest.Check(t, <-done)
	return status, answer
}

func TestARightThatEndsBeforeTheBodyStopsTheWrite(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	other := s.As("other@example.com", "operator")
	theirs := other.Create(callTask("theirs", later, nowhere, "")).ID
	writes := [][2]string{
		{"POST /v1/users", `{"email": "second@example.com", "password": "password", "role": "admin"}`},
		{"PATCH /v1/users/other@example.com", `{"role": "admin"}`},
		{"PATCH /v1/users/me", `{"password": "another password"}`},
		{"POST /v1/keys", `{"user": "other@example.com"}`},
		{"PUT /v1/queues/q", `{"paused": true}`},
		{"PUT /v1/calendars/c", `{"dates": ["2099-12-25"]}`},
		{"PUT /v1/secrets/s?owner=other@example.com", `{"value": "v"}`},
		{"POST /v1/tasks", callTask("", later, nowhere, `, "owner": "other@example.com"`)},
		{"PATCH /v1/tasks/" + theirs, `{"owner": "CALLER"}`},
		{"POST /v1/tasks/batch", `{"tasks": [` + callTask("", later, nowhere, `, "owner": "other@example.com"`) + `]}`},
	}
	for loss, want := range map[string]int{"disabled": 401, "revoked": 401, "password": 401, "lowered": 403} {
		for i, write := range writes {
			email := fmt.Sprint(loss, i, "@example.com")
			admin := s.As(email, "admin")
			if loss == "password" {
				admin.Token = servertest.Call[api.Login](admin, "POST", "/v1/login", `{"email": "`+email+`", "password": "password"}`).Token
			}
			var last uint64
			status, answer := interrupted(t, admin, write[0], strings.ReplaceAll(write[1], "CALLER", email), func() {
				if loss == "revoked" {
					s.Must(204, "DELETE", "/v1/keys/"+all[api.Key](s.Client, "/v1/keys?owner="+email)[0].ID, "")
				} else {
					patches := map[string]string{
						"disabled": `{"disabled": true}`, "lowered": `{"role": "operator"}`, "password": `{"password": "reset by root"}`,
					}
					s.Must(200, "PATCH", "/v1/users/"+email, patches[loss])
				}
				last = s.Node.State().ChangeSeq
			})
			// A batch answers 200, and refuses each item.
			if !strings.Contains(answer, fmt.Sprintf(`"status":%d`, want)) || s.Node.State().ChangeSeq != last {
				t.Errorf("%s, %s: got %d %s, want %d and no change", loss, write[0], status, answer, want)
			}
		}
	}
	if status, answer := interrupted(t, s.As("kept@example.com", "admin"), writes[0][0], writes[0][1], func() {}); status != 201 {
		t.Errorf("an admin who stayed one got %d %s", status, answer)
	}
}
