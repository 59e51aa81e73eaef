package operation

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"time"

	json "github.com/goccy/go-json"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/service"
	"github.com/belfry/belfry/domain/account"
)

var events = []Operation{{
	ID: "listEvents", Route: "GET /v1/events", Needs: account.Read,
	Summary: "List changes, oldest first", About: "Members and operators get the events about what is theirs.",
	Handler: answers(func(c *Call, q *service.EventQuery, _ *none) (api.Page[api.Event], error) {
		return c.Service.Events(c, c.Caller, *q)
	}),
}, {
	ID: "streamEvents", Route: "GET /v1/events/stream", Needs: account.Read, Summary: "Follow events as they come",
	About: "Server-sent events, from Last-Event-ID, cursor or since, or else from now. Each id is the event's seq.",
	Handler: streams("text/event-stream", func(c *Call, q *service.EventQuery) (sender, error) {
		q.Cursor = cmp.Or(c.Request.Header.Get("Last-Event-ID"), q.Cursor)
		follow, err := c.Service.FollowEvents(c, c.Caller, *q)
		return func(w io.Writer) error { return follow(sendEvents(w)) }, err
	}),
}}

const (
	jsonLines = "application/jsonl"
	stepwise  = "For admins. Answers JSON Lines: stage, done and total as it goes, and then a line with result or error."
	stepGap   = 100 * time.Millisecond
)

var system = []Operation{{
	ID: "getCluster", Route: "GET /v1/cluster", Needs: account.Watch, Summary: "Show the nodes, the leader and the load",
	Handler: answers(func(c *Call, _, _ *none) (api.Cluster, error) { return c.Service.Cluster(c, c.Caller) }),
}, {
	ID: "release", Route: "POST /v1/restore/release", Command: "restore.release", Needs: account.Administer,
	Summary: "Let a restored server start runs", Example: `{"missed": "skip"}`,
	Handler: does(func(c *Call, _ *none, given *api.Release) error { return c.Service.Release(c, c.Caller, *given) }),
}, {
	ID: "verifyHistory", Route: "POST /v1/audit/verify", Needs: account.Administer,
	Summary: "Check the history against the live state", About: stepwise,
	Handler: streams(jsonLines, func(c *Call, p *expectedHash) (sender, error) {
		job, err := c.Service.Verify(c, c.Caller, p.Expect)
		return sendSteps(c, job), err
	}),
}, {
	ID: "rebuildProjections", Route: "POST /v1/audit/rebuild", Needs: account.Administer, Summary: "Write the KV bucket anew", About: stepwise,
	Handler: streams(jsonLines, func(c *Call, _ *none) (sender, error) {
		job, err := c.Service.Rebuild(c, c.Caller)
		return sendSteps(c, job), err
	}),
}, {
	ID: "getBackup", Route: "GET /v1/backup", Needs: account.Administer, Summary: "Download a backup",
	About:   "For admins. It holds neither the secret key nor the admin token. belfry backup also checks that it is whole.",
	Handler: streams("application/octet-stream", func(c *Call, _ *none) (sender, error) { return c.Service.Backup(c, c.Caller) }),
}, {
	ID: "createConsoleLink", Route: "POST /v1/console/link", Needs: account.SelfService,
	Summary: "Make a link that logs you in to the console",
	About:   "It lasts 5 minutes and works once. If you ask with an API key, revoking the key ends the session too.",
	Handler: answers(func(c *Call, _, _ *none) (api.ConsoleLink, error) { return c.ConsoleLink(c.Caller) }),
}}

type expectedHash struct {
	Expect string `query:"expect" doc:"An earlier head hash that the history must pass through."`
}

func sendSteps[T any](c *Call, job service.Job[T]) sender {
	return func(w io.Writer) error {
		out := json.NewEncoder(w)
		var shown string
		var at time.Time
		result, err := job(func(stage string, done, total uint64) {
			if stage != shown || time.Since(at) > stepGap {
				shown, at = stage, time.Now()
				_ = out.Encode(api.Step[T]{Stage: stage, Done: done, Total: total}) // a caller that has gone ends the job by its context
			}
		})
		if err != nil {
			return out.Encode(api.Step[T]{Error: c.Refusal(err)})
		}
		return out.Encode(api.Step[T]{Result: &result})
	}
}

func sendEvents(w io.Writer) func(*api.Event) error {
	out := bufio.NewWriter(w)
	return func(e *api.Event) error {
		if e == nil {
			if out.Buffered() == 0 {
				_, _ = out.WriteString(":\n\n") // a comment, which keeps proxies from closing a quiet stream
			}
			return out.Flush()
		}
		data, err := json.Marshal(e)
		if err == nil {
			_, err = fmt.Fprintf(out, "id: %d\ndata: %s\n\n", e.Seq, data)
		}
		return err
	}
}
