package server_test

import (
	"bufio"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/task"
)

// sized pads a task's description until its JSON has a size.
func sized(size int) string {
	const bare = `{"description":"%s","schedule":{"every":"1h"},"action":{"http":{"url":"` + nowhere + `"}},"queue":"idle"}`
	return fmt.Sprintf(bare, strings.Repeat("x", size-len(bare)+len("%s")))
}

func TestEachLimitFromBothSides(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Set(monday)
	s.Must(201, "PUT", "/v1/queues/idle", `{"paused": true}`)
	s.Create(callTask("past", `{"every": "1s", "start": "2030-01-01"}`, nowhere, `, "queue": "idle"`))
	padded := func(body string, size int) string { return body + strings.Repeat(" ", size-len(body)) }
	for name, c := range map[string]struct {
		route string
		limit int
		body  func(n int) string
	}{
		"task":        {"POST /v1/tasks", task.MaxSize, sized},
		"batch tasks": {"POST /v1/tasks/batch", api.MaxBatchTasks, func(n int) string { return batchOf(n, later) }},
		"batch bytes": {"POST /v1/tasks/batch", api.MaxBatchSize, func(n int) string { return padded(batchOf(1, later), n) }},
		"batch item":  {"POST /v1/tasks/batch", task.MaxSize, func(n int) string { return `{"tasks": [` + sized(n) + `]}` }},
		"rule text": {"POST /v1/tasks", 64 << 10, func(n int) string {
			return callTask("", fmt.Sprintf(`{"rrule": %q, "start": "2099-01-01"}`, padded("FREQ=DAILY", n)), nowhere, "")
		}},
		"day rules": {"POST /v1/tasks", 1000, func(n int) string {
			return callTask("", `{"cron": "@yearly", "except": [{"day": 9}`+strings.Repeat(`, {"day": 9}`, n-1)+`]}`, nowhere, "")
		}},
		"preview": {"POST /v1/schedules/preview", api.MaxPreview, func(n int) string {
			return fmt.Sprintf(`{"schedule": {"cron": "@daily"}, "count": %d}`, n)
		}},
		"backfill": {"POST /v1/tasks/past/backfill", api.MaxBackfill, func(n int) string {
			return fmt.Sprintf(`{"from": "2030-06-01", "to": %q}`, time.Date(2030, 6, 1, 0, 0, n-1, 0, time.UTC).Format(time.RFC3339))
		}},
		"every": {"POST /v1/tasks", 0, func(n int) string {
			return callTask("", fmt.Sprintf(`{"every": "%dms"}`, 1000-n), nowhere, `, "queue": "idle"`)
		}},
		"name":   {"POST /v1/tasks", 128, func(n int) string { return callTask(strings.Repeat("n", n), later, nowhere, "") }},
		"secret": {"PUT /v1/secrets/s", api.MaxSecretSize, func(n int) string { return `{"value": "` + strings.Repeat("s", n) + `"}` }},
	} {
		method, path, _ := strings.Cut(c.route, " ")
		if r := s.Do(method, path, c.body(c.limit)); r.Status >= 300 || strings.Contains(r.Body, `"error"`) {
			t.Errorf("%s at its limit: %d %.300s", name, r.Status, r.Body)
		}
		body := c.body(c.limit + 1)
		if len(body) > api.MaxBatchSize {
			if status := announce(t, s.Client, c.route, len(body)); status != 413 {
				t.Errorf("%s past its limit: %d", name, status)
			}
		} else if r := s.Do(method, path, body); r.Status != 413 && r.Status != 422 && !strings.Contains(r.Body, `"too_large"`) {
			t.Errorf("%s past its limit: %d %.300s", name, r.Status, r.Body)
		}
	}
	if status := announce(t, s.Client, "PUT /v1/jars/big", api.MaxJarSize+1); status != 413 {
		t.Errorf("a jar past its limit: %d", status)
	}
}

// announce sends only the headers of a request, and returns the status that it is refused with.
func announce(t *testing.T, s servertest.Client, route string, size int) int {
	conn, err := net.Dial("tcp", strings.TrimPrefix(s.Base, "http://"))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: belfry\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n", route, s.Token, size)
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode
}

func TestOverloadIsRefusedAndPasses(t *testing.T) {
	t.Parallel()
	s := servertest.New(t)
	stall := s.Stallable()
	s.Restart()
	stall.Lock()
	const flood = 11_000 // more than the backlog and one pass together
	results := make(chan error, flood)
	for range flood {
		go func() {
			_, err := s.Node.Submit(t.Context(), &ledger.Request{Command: &ledger.SaveQueue{Name: "q"}})
			results <- err
		}()
	}
	first := <-results
	r := s.Do("POST", "/v1/tasks", callTask("a", later, nowhere, ""))
	s.Must(200, "GET", "/v1/tasks", "")
	stall.Unlock()
	if !errors.Is(first, problem.Unavailable) || r.Status != 503 || r.Header.Get("Retry-After") == "" {
		t.Errorf("under overload: %v, and %d %s", first, r.Status, r.Body)
	}
	for range flood - 1 {
		if err := <-results; err != nil && !errors.Is(err, problem.Unavailable) {
			t.Fatal(err)
		}
	}
	s.Create(callTask("a", later, nowhere, ""))
}

func TestTLS(t *testing.T) {
	t.Parallel()
	// httptest has a certificate for 127.0.0.1, and a client that trusts it.
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	cert := lender.TLS.Certificates[0]
	key, _ := x509.MarshalPKCS8PrivateKey(cert.PrivateKey)
	file := filepath.Join(t.TempDir(), "both.pem")
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert.Certificate[0]}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	if err := os.WriteFile(file, both, 0o600); err != nil {
		t.Fatal(err)
	}
	s := servertest.Start(t, "--tls-cert", file, "--tls-key", file)
	response, err := lender.Client().Get(s.Base + "/readyz")
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
	if response.StatusCode != 200 || response.TLS == nil {
		t.Errorf("got %+v", response)
	}
}
