package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/valyala/fasthttp"
)

// belfry is the real binary, serving with its default settings.
type belfry struct {
	*group
	binary                      string
	address, natsAddress, token string
	// env holds the settings that open a door which is shut by default.
	env    []string
	client *http.Client
	// loader sends the creates, at less cost to the shared cores than client would.
	loader *fasthttp.HostClient
}

func startBelfry(ctx context.Context, b *bench, g *group, t tuning) (system, error) {
	address, err := freeAddress()
	if err != nil {
		return nil, err
	}
	s := &belfry{
		group: g, binary: b.binary, address: address,
		client: &http.Client{Transport: &http.Transport{}, Timeout: 2 * time.Minute},
		loader: &fasthttp.HostClient{Addr: address, ReadTimeout: 2 * time.Minute, MaxIdemponentCallAttempts: 1},
	}
	if t.NATS {
		if s.natsAddress, err = freeAddress(); err != nil {
			return nil, err
		}
		s.env = append(s.env, "BELFRY_NATS_LISTEN="+s.natsAddress)
	}
	if t.Dialects {
		s.env = append(s.env, "BELFRY_EVENT_BASE_URL="+string(b.sink))
	}
	return s, s.serve(ctx)
}

// command runs the binary with none of the caller's own Belfry settings.
func (s *belfry) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, s.binary, append(args, "--data-dir", s.data())...)
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "BELFRY_") }), s.env...)
	return cmd
}

// serve starts the server and returns once it is ready. Stopping the group is a kill -9.
func (s *belfry) serve(ctx context.Context) error {
	p, err := s.launch(s.command(ctx, "serve", "--listen", s.address), os.Kill)
	if err != nil {
		return err
	}
	if err := p.await(ctx, func() error { return s.call(ctx, "GET /readyz", "", nil) }); err != nil {
		return err
	}
	token, err := os.ReadFile(filepath.Join(s.data(), "admin.token"))
	s.token = string(bytes.TrimSpace(token))
	return err
}

func (s *belfry) close() {
	s.client.CloseIdleConnections()
	s.loader.CloseIdleConnections()
}

// send makes a request as the admin, such as "GET /v1/tasks", and returns the body of a success.
func (s *belfry) send(ctx context.Context, route, contentType string, body io.Reader) ([]byte, error) {
	method, path, _ := strings.Cut(route, " ")
	req, err := http.NewRequestWithContext(ctx, method, "http://"+s.address+path, body)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "Bearer "+s.token)
	req.Header.Set("Content-Type", contentType)
	resp, err := s.client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	switch {
	case resp.StatusCode >= 300:
		err = fmt.Errorf("%s: %s: %.200s", route, resp.Status, answer)
	case resp.Request.URL.Path != req.URL.Path && strings.Contains(resp.Request.URL.Path, "login"):
		err = fmt.Errorf("%s: sent to the login page", route)
	}
	return answer, err
}

// call sends JSON, and decodes the answer unless into is nil.
func (s *belfry) call(ctx context.Context, route, body string, into any) error {
	answer, err := s.send(ctx, route, "application/json", strings.NewReader(body))
	if err != nil || into == nil {
		return err
	}
	return json.Unmarshal(answer, into)
}

// metrics reads the named series. A name stands with its labels, as /metrics prints it.
func (s *belfry) metrics(ctx context.Context, names ...string) ([]float64, error) {
	page, err := s.send(ctx, "GET /metrics", "", nil)
	if err != nil {
		return nil, err
	}
	values := make([]float64, len(names))
	for i, name := range names {
		_, rest, found := strings.Cut(string(page), "\n"+name+" ")
		if !found {
			return nil, errors.New("/metrics has no " + name)
		}
		number, _, _ := strings.Cut(rest, "\n")
		if values[i], err = strconv.ParseFloat(number, 64); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func (s *belfry) counts(ctx context.Context) (counts, error) {
	values, err := s.metrics(ctx, `belfry_tasks{status="active"}`, `belfry_runs_total{status="succeeded"}`)
	if err != nil {
		return counts{}, err
	}
	return counts{Pending: int(values[0]), Done: int(values[1])}, nil
}

// lag is the seconds by which the KV bucket trails the log.
func (s *belfry) lag(ctx context.Context) (float64, error) {
	values, err := s.metrics(ctx, "belfry_projection_lag_seconds")
	if err != nil {
		return 0, err
	}
	return values[0], nil
}

// caughtUp waits until the KV bucket has all of the log, so that its work falls in no later measurement.
func (s *belfry) caughtUp(ctx context.Context) error {
	quiet := 0
	err := poll(ctx, 100*time.Millisecond, 5*time.Minute, func() (bool, error) {
		lag, err := s.lag(ctx)
		quiet++
		if lag > 0 {
			quiet = 0
		}
		return quiet == 3, err
	})
	if err != nil {
		return fmt.Errorf("wait for the KV bucket: %w", err)
	}
	return nil
}

// openConsole follows the login link of belfry console, and keeps the cookie.
func (s *belfry) openConsole(ctx context.Context) error {
	out, err := output(s.command(ctx, "console"))
	if err != nil {
		return err
	}
	_, link, _ := strings.Cut(string(out), s.address)
	link, _, _ = strings.Cut(link, "\n")
	s.client.Jar, _ = cookiejar.New(nil) // it has no way to fail
	return s.call(ctx, "GET "+link, "", nil)
}
