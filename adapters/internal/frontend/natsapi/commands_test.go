package natsapi_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	natsserver "github.com/nats-io/nats-server/v2/server"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/domain/task"
)

func TestEveryCommand(t *testing.T) {
	t.Parallel()
	s := start(t)
	c := connect(t, s.NATSURL(), s.Token)
	key := must[api.Key](c, "key.create", "")
	for _, step := range []struct{ command, body, status, holds string }{
		{"task.create", `{"name": "a", ` + yearly + `}`, "", `"name":"a"`},
		{"task.batch", `{"tasks": [{"name": "b", ` + yearly + `}, {}]}`, "", `"error"`},
		{"task.put", `{"task": "c", "jitter": "1s", ` + yearly + `}`, "", `"name":"c"`},
		{"task.patch", `{"task": "c", "jitter": null, "labels": {"k": "<v>"}}`, "", `"k":"<v>"`},
		{"task.patch", `{"labels": {}}`, "422", `"location":"task"`},
		{"task.pause", `{"task": "a"}`, "", `"status":"paused"`},
		{"task.pause", ``, "422", `"location":"task"`},
		{"task.resume", `{"task": "a"}`, "", `"status":"active"`},
		{"queue.put", `{"name": "default", "paused": true}`, "", `"paused":true`},
		{"task.backfill", `{"task": "b", "from": "2020-01-01", "to": "2021-06-01"}`, "", `"count":2`},
		{"task.delete", `{"task": "c"}`, "", ``},
		{"task.get", `{"task": "c"}`, "404", `not_found`},
		{"task.get", `{"task": "a", "as_of": "2999-01-01"}`, "", `"name":"a"`},
		{"schedule.preview", `{"schedule": {"cron": "0 9 * * *"}, "from": "2030-01-01", "count": 1}`, "", `2030-01-01T09:00:00Z`},
		{"calendar.put", `{"name": "off", "dates": ["2030-01-01"]}`, "", `2030-01-01`},
		{"calendar.import", `{"name": "off", "file": "01/02/2030,Feast"}`, "422", `"location":"date_order"`},
		{"calendar.import", `{"name": "off", "file": "01/02/2030,Feast", "date_order": "day-first"}`, "", `"names":{"2030-02-01":"Feast"}`},
		{"calendar.delete", `{"name": "off"}`, "", ``},
		{"queue.put", `{"name": "q", "concurrency": 2}`, "", `"concurrency":2`},
		{"queue.delete", `{"name": "q"}`, "", ``},
		{"secret.put", `{"name": "db", "value": "v"}`, "", `"name":"db"`},
		{"secret.delete", `{"name": "db"}`, "", ``},
		{"jar.delete", `{"name": "none"}`, "404", `not_found`},
		{"user.create", `{"email": "a@example.com", "password": "password"}`, "", `"role":"member"`},
		{"user.patch", `{"user": "a@example.com", "role": "auditor"}`, "", `"role":"auditor"`},
		{"user.delete", `{"user": "a@example.com"}`, "", ``},
		{"key.delete", `{"id": "` + key.ID + `"}`, "", ``},
		{"restore.release", `{"missed": "maybe"}`, "422", `"location":"missed"`},
		{"task.create", `{"name": "` + strings.Repeat("x", task.MaxSize) + `"}`, "413", `too_large`},
	} {
		if status, answer := c.ask(step.command, step.body); status != step.status || !strings.Contains(answer, step.holds) {
			t.Errorf("%s %.100s: got %q %s", step.command, step.body, status, answer)
		}
	}
	run := `{"run": "` + must[api.Run](c, "task.run", `{"task": "a"}`).ID + `"}`
	for _, step := range []struct {
		command string
		want    task.RunStatus
	}{{"run.cancel", task.Cancelled}, {"run.get", task.Cancelled}, {"run.retry", task.Queued}} {
		if got := must[api.Run](c, step.command, run).Status; got != step.want {
			t.Errorf("%s: the run is %s", step.command, got)
		}
	}
}

func TestRefusalsAndIdempotencyAreThoseOfREST(t *testing.T) {
	t.Parallel()
	s := start(t)
	member := s.As("m@example.com", "member")
	c := connect(t, s.NATSURL(), member.Token)
	for _, body := range []string{
		`{"schedule": {"cron": "61 * * * *"}, "action": {"http": {"url": "https://example.com"}}}`, `{"title": "x"}`, `{"name": `,
		`{"schedule": {"every": "1h"}, "action": {"command": {"shell": "true"}}}`,
	} {
		want := member.Do("POST", "/v1/tasks", body)
		if status, answer := c.ask("task.create", body); status != strconv.Itoa(want.Status) || answer != strings.TrimSpace(want.Body) {
			t.Errorf("%s:\nNATS %s %s\nREST %d %s", body, status, answer, want.Status, want.Body)
		}
	}

	admin, body := connect(t, s.NATSURL(), s.Token), `{`+yearly+`}`
	first := must[api.Task](admin, "task.create", body, "idempotency-key", "k", "Belfry-Reason", "asked for")
	if again := servertest.Call[api.Task](s.Client, "POST", "/v1/tasks", body, "Idempotency-Key", "k"); again.ID != first.ID {
		t.Errorf("the key made two tasks")
	}
	if status, _ := admin.ask("task.pause", `{"task": "`+first.ID+`"}`, "If-Match", `"7"`); status != "412" {
		t.Errorf("a wrong If-Match got %q", status)
	}
	e := servertest.Call[api.Page[api.Event]](s.Client, "GET", "/v1/events?task="+first.ID, "").Items
	if len(e) != 1 || e[0].Via != "nats" || e[0].Actor != "admin" || e[0].Reason != "asked for" {
		t.Errorf("the audit has %+v", e)
	}
}

