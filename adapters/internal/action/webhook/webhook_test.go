package webhook

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"go.uber.org/goleak"

	"github.com/belfry/belfry/adapters/internal/action"
	"github.com/belfry/belfry/domain/task"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newRunner(t testing.TB, allow ...netip.Prefix) *Runner {
	r := New(NewGuard(allow))
	t.Cleanup(r.Close)
	return r
}

// clock stands still until it is moved. It starts an hour ahead, so no socket reaches a deadline that is read from it.
type clock struct {
	start  time.Time
	passed atomic.Int64
}

func (c *clock) now() time.Time           { return c.start.Add(time.Duration(c.passed.Load())) }
func (c *clock) advance(by time.Duration) { c.passed.Add(int64(by)) }

func runnerWithClock(t testing.TB) (*Runner, *clock) {
	c := &clock{start: time.Now().Add(time.Hour)}
	r := newWithClock(NewGuard(nil), c.now)
	t.Cleanup(r.Close)
	return r, c
}

func jobOf(call task.HTTPAction) *action.Job {
	return &action.Job{
		TaskID: "task", RunID: "run", Attempt: 2, ScheduledAt: time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC),
		Private: true, Timeout: 30 * time.Second, Action: task.Action{HTTP: &call},
	}
}

type received struct {
	*http.Request
	body string
}

// recorder answers /redirect?status=&to= as asked, and records every other request.
func recorder(t *testing.T) (url string, requests chan received) {
	requests = make(chan received, 16)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.URL.Path != "/redirect" {
			requests <- received{r, string(body)}
			return
		}
		w.Header().Set("Location", r.URL.Query().Get("to"))
		w.WriteHeader(map[string]int{"302": 302, "303": 303, "307": 307}[r.URL.Query().Get("status")])
	}))
	t.Cleanup(server.Close)
	return server.URL, requests
}

func succeed(t *testing.T, r *Runner, job *action.Job) {
	t.Helper()
	if result := r.Run(t.Context(), job); result.Outcome != action.Succeeded {
		t.Fatalf("got %+v", result)
	}
}

func fail(t *testing.T, r *Runner, job *action.Job, reason string) {
	t.Helper()
	result := r.Run(t.Context(), job)
	if result.Outcome != action.Failed || !strings.Contains(result.Reason, reason) || strings.Contains(result.Reason, "hunter2") {
		t.Errorf("got %+v, want a failure by %q", result, reason)
	}
}

func TestTheRequest(t *testing.T) {
	t.Parallel()
	url, requests := recorder(t)
	succeed(t, newRunner(t), jobOf(task.HTTPAction{
		URL:     strings.Replace(url, "//", "//ann:p%40ss@", 1) + "/a//b/../%2F?q=é x#fragment",
		JSON:    []byte(`{"a":1}`),
		Headers: task.Headers{"x-mine": "é", "Cookie": "a=b;c", "content-length": "1", "Belfry-Run-Id": "forged", "host": "virtual"},
	}))
	got := <-requests
	if got.Method != http.MethodPost || got.RequestURI != "/a//b/../%2F?q=%C3%A9%20x" || got.body != `{"a":1}` || got.Host != "virtual" {
		t.Errorf("got %s %s for %s with %q", got.Method, got.RequestURI, got.Host, got.body)
	}
	for name, want := range map[string]string{
		"Belfry-Task-Id": "task", "Belfry-Run-Id": "run", "Belfry-Attempt": "2", "Belfry-Scheduled-At": "2030-01-02T03:04:05Z",
		"Idempotency-Key": "run", "Content-Type": "application/json", "X-Mine": "é", "Cookie": "a=b;c",
		"Authorization": "Basic YW5uOnBAc3M=",
	} {
		if values := strings.Join(got.Header.Values(name), ","); values != want {
			t.Errorf("%s: got %q, want %q", name, values, want)
		}
	}
}

func TestURLsAreSentAsWritten(t *testing.T) {
	t.Parallel()
	base, _ := parseURL(nil, "https://example.com/a%2Fb/é/c")
	for text, want := range map[string]string{
		"/a%2Fb/café":                         "example.com /a%2Fb/caf%C3%A9",
		"/a%2fb c/{x}|[y];z=1?q={é}+%2B":      "example.com /a%2fb%20c/%7Bx%7D%7C[y];z=1?q={%C3%A9}+%2B",
		"d%3Fé":                               "example.com /a%2Fb/%C3%A9/d%3F%C3%A9",
		"https://Bücher.example:8443":         "xn--bcher-kva.example:8443 /",
		"https://b%C3%BCcher.example/":        "xn--bcher-kva.example /",
		"https://faß.example/":                "xn--fa-hia.example /",
		"https://例え。テスト/":                     "xn--r8jz45g.xn--zckzah /",
		"http://my_service/":                  "my_service /",
		"http://[::1]:80/":                    "[::1]:80 /",
		"http://\u0301a.example/":             errBadHost.Error(),
		"http://" + strings.Repeat("a", 5000): errLongHost.Error(),
		"http://" + strings.Repeat("é", 5000): errLongHost.Error(),
	} {
		u, err := parseURL(base, text)
		got := fmt.Sprint(err)
		if err == nil {
			got = u.Host + " " + u.RequestURI()
		}
		if got != want {
			t.Errorf("%.60s: got %s, want %s", text, got, want)
		}
	}

	url, requests := recorder(t)
	// These are the full-width forms of the loopback address.
	wide := strings.Replace(url, "127.0.0.1", "１２７。０。０。１", 1)
	succeed(t, newRunner(t), jobOf(task.HTTPAction{URL: wide + "/a%2Fb/café", Body: strings.Repeat("x", 1<<20)}))
	if got := <-requests; "http://"+got.Host != url || got.RequestURI != "/a%2Fb/caf%C3%A9" || len(got.body) != 1<<20 {
		t.Errorf("got %s for %s, with %d bytes", got.RequestURI, got.Host, len(got.body))
	}
}

