package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/client"
	"github.com/belfry/belfry/domain/problem"
)

// reconnectWait is how long a follower waits between tries of a server that has gone.
const reconnectWait = time.Second

// awaitServer is for a follower that was cut off by cause. Unless that is a
// refusal, it waits until the server is back: a local one perhaps at another address.
func awaitServer(ctx context.Context, cause error, connect func() (*client.Client, error)) (*client.Client, error) {
	if _, refused := errors.AsType[*api.Problem](cause); ctx.Err() != nil || refused && !errors.Is(cause, problem.Unavailable) {
		return nil, cmp.Or(ctx.Err(), cause)
	}
	note("--- the server has gone; waiting for it")
	for pause(ctx, reconnectWait) {
		if server, err := connect(); err == nil && server.Stream(ctx, client.Request{Path: "/readyz"}, io.Discard) == nil {
			return server, nil
		}
	}
	return nil, ctx.Err()
}
