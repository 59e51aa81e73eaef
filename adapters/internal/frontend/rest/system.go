package rest

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/danielgtaylor/huma/v2"
	json "github.com/goccy/go-json"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/service"
)

func (r *Router) systemRoutes() {
	svc := r.service
	handle(r, operation{route: "GET /v1/events", id: "listEvents", tag: "Audit", summary: "List changes, oldest first", about: "Members and operators get the events about what is theirs."},
		func(c call, q *service.EventQuery) (*reply[api.Page[api.Event]], error) {
			return answer(svc.Events(c, c.Caller, *q))
		})
	handle(r, operation{
		route: "GET /v1/events/stream", id: "streamEvents", tag: "Audit", summary: "Follow events as they come", streams: "text/event-stream",
		about: "Server-sent events, from Last-Event-ID, cursor or since, or else from now. Each id is the event's seq.",
	}, func(c call, q *service.EventQuery) (*huma.StreamResponse, error) {
		q.Cursor = cmp.Or(c.request.Header.Get("Last-Event-ID"), q.Cursor)
		follow, err := svc.FollowEvents(c, c.Caller, *q)
		return r.stream(c, "text/event-stream", func(w io.Writer) error { return follow(sendEvents(w)) }), err
	})
	handle(r, operation{route: "GET /v1/cluster", id: "getCluster", tag: "Server", summary: "Show the nodes, the leader and the load"},
		func(c call, _ *struct{}) (*reply[api.Cluster], error) { return answer(svc.Cluster(c, c.Caller)) })
	handleJSON(r, operation{route: "POST /v1/restore/release", id: "release", tag: "Server", summary: "Let a restored server start runs", example: `{"missed": "skip"}`},
		func(c call, _ *struct{}, given api.Release) (*struct{}, error) {
			return nothing(svc.Release(c, c.Caller, given))
		})
	const stepwise = "For admins. Answers JSON Lines: stage, done and total as it goes, and then a line with result or error."
	handle(r, operation{route: "POST /v1/audit/verify", id: "verifyHistory", tag: "Server", summary: "Check the history against the live state", about: stepwise, streams: jsonLines},
		func(c call, in *struct {
			Expect string `query:"expect" doc:"An earlier head hash that the history must pass through."`
		}) (*huma.StreamResponse, error) {
			job, err := svc.Verify(c, c.Caller, in.Expect)
			return streamSteps(r, c, job), err
		})
	handle(r, operation{route: "POST /v1/audit/rebuild", id: "rebuildProjections", tag: "Server", summary: "Write the KV bucket anew", about: stepwise, streams: jsonLines},
		func(c call, _ *struct{}) (*huma.StreamResponse, error) {
			job, err := svc.Rebuild(c, c.Caller)
			return streamSteps(r, c, job), err
		})
	handle(r, operation{
		route: "GET /v1/backup", id: "getBackup", tag: "Server", summary: "Download a backup", streams: "application/octet-stream",
		about: "For admins. It holds neither the secret key nor the admin token. belfry backup also checks that it is whole.",
	}, func(c call, _ *struct{}) (*huma.StreamResponse, error) {
		send, err := svc.Backup(c, c.Caller)
		return r.stream(c, "application/octet-stream", send), err
	})
}

const (
	jsonLines = "application/jsonl"
	stepGap   = 100 * time.Millisecond
)

func streamSteps[T any](r *Router, c call, job service.Job[T]) *huma.StreamResponse {
	return r.stream(c, jsonLines, func(w io.Writer) error {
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
			return out.Encode(api.Step[T]{Error: api.ProblemOf(r.refusal(c, err))})
		}
		return out.Encode(api.Step[T]{Result: &result})
	})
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
