package upkeep_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/client"
	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/streams/broker"
)

func TestMain(m *testing.M) { servertest.Main(m) }

const (
	publishes = `"action": {"nats": {"subject": "belfry.out.x"}}`
	// idle never runs by itself.
	idle = `"schedule": {"every": "24h", "start": "2200-01-01T00:00:00Z"}, ` + publishes
	day  = 24 * time.Hour
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func state(s *servertest.Server, stream string) jetstream.StreamState {
	s.T.Helper()
	state, err := s.Log.State(s.T.Context(), stream)
	check(s.T, err)
	return state
}

// createMany stores n tasks with the same fields.
func createMany(c servertest.Client, n int, fields string) {
	c.T.Helper()
	for ; n > 0; n -= api.MaxBatchTasks {
		body := `{"tasks": [` + strings.Repeat(`{`+fields+`},`, min(n, api.MaxBatchTasks)-1) + `{` + fields + `}]}`
		if answer := c.Must(http.StatusOK, "POST", "/v1/tasks/batch", body); strings.Contains(answer, `"error"`) {
			c.T.Fatalf("%.500s", answer)
		}
	}
}

// expire lets the default retention pass, and waits until the log has dropped all that it held.
func expire(s *servertest.Server) {
	s.T.Helper()
	end := s.Node.State().Seq
	s.Advance(31 * day)
	n := 0
	servertest.Await(s.T, "the log is trimmed", func() bool {
		n++ // a snapshot needs something new
		s.Do("PUT", "/v1/queues/filler", fmt.Sprintf(`{"concurrency": %d}`, end*1000+uint64(n)))
		check(s.T, s.Keeper.Tidy(s.T.Context()))
		return state(s, broker.LogStream).FirstSeq > end
	})
}

func goClient(c servertest.Client) *client.Client {
	c.T.Helper()
	made, err := client.New(c.Base, c.Token)
	check(c.T, err)
	return made
}

func verify(c servertest.Client, expect string) api.Verification {
	c.T.Helper()
	v, err := goClient(c).Verify(c.T.Context(), expect, func(string, uint64, uint64) {})
	check(c.T, err)
	return v
}

func sound(c servertest.Client) api.Verification {
	c.T.Helper()
	v := verify(c, "")
	if len(v.Problems) > 0 {
		c.T.Fatalf("verify found %q", v.Problems)
	}
	return v
}

func events(c servertest.Client, query string) []api.Event {
	c.T.Helper()
	return servertest.Call[api.Page[api.Event]](c, "GET", "/v1/events?"+query, "").Items
}
