package upkeep_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/streams/broker"
)

func TestMain(m *testing.M) { servertest.Main(m) }

const day = 24 * time.Hour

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
		servertest.Check(s.T, s.Keeper.Tidy(s.T.Context()))
		return s.Stream(broker.LogStream).FirstSeq > end
	})
}

func events(c servertest.Client, query string) []api.Event {
	c.T.Helper()
	return servertest.Call[api.Page[api.Event]](c, "GET", "/v1/events?"+query, "").Items
}
