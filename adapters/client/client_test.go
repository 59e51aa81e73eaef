package client_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/client"
	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/task"
)

func TestMain(m *testing.M) { servertest.Main(m) }

func connect(t *testing.T, address, token string) *client.Client {
	t.Helper()
	c, err := client.New(address, token)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestListsSpanPagesAndStaleWritesAreRefused(t *testing.T) {
	s := servertest.Start(t)
	c, ctx := connect(t, s.Base, s.Token), t.Context()
	tasks := make([]api.Task, 125)
	for i := range tasks {
		tasks[i].Spec = task.Spec{
			Name: fmt.Sprint("t", i), Schedule: schedule.Spec{At: "2131-01-01 09:00"},
			Action: task.Action{Command: &task.CommandAction{Shell: "true"}},
		}
	}
	tasks[7].Timeout = "soon"
	if items, err := c.SaveTasks(ctx, tasks); err != nil || len(items) != 125 || items[7].Error == nil ||
		items[7].Error.Location != "timeout" {
		t.Fatalf("got %+v, %v", items, err)
	}
	all, err := client.Collect(c.Tasks(ctx, client.TaskFilter{}), 0)
	if err != nil || len(all) != 124 || all[123].Name != "t124" {
		t.Fatalf("got %d tasks, %v", len(all), err)
	}
	for i, want := range []error{nil, problem.VersionMismatch} {
		all[0].Description = fmt.Sprint("edit ", i)
		if _, err := c.PutTask(ctx, "t0", all[0]); !errors.Is(err, want) {
			t.Errorf("edit %d: got %v, want %v", i, err, want)
		}
	}
	for _, name := range []string{"none", "..", "t0/runs"} {
		if _, err := c.Task(ctx, name); !errors.Is(err, problem.NotFound) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAnUploadIsSentAgainWholeUnderOneKey(t *testing.T) {
	tries := make(chan string, 3)
	busy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		tries <- r.Header.Get("Idempotency-Key") + " " + string(body)
		if len(tries) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprint(w, `{"name": "report"}`)
	}))
	defer busy.Close()
	if jar, err := connect(t, busy.URL, "token").PutJar(t.Context(), "report", strings.NewReader("bytes")); err != nil ||
		jar.Name != "report" || len(tries) != 2 {
		t.Fatalf("got %+v, %v after %d tries", jar, err, len(tries))
	}
	if first, second := <-tries, <-tries; first != second || first == " bytes" || !strings.HasSuffix(first, " bytes") {
		t.Errorf("the tries were %q and %q", first, second)
	}
}

func TestARedirectIsReportedAndNotFollowed(t *testing.T) {
	moved := httptest.NewServer(http.RedirectHandler("/elsewhere", http.StatusFound))
	defer moved.Close()
	if _, err := connect(t, moved.URL, "token").PauseTask(t.Context(), "a"); err == nil ||
		!strings.Contains(err.Error(), "it redirects to /elsewhere") {
		t.Errorf("got %v", err)
	}
}

func TestItImportsNothingOfTheServer(t *testing.T) {
	deps, err := exec.Command("go", "list", "-deps", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, part := range []string{"nats-io", "belfry/streams", "belfry/projections", "belfry/adapters/serv"} {
		if strings.Contains(string(deps), part) {
			t.Errorf("the client imports %s", part)
		}
	}
}

func TestClientLinksNoEngineAndNoServer(t *testing.T) {
	t.Parallel()
	linked, err := exec.Command("go", "list", "-deps", ".").Output()
	servertest.Check(t, err)
	heavy := regexp.MustCompile(`(?m).*(/schedule|/ledger|rrule-go|nats-io/.*|/huma/.*|/adapters/internal/.*)$`).Find(linked)
	if heavy != nil {
		t.Errorf("the client links %s", heavy)
	}
}

func TestIfMatchGuardsAnyObject(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	c, ctx := connect(t, s.Base, s.Token), t.Context()
	q, err := c.PutQueue(ctx, api.Queue{Name: "q", Concurrency: 1})
	servertest.Check(t, err)
	response, err := c.Do(ctx, client.Request{Path: "/v1/queues/q"})
	servertest.Check(t, err)
	defer response.Body.Close()
	c.IfMatch = response.Header.Get("ETag")
	if c.IfMatch != `"1"` || q.ETag() != c.IfMatch {
		t.Fatalf("the header is %q, and the answer gives %q", c.IfMatch, q.ETag())
	}
	_, err = c.PutQueue(ctx, api.Queue{Name: "q", Concurrency: 2})
	servertest.Check(t, err)
	if err := c.DeleteQueue(ctx, "q"); !errors.Is(err, problem.VersionMismatch) {
		t.Errorf("a stale delete got %v", err)
	}
}

func TestIfMatchOutranksTheVersionThatWasRead(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	c, ctx := connect(t, s.Base, s.Token), t.Context()
	var given api.Task
	given.Schedule.At, given.Action.NATS = "2099-01-01T00:00:00Z", &task.NATSAction{Subject: "belfry.out.x"}
	readTask, err := c.PutTask(ctx, "t", given)
	servertest.Check(t, err)
	readQueue, err := c.PutQueue(ctx, api.Queue{Name: "q"})
	servertest.Check(t, err)
	// Each step sends version 1 in its body; the first save leaves that stale.
	for i, step := range []struct {
		ifMatch string
		want    error
	}{{`"7"`, problem.VersionMismatch}, {"", nil}, {"", problem.VersionMismatch}, {"*", nil}} {
		c.IfMatch, readTask.Description, readQueue.Concurrency = step.ifMatch, strconv.Itoa(i), i
		_, taskErr := c.PutTask(ctx, "t", readTask)
		_, queueErr := c.PutQueue(ctx, readQueue)
		if !errors.Is(taskErr, step.want) || !errors.Is(queueErr, step.want) {
			t.Errorf("step %d: the task got %v and the queue %v, want %v", i, taskErr, queueErr, step.want)
		}
	}
}
