package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/belfry/belfry/adapters/api"
)

// maxRefusal bounds what is read of an answer that is not a success.
const maxRefusal = 1 << 20

// Request is any request, for routes that have no method of their own.
type Request struct {
	// Method is GET if empty.
	Method string
	// Path is already escaped, as in /v1/cluster.
	Path string
	// Query's empty values are left out.
	Query  url.Values
	Header http.Header
	// JSON is encoded as the body.
	JSON any
	// Body is sent from its start, as ContentType, without being held in memory.
	Body        io.ReadSeeker
	ContentType string
}

// Call makes a request and decodes its JSON answer.
func Call[T any](ctx context.Context, c *Client, r Request) (answer T, err error) {
	response, err := c.Do(ctx, r)
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusNoContent {
		err = json.Unmarshal(body, &answer)
	}
	if err != nil {
		return answer, fmt.Errorf("read the answer of %s: %w", c.url, err)
	}
	return answer, nil
}

// Stream makes a request and copies its answer to w as it comes.
func (c *Client) Stream(ctx context.Context, r Request, w io.Writer) error {
	response, err := c.Do(ctx, r)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(w, response.Body)
	return err
}

// Do makes a request, and returns its answer if that is a success. The caller
// reads and closes the body.
func (c *Client) Do(ctx context.Context, r Request) (*http.Response, error) {
	if r.JSON != nil {
		body, err := encode(r.JSON)
		if err != nil {
			return nil, err
		}
		r.Body, r.ContentType = bytes.NewReader(body), "application/json"
	}
	key := rand.Text()
	for left := c.Patience; ; {
		response, err := c.send(ctx, &r, key)
		if err != nil || response.StatusCode/100 == 2 {
			return response, err
		}
		refusal := c.refusal(response)
		seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16) // one second if it is absent
		wait := time.Duration(max(seconds, 1)) * time.Second
		left -= wait
		if left < 0 || refusal.Status != http.StatusTooManyRequests && refusal.Status != http.StatusServiceUnavailable {
			return nil, refusal
		}
		if c.OnRetry != nil {
			c.OnRetry(refusal, wait)
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(wait):
		}
	}
}

// expecting returns a client whose writes need the ETag of what was read, unless IfMatch names another.
func (c *Client) expecting(etag string) *Client {
	guarded := *c
	guarded.IfMatch = cmp.Or(c.IfMatch, etag)
	return &guarded
}

// encode leaves <, > and & alone, since a task's JSON body is sent on as it is written.
func encode(value any) ([]byte, error) {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(body.Bytes()), err
}

func (c *Client) send(ctx context.Context, r *Request, key string) (*http.Response, error) {
	query := url.Values{"owner": {c.Owner}}
	maps.Copy(query, r.Query)
	maps.DeleteFunc(query, func(name string, _ []string) bool { return query.Get(name) == "" })
	request, err := http.NewRequestWithContext(ctx, r.Method, c.url+r.Path, nil)
	if err != nil {
		return nil, err
	}
	request.URL.RawQuery = query.Encode()
	set := func(name, value string) {
		if value != "" {
			request.Header.Set(name, value)
		}
	}
	set("User-Agent", c.UserAgent)
	set("Content-Type", r.ContentType)
	if c.token != "" {
		set("Authorization", "Bearer "+c.token)
	}
	if request.Method != http.MethodGet {
		set("Idempotency-Key", key)
		set("If-Match", c.IfMatch)
		set("Belfry-Reason", strings.Join(strings.Fields(c.Reason), " "))
	}
	maps.Copy(request.Header, r.Header)
	if r.Body != nil {
		if request.ContentLength, err = r.Body.Seek(0, io.SeekEnd); err != nil {
			return nil, fmt.Errorf("measure the body: %w", err)
		}
		body := &loan{from: r.Body}
		defer body.recall()
		if _, err = r.Body.Seek(0, io.SeekStart); err != nil {
			return nil, fmt.Errorf("rewind the body: %w", err)
		}
		request.Body = io.NopCloser(body)
	}
	response, err := c.HTTP.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, &Unreachable{URL: c.url, Err: failed.Err}
	}
	return response, err
}

// refusal reads and closes an answer that is not a success.
func (c *Client) refusal(response *http.Response) *api.Problem {
	defer response.Body.Close()
	var p api.Problem
	if err := json.NewDecoder(io.LimitReader(response.Body, maxRefusal)).Decode(&p); err != nil || p.Code == "" {
		p = api.Problem{Detail: fmt.Sprintf("%s answered %s, and not as Belfry would", c.url, response.Status), Hint: "check the address"}
		if to := response.Header.Get("Location"); to != "" {
			p.Hint = "it redirects to " + to
		}
	}
	p.Status, p.Title = response.StatusCode, cmp.Or(p.Title, http.StatusText(response.StatusCode))
	return &p
}

// Unreachable is a request that got no answer. A write may still have been stored.
type Unreachable struct {
	URL string
	Err error
}

func (e *Unreachable) Error() string { return fmt.Sprintf("no answer from %s: %v", e.URL, e.Err) }

// Unwrap returns the network's error.
func (e *Unreachable) Unwrap() error { return e.Err }
