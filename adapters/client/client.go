// Package client is the Go client of a Belfry server's REST interface. It
// imports nothing of the server.
//
// A refusal is an *api.Problem, and errors.Is matches it with a problem.Code.
// Each write carries an Idempotency-Key, so it is safe to send again when the
// server answers 429 or 503, which the client does by itself.
package client

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// DefaultPatience outlasts a cluster's failover.
const DefaultPatience = 20 * time.Second

// Client calls one server as one user. It is safe for concurrent use while its
// fields are left alone; copy it to vary them.
type Client struct {
	// HTTP makes the requests. Give it no Timeout, which would end streams too.
	HTTP      *http.Client
	UserAgent string
	// Owner names the user whose objects an admin or an auditor means.
	Owner string
	// Reason is stored with each write, for the audit.
	Reason string
	// IfMatch has each write refused unless its task or object still has this ETag.
	IfMatch string
	// Patience bounds the waiting for a server that answers 429 or 503.
	Patience time.Duration
	// OnRetry, if set, is told of each such wait.
	OnRetry func(refusal error, wait time.Duration)

	url, token string
}

// New returns a client of the server at an address such as
// http://127.0.0.1:9000. token is an API key or a login token; Login needs none.
func New(address, token string) (*Client, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return nil, errors.New("a server's address is written like http://127.0.0.1:9000")
	}
	return &Client{
		// A redirect would turn a write into a GET, and could take the token elsewhere.
		HTTP:      &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
		UserAgent: "belfry-go", Patience: DefaultPatience,
		url: strings.TrimRight(address, "/"), token: token,
	}, nil
}

// URL is the server's address, with no slash at its end.
func (c *Client) URL() string { return c.url }
