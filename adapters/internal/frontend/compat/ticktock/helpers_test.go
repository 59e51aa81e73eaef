package ticktock_test

import (
	"bytes"
	"encoding/json"
	"mime/multipart"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/server/jartest"
	"github.com/belfry/belfry/adapters/server/servertest"
)

// monday is when the tests' clock starts.
var monday = time.Date(2029, 1, 1, 12, 0, 0, 0, time.UTC)

// client is a Tick-Tock client: it has no token. Admin looks at the same things through /v1.
type client struct {
	servertest.Client
	Admin *servertest.Server
}

func start(t *testing.T, flags ...string) client {
	t.Helper()
	s := servertest.New(t, append(flags, "--anonymous-from", "127.0.0.1")...)
	s.Set(monday)
	s.Restart()
	return client{servertest.Client{T: t, Base: s.Base}, s}
}

func jarSaying(t testing.TB, words string) string {
	return string(jartest.Build(t, "Say", `public class Say { public static void main(String[] a) { System.out.print("`+words+`"); } }`))
}

type part struct{ name, fileName, content string }

func (c client) post(parts ...part) servertest.Response {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for _, p := range parts {
		if p.fileName == "" {
			_ = form.WriteField(p.name, p.content)
		} else {
			w, _ := form.CreateFormFile(p.name, p.fileName)
			_, _ = w.Write([]byte(p.content))
		}
	}
	_ = form.Close()
	return c.Do("POST", "/file", body.String(), "Content-Type", form.FormDataContentType())
}

// idIn reads the id at the end of an answer's link.
func (c client) idIn(r servertest.Response, words, path string) string {
	c.T.Helper()
	id, ok := strings.CutPrefix(r.Body, words+" => "+c.Base+path)
	if r.Status != http.StatusOK || !ok {
		c.T.Fatalf("got %d: %s", r.Status, r.Body)
	}
	return id
}

func (c client) upload(parts ...part) string {
	c.T.Helper()
	return c.idIn(c.post(parts...), "File uploaded successfully", "/file/")
}

func (c client) uploadAs(name string) string {
	c.T.Helper()
	return c.upload(part{"file", name + ".jar", jarSaying(c.T, "sent")})
}

func (c client) save(method, path, body string) string {
	c.T.Helper()
	return c.idIn(c.Do(method, path, body), "Task received", "/task/")
}

// times gives up to most of the due times that are left.
func (c client) times(id string, most int) (times []string) {
	c.T.Helper()
	for _, o := range servertest.Call[api.Occurrences](c.Admin.Client, "GET",
		"/v1/tasks/"+id+"/occurrences?count="+strconv.Itoa(most), "").Occurrences {
		times = append(times, o.At.Format(time.RFC3339))
	}
	return times
}

// codes gives a refusal's codes, with spaces between. A list is in brackets.
func codes(t testing.TB, r servertest.Response) string {
	t.Helper()
	type fault struct{ ErrorCode, Status string }
	var one fault
	var many []fault
	switch {
	case r.Status != http.StatusBadRequest:
		t.Fatalf("got %d, want 400: %s", r.Status, r.Body)
	case json.Unmarshal([]byte(r.Body), &one) == nil:
		return one.ErrorCode + one.Status
	case json.Unmarshal([]byte(r.Body), &many) != nil:
		t.Fatalf("not a refusal: %s", r.Body)
	}
	var all []string
	for _, f := range many {
		all = append(all, f.ErrorCode)
	}
	return "[" + strings.Join(all, " ") + "]"
}

func (c client) refuses(want, method, path, body string) {
	c.T.Helper()
	if r := c.Do(method, path, body); codes(c.T, r) != want {
		c.T.Errorf("%s %s %s: got %s, want %s", method, path, body, r.Body, want)
	}
}

// shows compares a task, all but its ids.
func (c client) shows(id, want string) {
	c.T.Helper()
	text := c.Must(http.StatusOK, "GET", "/task/"+id, "")
	var got, wanted map[string]any
	if json.Unmarshal([]byte(text), &got) != nil || json.Unmarshal([]byte(want), &wanted) != nil || got["taskId"] != id {
		c.T.Fatalf("got %s, want %s", text, want)
	}
	delete(got, "taskId")
	for list, idKey := range map[string]string{"exclusions": "exclusionId", "schedulings": "schedulingId"} {
		entries, _ := got[list].([]any)
		for _, e := range entries {
			entry := e.(map[string]any)
			if entry["taskId"] != id || entry[idKey] == nil {
				c.T.Errorf("an entry lacks its ids: %s", text)
			}
			delete(entry, "taskId")
			delete(entry, idKey)
		}
	}
	if !reflect.DeepEqual(got, wanted) {
		c.T.Errorf("got %s\nwant %s", text, want)
	}
}
