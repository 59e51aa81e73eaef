package client

import (
	"context"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strconv"

	"github.com/belfry/belfry/adapters/api"
)

// RunFilter picks runs. Its zero value picks all.
type RunFilter struct {
	// Task is an id or a name.
	Task string
	// Status is one status, or several with commas.
	Status string
}

// Runs lists runs, newest first.
func (c *Client) Runs(ctx context.Context, f RunFilter) iter.Seq2[api.Run, error] {
	route := path("runs")
	if f.Task != "" {
		route = path("tasks", f.Task, "runs")
	}
	return list[api.Run](ctx, c, route, url.Values{"status": {f.Status}})
}

// Run gets a run.
func (c *Client) Run(ctx context.Context, id string) (api.Run, error) {
	return get[api.Run](ctx, c, path("runs", id), nil)
}

// RunTask queues a run of a task now.
func (c *Client) RunTask(ctx context.Context, ref string) (api.Run, error) {
	return write[api.Run](ctx, c, http.MethodPost, path("tasks", ref, "run"), nil)
}

// Backfill queues a task's due times in a past range. The run's id stands for them all.
func (c *Client) Backfill(ctx context.Context, ref string, b api.Backfill) (api.Backfilled, error) {
	return write[api.Backfilled](ctx, c, http.MethodPost, path("tasks", ref, "backfill"), b)
}

// CancelRun cancels a run. A running one shows cancelled once it has stopped.
func (c *Client) CancelRun(ctx context.Context, id string) (api.Run, error) {
	return write[api.Run](ctx, c, http.MethodPost, path("runs", id, "cancel"), nil)
}

// RetryRun gives another attempt to a run that did not succeed.
func (c *Client) RetryRun(ctx context.Context, id string) (api.Run, error) {
	return write[api.Run](ctx, c, http.MethodPost, path("runs", id, "retry"), nil)
}

// OutputOptions picks a run's output.
type OutputOptions struct {
	// Attempt counts from 1. Zero is the latest.
	Attempt int
	// Follow goes on until the attempt ends, or with no Attempt until the run does.
	Follow bool
}

// Output copies a run's output, or its response body, to w.
func (c *Client) Output(ctx context.Context, id string, o OutputOptions, w io.Writer) error {
	query := url.Values{"attempt": {strconv.Itoa(o.Attempt)}, "follow": {strconv.FormatBool(o.Follow)}}
	return c.Stream(ctx, Request{Path: path("runs", id, "output"), Query: query}, w)
}
