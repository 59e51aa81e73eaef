package client

import (
	"context"
	"io"
	"iter"
	"net/http"

	"github.com/belfry/belfry/adapters/api"
)

// PutJar uploads a jar. Other bytes under the same name are a new version.
func (c *Client) PutJar(ctx context.Context, name string, jar io.ReadSeeker) (api.Jar, error) {
	return Call[api.Jar](ctx, c, Request{
		Method: http.MethodPut, Path: path("jars", name), Body: jar, ContentType: "application/octet-stream",
		Header: http.Header{"Expect": {"100-continue"}}, // so that a refusal comes before the upload
	})
}

// Jars lists jars.
func (c *Client) Jars(ctx context.Context) iter.Seq2[api.Jar, error] {
	return list[api.Jar](ctx, c, path("jars"), nil)
}

// Jar gets a jar with its versions.
func (c *Client) Jar(ctx context.Context, name string) (api.Jar, error) {
	return get[api.Jar](ctx, c, path("jars", name), nil)
}

// DeleteJar deletes a jar that no unfinished task needs.
func (c *Client) DeleteJar(ctx context.Context, name string) error {
	return c.remove(ctx, "jars", name)
}

// PutQueue replaces the limits of the queue q.Name. A q that was read from the
// server carries its Version, and is refused if the queue has changed since.
func (c *Client) PutQueue(ctx context.Context, q api.Queue) (api.Queue, error) {
	limits := api.Queue{Concurrency: q.Concurrency, Rate: q.Rate, Paused: q.Paused, Owners: q.Owners}
	return write[api.Queue](ctx, c.expecting(q.ETag()), http.MethodPut, path("queues", q.Name), limits)
}

// Queues lists the queues that have limits or work.
func (c *Client) Queues(ctx context.Context) iter.Seq2[api.Queue, error] {
	return list[api.Queue](ctx, c, path("queues"), nil)
}

// Queue gets a queue.
func (c *Client) Queue(ctx context.Context, name string) (api.Queue, error) {
	return get[api.Queue](ctx, c, path("queues", name), nil)
}

// DeleteQueue deletes a queue that no unfinished task uses.
func (c *Client) DeleteQueue(ctx context.Context, name string) error {
	return c.remove(ctx, "queues", name)
}

// PutSecret sets a secret's value, which is never shown again.
func (c *Client) PutSecret(ctx context.Context, name, value string) (api.Secret, error) {
	return write[api.Secret](ctx, c, http.MethodPut, path("secrets", name), api.SecretValue{Value: value})
}

// Secrets lists the names of secrets.
func (c *Client) Secrets(ctx context.Context) iter.Seq2[api.Secret, error] {
	return list[api.Secret](ctx, c, path("secrets"), nil)
}

// DeleteSecret deletes a secret that no unfinished task uses.
func (c *Client) DeleteSecret(ctx context.Context, name string) error {
	return c.remove(ctx, "secrets", name)
}
