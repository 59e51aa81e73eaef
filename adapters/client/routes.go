package client

import (
	"context"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/belfry/belfry/adapters/api"
)

// path joins and escapes the parts of a route. Dots are escaped in a name made
// of them, which a server would otherwise read as a step up.
func path(parts ...string) string {
	route := "/v1"
	for _, part := range parts {
		part = url.PathEscape(part)
		if strings.Trim(part, ".") == "" {
			part = strings.ReplaceAll(part, ".", "%2E")
		}
		route += "/" + part
	}
	return route
}

func get[T any](ctx context.Context, c *Client, path string, query url.Values) (T, error) {
	return Call[T](ctx, c, Request{Path: path, Query: query})
}

func write[T any](ctx context.Context, c *Client, method, path string, body any) (T, error) {
	return Call[T](ctx, c, Request{Method: method, Path: path, JSON: body})
}

func (c *Client) remove(ctx context.Context, noun, name string) error {
	return c.Stream(ctx, Request{Method: http.MethodDelete, Path: path(noun, name)}, io.Discard)
}

// list walks a list's pages as the caller asks for more. An error is the last
// thing that it yields. The pages grow, so both a glance and a full walk are cheap.
func list[T any](ctx context.Context, c *Client, path string, query url.Values) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for cursor, size := "", 10; ; size = min(size*10, api.MaxPageSize) {
			paged := url.Values{"cursor": {cursor}, "limit": {strconv.Itoa(size)}}
			for name, values := range query {
				paged[name] = values
			}
			page, err := get[api.Page[T]](ctx, c, path, paged)
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, item := range page.Items {
				if !yield(item, nil) {
					return
				}
			}
			cursor = page.Next
			if cursor == "" {
				return
			}
		}
	}
}

// Collect gathers a list: all of it, or if limit is above zero at most that many.
func Collect[T any](items iter.Seq2[T, error], limit int) ([]T, error) {
	all := []T{}
	for item, err := range items {
		if err != nil {
			return nil, err
		}
		all = append(all, item)
		if len(all) == limit {
			break
		}
	}
	return all, nil
}