func TestBadInputSendsNothing(t *testing.T) {
	t.Parallel()
	url, requests := recorder(t)
	for reason, call := range map[string]task.HTTPAction{
		"URL":            {URL: url + "/hunter2\r\nX: y"},
		"http or https":  {URL: "file:///hunter2"},
		"method":         {URL: url, Method: "GET / HTTP/1.1\r\n"},
		"line break":     {URL: url, Headers: task.Headers{"X": "hunter2\r\nY: z"}},
		"bad name":       {URL: url, Headers: task.Headers{"X: y": "z"}},
		"signing secret": {URL: url, SigningSecret: "empty"},
	} {
		fail(t, newRunner(t), jobOf(call), reason)
	}
	if len(requests) > 0 {
		t.Error("a request was sent")
	}
}

func TestSignaturesVerifyWithTheStandardsLibrary(t *testing.T) {
	t.Parallel()
	url, requests := recorder(t)
	const receiversKey = "whsec_c2VjcmV0IGtleQ=="
	for _, key := range []string{receiversKey, "secret key"} {
		job := jobOf(task.HTTPAction{URL: url, Body: "é", SigningSecret: "name"})
		job.SigningKey = key
		succeed(t, newRunner(t), job)
		got := <-requests
		verifier, err := standardwebhooks.NewWebhook(receiversKey)
		if err == nil {
			err = verifier.Verify([]byte(got.body), got.Header)
		}
		if err != nil || got.Header.Get("Webhook-Id") != "run" {
			t.Errorf("%s: %v, with %v", key, err, got.Header)
		}
	}
	for _, key := range []string{"", "whsec_", "whsec_!"} {
		if _, err := signingKey(key); err == nil {
			t.Errorf("%q is accepted", key)
		}
	}
}

func TestRedirects(t *testing.T) {
	t.Parallel()
	url, here := recorder(t)
	elsewhere, there := recorder(t)
	r := newRunner(t)
	via := func(status, to string) *action.Job {
		job := jobOf(task.HTTPAction{
			URL:  strings.Replace(url, "//", "//ann:hunter2@", 1) + "/redirect?status=" + status + "&to=" + to,
			Body: "text", Headers: task.Headers{"X-Key": "hunter2"}, FollowRedirects: true,
		})
		job.SigningKey = "key"
		return job
	}
	credentials := func(got received) int {
		return len(got.Header["X-Key"]) + len(got.Header["Authorization"]) + len(got.Header["Webhook-Signature"])
	}
	succeed(t, r, via("307", "/next"))
	if got := <-here; got.Method != http.MethodPost || got.body != "text" || credentials(got) != 3 {
		t.Errorf("307 to the same host: got %s %q %v", got.Method, got.body, got.Header)
	}
	succeed(t, r, via("302", elsewhere))
	if got := <-there; got.Method != http.MethodGet || got.body != "" || credentials(got) != 0 {
		t.Errorf("302 to another: got %s %q %v", got.Method, got.body, got.Header)
	}
	fail(t, r, via("303", "file:///hunter2"), "not a valid http")
	fail(t, r, via("307", "%23again"), "more than 10 redirects")
	unasked := via("302", "/next")
	unasked.Action.HTTP.FollowRedirects = false
	fail(t, r, unasked, "HTTP status 302")
	unasked.Action.HTTP.SuccessBelow = 400
	succeed(t, r, unasked)
}

func TestTheGuardJudgesEveryConnection(t *testing.T) {
	t.Parallel()
	url, requests := recorder(t)
	r := newRunner(t)
	job := jobOf(task.HTTPAction{URL: url})
	succeed(t, r, job)
	<-requests
	// A connection to this server now lies in the pool.
	job.Private = false
	fail(t, r, job, "--allow-target")
	job.Action.HTTP.URL = strings.Replace(url, "127.0.0.1", "localhost", 1)
	fail(t, r, job, "--allow-target")

	second, err := net.Listen("tcp", "127.0.0.2:0")
	if err != nil {
		t.Skipf("this host has one loopback address: %v", err)
	}
	defer func() { _ = second.Close() }()
	r = newRunner(t, netip.MustParsePrefix("127.0.0.1/32"))
	job.Action.HTTP = &task.HTTPAction{URL: url + "/redirect?status=302&to=http://" + second.Addr().String(), FollowRedirects: true}
	fail(t, r, job, "127.0.0.2 is a private")
	if len(requests) > 0 {
		t.Error("a refused request arrived")
	}
}

func TestTLSIsVerified(t *testing.T) {
	t.Parallel()
	plain, _ := recorder(t)
	peers := make(chan string, 3)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		peers <- r.RemoteAddr
		if r.URL.Path == "/down" {
			http.Redirect(w, r, plain, http.StatusFound)
		}
	}))
	defer server.Close()
	r, clock := runnerWithClock(t)
	job := jobOf(task.HTTPAction{URL: server.URL, FollowRedirects: true})
	fail(t, r, job, "certificate")
	r.tls.RootCAs = server.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs
	succeed(t, r, job)
	clock.advance(probation)
	job.Action.HTTP.URL += "/down"
	fail(t, r, job, "from https to http")
	if first, second := <-peers, <-peers; first != second {
		t.Error("the connection was not reused")
	}
}
