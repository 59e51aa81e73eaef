// Package servertest runs a whole server inside a test, on embedded NATS and a
// clock that the test can set, or as the real binary. A package that uses it
// makes Main its TestMain.
package servertest

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/alecthomas/kong"
	"github.com/rs/zerolog"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/server"
	"github.com/belfry/belfry/domain/task"
)

// Patience is how long a test waits for something that should happen.
const Patience = 30 * time.Second

// Server is a running server, and a client of it with the admin's token.
type Server struct {
	*server.Server
	Client
	// Config is used again by Restart.
	Config server.Config
	// ahead is how far the server's clock is from the real one. It keeps ticking.
	ahead atomic.Int64
}

// Start runs a server with these flags until the test ends.
func Start(t testing.TB, flags ...string) *Server {
	t.Helper()
	s := New(t, flags...)
	s.Restart()
	return s
}

// New sets a server up without starting it. Restart starts it.
func New(t testing.TB, flags ...string) *Server {
	t.Helper()
	s := &Server{Client: Client{T: t}}
	defaults := []string{"--data-dir", t.TempDir(), "--listen", "127.0.0.1:0", "--stop-grace", "0s"}
	if _, err := kong.Must(&s.Config.Flags).Parse(append(defaults, flags...)); err != nil {
		t.Fatal(err)
	}
	s.Config.Now, s.Config.Version = s.Now, "test"
	s.Config.Logger = zerolog.New(zerolog.NewTestWriter(t)).Level(zerolog.WarnLevel)
	t.Cleanup(s.Stop)
	return s
}

// Stop stops the server, if it runs.
func (s *Server) Stop() {
	if s.Server != nil {
		http.DefaultClient.CloseIdleConnections()
		s.Server.Stop()
		s.Server = nil
	}
}

// Restart starts the server on the same data, after stopping it if it runs. Its address changes.
func (s *Server) Restart() {
	s.T.Helper()
	s.Stop()
	started, err := server.Start(s.T.Context(), s.Config)
	if err != nil {
		s.T.Fatal(err)
	}
	s.Server, s.Base, s.Token = started, started.URL, started.AdminToken
}

// Now is the server's clock.
func (s *Server) Now() time.Time { return time.Now().Add(time.Duration(s.ahead.Load())).Round(0) }

// Advance steps the server's clock.
func (s *Server) Advance(d time.Duration) {
	if s.ahead.Add(int64(d)); s.Server != nil {
		s.Node.Nudge()
	}
}

// Set steps the server's clock to a time.
func (s *Server) Set(to time.Time) { s.Advance(to.Sub(s.Now())) }

// As adds a user with a role, and returns a client with an API key of theirs. Their password is "password".
func (s *Server) As(email, role string) Client {
	s.T.Helper()
	s.Must(http.StatusCreated, "POST", "/v1/users", `{"email": "`+email+`", "password": "password", "role": "`+role+`"}`)
	return Client{s.T, s.Base, Call[api.Key](s.Client, "POST", "/v1/keys", `{"user": "`+email+`"}`).Token}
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
	response, err := http.DefaultClient.Do(request)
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

// Soon reports whether something becomes true within Patience.
func Soon(done func() bool) bool {
	for deadline := time.Now().Add(Patience); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if done() {
			return true
		}
	}
	return false
}

// Await fails the test unless something becomes true within Patience.
func Await(t testing.TB, what string, done func() bool) {
	t.Helper()
	if !Soon(done) {
		t.Fatalf("gave up waiting until %s", what)
	}
}
