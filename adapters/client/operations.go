package client

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/belfry/belfry/adapters/api"
)

// Progress is told how far a stage of long work has got. total is zero when it is unknown.
type Progress func(stage string, done, total uint64)

// Verify has the server check its history. expect is an earlier head hash, or "".
func (c *Client) Verify(ctx context.Context, expect string, progress Progress) (api.Verification, error) {
	return steps[api.Verification](ctx, c,
		Request{Method: http.MethodPost, Path: path("audit", "verify"), Query: url.Values{"expect": {expect}}}, progress)
}

// Rebuild has the server write its projections anew.
func (c *Client) Rebuild(ctx context.Context, progress Progress) (api.Rebuilt, error) {
	return steps[api.Rebuilt](ctx, c, Request{Method: http.MethodPost, Path: path("audit", "rebuild")}, progress)
}

// Backup starts a backup. The caller reads and closes it.
func (c *Client) Backup(ctx context.Context) (io.ReadCloser, error) {
	response, err := c.Do(ctx, Request{Path: path("backup")})
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

func steps[T any](ctx context.Context, c *Client, r Request, progress Progress) (result T, err error) {
	response, err := c.Do(ctx, r)
	if err != nil {
		return result, err
	}
	defer response.Body.Close()
	for lines := json.NewDecoder(response.Body); ; {
		var step api.Step[T]
		switch err := lines.Decode(&step); {
		case err != nil:
			return result, fmt.Errorf("the answer of %s broke off: %w", c.url, err)
		case step.Error != nil:
			return result, step.Error
		case step.Result != nil:
			return *step.Result, nil
		}
		progress(step.Stage, step.Done, step.Total)
	}
}
