// Package servertest runs a whole server inside a test, on embedded NATS and a
// clock that the test can set, or as the real binary. A package that uses it
// makes Main its TestMain.
package servertest

import (
	"net/http"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/alecthomas/kong"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"
	"golang.org/x/crypto/bcrypt"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/server"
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
	// passed is the part of that which the server takes for time that has really passed.
	passed atomic.Int64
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
	s.Config.Now, s.Config.Version, s.Config.HashCost = s.Now, "test", bcrypt.MinCost
	began := time.Now()
	s.Config.Uptime = func() time.Duration { return time.Since(began) + time.Duration(s.passed.Load()) }
	s.Config.Logger = zerolog.New(zerolog.NewTestWriter(t)).Level(zerolog.WarnLevel)
	t.Cleanup(s.Stop)
	return s
}

// Stop stops the server, if it runs.
func (s *Server) Stop() {
	if s.Server != nil {
		HTTP(s.Base).CloseIdleConnections() // a stop waits for those that were never used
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

// Stallable returns a lock that stalls the writer while it is held. It takes effect at the next start.
func (s *Server) Stallable() sync.Locker {
	// The writer reads the clock in each pass.
	stall := new(sync.RWMutex)
	s.Config.Now = func() time.Time {
		if _, file, _, _ := runtime.Caller(2); strings.HasSuffix(file, "streams/writer/lead.go") {
			stall.RLock()
			defer stall.RUnlock()
		}
		return s.Now()
	}
	return stall
}

// Now is the server's clock.
func (s *Server) Now() time.Time { return time.Now().Add(time.Duration(s.ahead.Load())).Round(0) }

// Advance lets time pass at once.
func (s *Server) Advance(d time.Duration) {
	s.ahead.Add(int64(d))
	s.passed.Add(int64(d))
	s.Jump(0)
}

// Jump steps the server's wall clock, with no time passing.
func (s *Server) Jump(d time.Duration) {
	s.ahead.Add(int64(d))
	if s.Server != nil {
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

// Stream returns the state of one of the server's streams.
func (s *Server) Stream(name string) jetstream.StreamState {
	s.T.Helper()
	state, err := s.Log.State(s.T.Context(), name)
	Check(s.T, err)
	return state
}

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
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
