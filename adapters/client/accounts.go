package client

import (
	"context"
	"iter"
	"net/http"

	"github.com/belfry/belfry/adapters/api"
)

// CreateUser adds a user.
func (c *Client) CreateUser(ctx context.Context, u api.NewUser) (api.User, error) {
	return write[api.User](ctx, c, http.MethodPost, path("users"), u)
}

// Users lists users.
func (c *Client) Users(ctx context.Context) iter.Seq2[api.User, error] {
	return list[api.User](ctx, c, path("users"), nil)
}

// User gets a user. Here and below, ref is an address, a number or "me".
func (c *Client) User(ctx context.Context, ref string) (api.User, error) {
	return get[api.User](ctx, c, path("users", ref), nil)
}

// PatchUser changes the fields that the patch holds.
func (c *Client) PatchUser(ctx context.Context, ref string, patch api.UserPatch) (api.User, error) {
	return write[api.User](ctx, c, http.MethodPatch, path("users", ref), patch)
}

// DeleteUser removes a user who has no unfinished task.
func (c *Client) DeleteUser(ctx context.Context, ref string) error {
	return c.remove(ctx, "users", ref)
}

// Login trades a password for a token.
func (c *Client) Login(ctx context.Context, credentials api.Credentials) (api.Login, error) {
	return write[api.Login](ctx, c, http.MethodPost, path("login"), credentials)
}

// CreateKey makes an API key. Its token is shown this once.
func (c *Client) CreateKey(ctx context.Context, k api.NewKey) (api.Key, error) {
	return write[api.Key](ctx, c, http.MethodPost, path("keys"), k)
}

// Keys lists API keys.
func (c *Client) Keys(ctx context.Context) iter.Seq2[api.Key, error] {
	return list[api.Key](ctx, c, path("keys"), nil)
}

// RevokeKey revokes an API key.
func (c *Client) RevokeKey(ctx context.Context, id string) error { return c.remove(ctx, "keys", id) }
