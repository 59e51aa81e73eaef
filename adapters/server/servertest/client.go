package servertest

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/client"
	"github.com/belfry/belfry/domain/task"
)

// Fields for a task's JSON.
const (
	// Publishes is an action that needs no receiver.
	Publishes = `"action": {"nats": {"subject": "belfry.out.x"}}`
	// Idle is that action, on a schedule that no test reaches.
	Idle = `"schedule": {"every": "24h", "start": "2200-01-01T00:00:00Z"}, ` + Publishes
)

var httpClients sync.Map

// HTTP returns the client for the server at base. It follows no redirect.
// Tests cannot share http.DefaultClient: closing any httptest.Server closes its
// idle connections, which now and then breaks another test's request.
func HTTP(base string) *http.Client {
	c, made := httpClients.Load(base)
	if !made {
		c, _ = httpClients.LoadOrStore(base, &http.Client{
			Transport:     &http.Transport{MaxIdleConnsPerHost: 4096},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		})
	}
	return c.(*http.Client)
}

// Client makes requests with one token, and fails its test when it cannot.
type Client struct {
	T           testing.TB
	Base, Token string
}

// Response is an answer, read whole.
type Response struct {
	Status int
	Header http.Header
	Body   string
}

// Do makes a request. headers holds names and values in turn.
func (c Client) Do(method, path, body string, headers ...string) Response {
	c.T.Helper()
	request, err := http.NewRequestWithContext(c.T.Context(), method, c.Base+path, strings.NewReader(body))
	if err != nil {
		c.T.Fatal(err)
	}
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := HTTP(c.Base).Do(request)
	if err != nil {
		c.T.Fatal(err)
	}
	defer response.Body.Close()
	var text bytes.Buffer
	if _, err := io.Copy(&text, response.Body); err != nil {
		c.T.Fatal(err)
	}
	return Response{response.StatusCode, response.Header, text.String()}
}

// Must makes a request that has to be answered with a status, and returns the body.
func (c Client) Must(status int, method, path, body string, headers ...string) string {
	c.T.Helper()
	r := c.Do(method, path, body, headers...)
	if r.Status != status {
		c.T.Fatalf("%s %s: got %d, want %d: %.2000s", method, path, r.Status, status, r.Body)
	}
	return r.Body
}

// Call makes a request that has to succeed, and decodes its answer.
func Call[T any](c Client, method, path, body string, headers ...string) (answer T) {
	c.T.Helper()
	r := c.Do(method, path, body, headers...)
	if err := json.Unmarshal([]byte(r.Body), &answer); r.Status >= 300 || err != nil {
		c.T.Fatalf("%s %s: got %d (%v): %.2000s", method, path, r.Status, err, r.Body)
	}
	return answer
}

// Create stores a task.
func (c Client) Create(body string) api.Task {
	c.T.Helper()
	return Call[api.Task](c, "POST", "/v1/tasks", body)
}

// Runs returns a task's latest runs, newest first.
func (c Client) Runs(ref string) []api.Run {
	c.T.Helper()
	return Call[api.Page[api.Run]](c, "GET", "/v1/tasks/"+ref+"/runs?limit=1000", "").Items
}

// AwaitRun waits for the task to have a run with a status, and returns the newest such.
func (c Client) AwaitRun(ref string, status task.RunStatus) (found api.Run) {
	c.T.Helper()
	var runs []api.Run
	if !Soon(func() bool {
		runs = c.Runs(ref)
		i := slices.IndexFunc(runs, func(r api.Run) bool { return r.Status == status })
		if i >= 0 {
			found = runs[i]
		}
		return i >= 0
	}) {
		c.T.Fatalf("the task %s has no run that is %s: %+v", ref, status, runs)
	}
	return found
}

// API returns the command line's client, with the same token.
func (c Client) API() *client.Client {
	c.T.Helper()
	made, err := client.New(c.Base, c.Token)
	Check(c.T, err)
	made.HTTP = HTTP(c.Base)
	return made
}

// Verify has the server check its history. expect is an earlier head hash, or "".
func (c Client) Verify(expect string) api.Verification {
	c.T.Helper()
	v, err := c.API().Verify(c.T.Context(), expect, func(string, uint64, uint64) {})
	Check(c.T, err)
	return v
}

// Sound is Verify for a history that must have no problem.
func (c Client) Sound(expect string) api.Verification {
	c.T.Helper()
	v := c.Verify(expect)
	if len(v.Problems) > 0 {
		c.T.Fatalf("verify found %q", v.Problems)
	}
	return v
}