func TestPlainPublishesAreCarriedOut(t *testing.T) {
	t.Parallel()
	s := start(t)
	c := connect(t, s.NATSURL(), s.Token)
	const n = 3000 // more than there are workers
	for range n {
		if err := c.Publish("belfry.cmd.task.create", []byte(`{`+yearly+`}`)); err != nil {
			t.Fatal(err)
		}
	}
	servertest.Await(t, "all are stored", func() bool { return s.Node.State().All.Count(task.Active) == n })
}

func TestNodesOfAClusterShareCommands(t *testing.T) {
	t.Parallel()
	external, err := natsserver.NewServer(&natsserver.Options{
		Host: "127.0.0.1", Port: -1, JetStream: true, StoreDir: t.TempDir(), NoSigs: true,
	})
	if err != nil {
		t.Fatal(err)
	}
	external.Start()
	t.Cleanup(external.Shutdown)
	if !external.ReadyForConnections(servertest.Patience) {
		t.Fatal("NATS did not start")
	}
	secret := strings.Repeat("s", 32)
	flags := []string{"--nats-url", external.ClientURL(), "--nats-trust-sync", "--admin-token", secret, "--secret-key", secret}
	s, _ := servertest.Start(t, flags...), servertest.Start(t, flags...)
	c := connect(t, external.ClientURL(), "")
	if status, _ := c.ask("task.create", `{`+yearly+`}`); status != "401" {
		t.Errorf("a command with no header got %q", status)
	}
	for range 20 {
		must[api.Task](c, "task.create", `{`+yearly+`}`, "Authorization", "Bearer "+secret)
	}
	if n := len(servertest.Call[api.Page[api.Task]](s.Client, "GET", "/v1/tasks", "").Items); n != 20 {
		t.Errorf("20 commands made %d tasks", n)
	}
}

func TestTheDocumentedCommandsOfTheStockCLI(t *testing.T) {
	t.Parallel()
	program := servertest.Require(t, "nats", "go install github.com/nats-io/natscli/nats@v0.5.0")
	page, err := os.ReadFile("../../../../docs/nats.md")
	if err != nil {
		t.Fatal(err)
	}
	s := start(t)
	lines := regexp.MustCompile(`(?m)^nats (.*)$`).FindAllStringSubmatch(string(page), -1)
	wants := []string{
		`"status":"succeeded"`, "ding", `"status":"active"`, `"name":"tick"`, "belfry.cmd.task.create", "belfry.audit.>", `"type":"task.created"`,
	}
	if len(lines) != len(wants) {
		t.Fatalf("the page has %d commands", len(lines))
	}
	var checks []func()
	for i, line := range lines {
		var args []string
		for _, word := range regexp.MustCompile(`'[^']*'|\S+`).FindAllString(line[1], -1) {
			args = append(args, strings.Trim(word, "'"))
		}
		var output servertest.Process // gathers what is written to it
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Env = []string{"HOME=" + t.TempDir(), "NATS_URL=" + s.NATSURL(), "NATS_TOKEN=" + s.Token, "NATS_TIMEOUT=20s"}
		cmd.Stdout, cmd.Stderr = &output, &output
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = cmd.Wait() })
		check := func() {
			if !servertest.Soon(func() bool { return strings.Contains(output.Log(), wants[i]) }) {
				t.Errorf("%s did not print %s:\n%.2000s", line[0], wants[i], output.Log())
			}
		}
		checks = append(checks, check)
		if args[0] == "request" {
			check()
		}
	}
	for _, check := range checks {
		check()
	}
	s.Must(http.StatusOK, "GET", "/v1/tasks/tick", "")
}

// BenchmarkCreate has 64 callers in the server's own process.
func BenchmarkCreate(b *testing.B) {
	s := start(b)
	c := connect(b, s.NATSURL(), s.Token)
	body := fmt.Appendf(nil, `{"schedule": {"at": %q}, "action": {"http": {"url": "http://127.0.0.1:9/"}}}`,
		time.Now().AddDate(1, 0, 0).Format(time.RFC3339))
	var sent atomic.Int64
	var callers sync.WaitGroup
	b.ResetTimer()
	for range 64 {
		callers.Go(func() {
			for sent.Add(1) <= int64(b.N) {
				if reply, err := c.Request("belfry.cmd.task.create", body, servertest.Patience); err != nil || len(reply.Header) > 0 {
					b.Error(err, reply)
					return
				}
			}
		})
	}
	callers.Wait()
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "creates/s")
}

func TestHintsSuitTheInterface(t *testing.T) {
	t.Parallel()
	s := start(t)
	const body = `{"schedule": {"every": "1d", "calendar": "off"}, "action": {"http": {"url": "http://127.0.0.1:9/"}}}`
	_, overNATS := connect(t, s.NATSURL(), s.Token).ask("task.create", body)
	for want, got := range map[string]string{
		"with belfry.cmd.calendar.put": overNATS,
		"with PUT /v1/calendars/off":   s.Must(422, "POST", "/v1/tasks", body),
		"with 'belfry calendar set'":   s.Must(200, "POST", "/v1/tasks/batch", `{"tasks": [`+body+`]}`, "User-Agent", "belfry-cli/1"),
	} {
		if !strings.Contains(got, want) {
			t.Errorf("%s does not say %s", got, want)
		}
	}
}
