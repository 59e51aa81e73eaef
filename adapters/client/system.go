package client

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/belfry/belfry/adapters/api"
)

// EventFilter picks events. Its zero value picks every change.
type EventFilter struct {
	Task, Actor string
	// Type is such as task.updated, or its first word.
	Type         string
	Since, Until string
	// Runs adds run events to the changes.
	Runs bool
}

func (f EventFilter) query() url.Values {
	return url.Values{
		"task": {f.Task}, "actor": {f.Actor}, "type": {f.Type}, "since": {f.Since}, "until": {f.Until}, "runs": {strconv.FormatBool(f.Runs)},
	}
}

// Events lists events, oldest first.
func (c *Client) Events(ctx context.Context, f EventFilter) iter.Seq2[api.Event, error] {
	return list[api.Event](ctx, c, path("events"), f.query())
}

// FollowEvents calls each with the events after the one whose Seq is after; with
// zero, from f.Since or else from now. It returns nil once f.Until has passed.
func (c *Client) FollowEvents(ctx context.Context, f EventFilter, after uint64, each func(api.Event) error) error {
	query := f.query()
	if after != 0 {
		query.Set("cursor", strconv.FormatUint(after, 10))
	}
	response, err := c.Do(ctx, Request{Path: path("events", "stream"), Query: query})
	if err != nil {
		return err
	}
	defer response.Body.Close()
	for lines := bufio.NewReader(response.Body); ; {
		line, err := lines.ReadBytes('\n')
		if err == io.EOF && f.Until != "" {
			return nil
		} else if err != nil {
			return fmt.Errorf("the stream of events broke off: %w", cmp.Or(ctx.Err(), err))
		}
		if data, ok := bytes.CutPrefix(line, []byte("data: ")); ok {
			var e api.Event
			if err := json.Unmarshal(data, &e); err != nil {
				return fmt.Errorf("read an event: %w", err)
			}
			if err := each(e); err != nil {
				return err
			}
		}
	}
}

// Cluster gets the nodes, the leader and the load.
func (c *Client) Cluster(ctx context.Context) (api.Cluster, error) {
	return get[api.Cluster](ctx, c, path("cluster"), nil)
}

// Release lets a restored server start runs.
func (c *Client) Release(ctx context.Context, choice api.Release) error {
	return c.Stream(ctx, Request{Method: http.MethodPost, Path: path("restore", "release"), JSON: choice}, io.Discard)
}

// Link logs whoever opens it in to the console, as the client's user.
type Link struct {
	URL       string    `json:"url"`
	ExpiresAt time.Time `json:"expires_at"`
}

// ConsoleLink makes a Link.
func (c *Client) ConsoleLink(ctx context.Context) (Link, error) {
	link, err := write[api.ConsoleLink](ctx, c, http.MethodPost, path("console", "link"), nil)
	if err != nil {
		return Link{}, err
	}
	return Link{c.url + link.Path, link.ExpiresAt}, nil
}
