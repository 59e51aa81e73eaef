package rest

import (
	"bufio"
	"cmp"
	"fmt"
	"io"

	"github.com/danielgtaylor/huma/v2"
	json "github.com/goccy/go-json"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/service"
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
