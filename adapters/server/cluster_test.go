//go:build unix

package server_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/server"
	"github.com/belfry/belfry/adapters/server/clustertest"
	"github.com/belfry/belfry/adapters/server/jartest"
	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/streams/broker"
)

func clusterTask(name, at, action string) string {
	return fmt.Sprintf(`{"name": %q, "schedule": {"at": %q}, "action": %s}`, name, at, action)
}

const (
	clusterPast   = "2020-01-01"
	clusterFuture = "2099-01-01"
	clusterEcho   = `{"command": {"shell": "echo hello"}}`
)

// clusterNodes starts a scheduler, a node that only serves the API, and one that only runs jobs.
func clusterNodes(t *testing.T) (c *clustertest.Cluster, scheduler, front, worker *clustertest.Node) {
	c = clustertest.Start(t)
	scheduler, front, worker = c.Add("scheduler", "api,scheduler"), c.Add("front", "api"), c.Add("worker", "executor", "--stop-grace", "5m")
	c.AwaitReady()
	return c, scheduler, front, worker
}

func TestClusterServesEverythingThroughAnyNode(t *testing.T) {
	t.Parallel()
	c, scheduler, front, _ := clusterNodes(t)

	t.Run("each kind of command is forwarded, and read on the other node", func(t *testing.T) {
		front, scheduler := front.On(t), scheduler.On(t)
		for _, step := range []struct{ method, path, body, read, want string }{
			{"PUT", "/v1/calendars/days", `{"dates": ["2099-12-25"]}`, "/v1/calendars/days", "2099-12-25"},
			{"PUT", "/v1/queues/slow", `{"concurrency": 7}`, "/v1/queues/slow", `"concurrency":7`},
			{"PUT", "/v1/secrets/pin", `{"value": "1234"}`, "/v1/secrets", `"pin"`},
			{"POST", "/v1/users", `{"email": "a@example.com", "password": "password", "role": "operator"}`, "/v1/users", "a@example.com"},
			{"PATCH", "/v1/users/a@example.com", `{"disabled": true}`, "/v1/users/1", `"disabled":true`},
			{"PATCH", "/v1/users/a@example.com", `{"disabled": false}`, "/v1/users/1", `"disabled":false`},
			{"POST", "/v1/keys", `{"name": "deploys"}`, "/v1/keys", "deploys"},
			{
				"PUT", "/v1/tasks/t", `{"schedule": {"cron": "0 9 1 1 *", "calendar": "days"}, "action": ` + clusterEcho + `}`,
				"/v1/tasks/t", `"version":1`,
			},
			{"PATCH", "/v1/tasks/t", `{"labels": {"team": "<ü>"}}`, "/v1/tasks/t", `"version":2`},
			{"POST", "/v1/tasks/t/pause", "", "/v1/tasks/t", `"paused"`},
			{"POST", "/v1/tasks/t/resume", "", "/v1/tasks/t", `"active"`},
			{"POST", "/v1/tasks/t/run", "", "/v1/tasks/t/runs", `"manual"`},
			{"POST", "/v1/tasks/t/backfill", `{"from": "2020-01-01", "to": "2020-12-31"}`, "/v1/tasks/t/runs", `"backfill"`},
			{"DELETE", "/v1/tasks/t", "", "/v1/events", "task.deleted"},
		} {
			if r := front.Do(step.method, step.path, step.body); r.Status >= 300 {
				t.Fatalf("%s %s: %d %s", step.method, step.path, r.Status, r.Body)
			}
			if got := scheduler.Must(200, "GET", step.read, ""); !strings.Contains(got, step.want) {
				t.Errorf("after %s %s, %s lacks %s: %s", step.method, step.path, step.read, step.want, got)
			}
		}
		front.Create(clusterTask("taken", clusterFuture, clusterEcho))
		if got := front.Must(409, "POST", "/v1/tasks", clusterTask("taken", clusterFuture, clusterEcho)); !strings.Contains(got, "taken") {
			t.Errorf("the refusal lost its words: %s", got)
		}
	})

	t.Run("a follower shows a write at once", func(t *testing.T) {
		for i := range 100 {
			created := scheduler.On(t).Create(clusterTask(fmt.Sprint("own-", i), clusterFuture, clusterEcho))
			front.On(t).Must(200, "GET", "/v1/tasks/"+created.ID, "")
		}
	})

	t.Run("a batch larger than a NATS message", func(t *testing.T) {
		tasks := make([]string, 3000)
		for i := range tasks {
			noise := make([]byte, 400)
			_, _ = rand.Read(noise)
			tasks[i] = clusterTask(fmt.Sprint("bulk-", i), clusterFuture, fmt.Sprintf(`{"command": {"shell": "echo %x"}}`, noise))
		}
		result := servertest.Call[api.BatchResult](front.On(t), "POST", "/v1/tasks/batch", `{"tasks": [`+strings.Join(tasks, ",")+`]}`)
		for i, item := range result.Items {
			if item.ID == "" {
				t.Fatalf("task %d: %+v", i, item.Error)
			}
		}
		scheduler.On(t).Must(200, "GET", "/v1/tasks/bulk-2999", "")
	})

	t.Run("a jar, its secret and its output reach and leave an executor", func(t *testing.T) {
		front := front.On(t)
		front.Must(201, "PUT", "/v1/jars/talk", string(jartest.Build(t, "Talk", `public class Talk { public static void main(String[] a) {
			System.out.println(System.getenv("WORD").length());
			for (int i = 0; i < 200_000; i++) System.out.println("line " + i);
		} }`)))
		front.Must(201, "PUT", "/v1/secrets/word", `{"value": "eleven long"}`)
		front.Create(clusterTask("jar", clusterPast, `{"jar": {"name": "talk", "env": {"WORD": "${secret:word}"}}}`))
		run := front.AwaitRun("jar", task.Succeeded)
		output := front.Must(200, "GET", "/v1/runs/"+run.ID+"/output", "")
		if !strings.HasPrefix(output, "11\nline 0\n") || !strings.HasSuffix(output, "line 199999\n") || strings.Count(output, "\n") != 200_001 ||
			!strings.HasPrefix(run.Attempts[0].Executor, "worker") {
			t.Errorf("%+v printed %d bytes: %.100q", run, len(output), output)
		}
	})

	t.Run("the cluster is shown", func(t *testing.T) {
		servertest.Await(t, "all three nodes are listed", func() bool {
			v := servertest.Call[api.Cluster](front.On(t), "GET", "/v1/cluster", "")
			return v.Leader == "scheduler" && len(v.Nodes) == 3 && v.Nodes[0].Name == "front" && v.Nodes[0].Lag == 0 &&
				v.Nodes[1].Leader && v.Nodes[2].Name == "worker" && v.Nodes[2].Roles[0] == "executor"
		})
	})

	t.Run("a user's NATS account takes commands and their own messages, and no more", func(t *testing.T) {
		user, key := c.Connect("user1"), servertest.Call[api.Key](front.On(t), "POST", "/v1/keys", `{"user": "a@example.com"}`)
		all, err := user.SubscribeSync("belfry.>")
		if err != nil {
			t.Fatal(err)
		}
		front.On(t).Create(clusterTask("admins", clusterPast, `{"nats": {"subject": "belfry.out.news", "data": "the admin's"}}`))
		front.On(t).AwaitRun("admins", task.Succeeded)
		reply, err := user.RequestMsg(&nats.Msg{
			Subject: "belfry.cmd.task.create", Header: nats.Header{"Authorization": {"Bearer " + key.Token}},
			Data: []byte(clusterTask("mine", clusterPast, `{"nats": {"subject": "belfry.out.news", "data": "mine"}}`)),
		}, servertest.Patience)
		if err != nil || !strings.Contains(string(reply.Data), `"a@example.com"`) {
			t.Fatalf("got %v, %v", reply, err)
		}
		for _, want := range []string{"belfry.cmd.task.create", "belfry.out.news"} {
			if m, err := all.NextMsg(servertest.Patience); err != nil || m.Subject != want || !strings.Contains(string(m.Data), "mine") {
				t.Fatalf("want the user's own %s, got %v, %v", want, m, err)
			}
		}
	})

	t.Run("a deleted consumer comes back", func(t *testing.T) {
		if err := c.JS.DeleteConsumer(t.Context(), broker.LogStream, "due-"+string(task.Commands)); err != nil {
			t.Fatal(err)
		}
		front.On(t).Create(clusterTask("again", clusterPast, clusterEcho))
		front.On(t).AwaitRun("again", task.Succeeded)
	})

	t.Run("a node with another key or token is refused", func(t *testing.T) {
		for _, flag := range []string{"--secret-key", "--admin-token", "--jwt-secret"} {
			s, err := server.Start(t.Context(), servertest.New(t, append(c.Flags("executor"), flag, strings.Repeat("x", 32))...).Config)
			if err == nil { // on a slow machine the objection comes after the start
				servertest.Soon(func() bool { return len(s.Failed()) > 0 })
				s.Stop()
				if len(s.Failed()) > 0 {
					err = <-s.Failed()
				}
			}
			if err == nil || !strings.Contains(err.Error(), flag) {
				t.Errorf("another %s: got %v", flag, err)
			}
		}
	})

	for _, n := range c.Nodes {
		if log := n.Log(); strings.Contains(log, clustertest.Password) || strings.Contains(log, "cannot check") {
			t.Errorf("%s shows the NATS password, or could not read sync_interval:\n%s", n.Name, log)
		}
	}
}

func TestClusterDrainsAndHandsOver(t *testing.T) {
	t.Parallel()
	c, scheduler, front, worker := clusterNodes(t)
	release := make(chan struct{})
	var called atomic.Bool
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		called.Store(true)
		select {
		case <-release:
		case <-t.Context().Done():
		}
	}))
	t.Cleanup(receiver.Close)
	front.Create(clusterTask("long", clusterPast, `{"http": {"url": "`+receiver.URL+`"}}, "timeout": "5m"`))
	servertest.Await(t, "the call is made", called.Load)

	worker.Signal(syscall.SIGTERM)
	servertest.Await(t, "the executor drains", func() bool { return worker.Do("GET", "/readyz", "").Status == http.StatusServiceUnavailable })
	standby := c.Add("standby", "scheduler")
	standby.AwaitReady()
	if code := scheduler.Stop(syscall.SIGTERM); code != 0 {
		t.Errorf("the scheduler's exit code is %d", code)
	}
	// With no Idempotency-Key, this is only carried out if the node knows that the old leader never had it.
	front.Create(clusterTask("after", clusterFuture, clusterEcho))
	close(release)
	if run := front.AwaitRun("long", task.Succeeded); run.Attempt != 1 {
		t.Errorf("the run did not survive the stop of its executor and its scheduler: %+v", run)
	}

	standby.Stop(syscall.SIGKILL)
	servertest.Await(t, "the front knows that nobody leads", func() bool { return front.Do("GET", "/readyz", "").Status != http.StatusOK })
	front.Must(200, "GET", "/v1/tasks/after", "")
	if r := front.Do("DELETE", "/v1/tasks/after", ""); r.Status != http.StatusServiceUnavailable || r.Header.Get("Retry-After") == "" {
		t.Errorf("a write with no scheduler: %+v", r)
	}
}

func TestClusterTakesANodeWhileOneNATSServerIsDown(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	first := c.Add("first", "api,scheduler")
	first.AwaitReady()
	c.NATS[0].Stop(syscall.SIGKILL)
	c.Add("second", "executor").AwaitReady()
	servertest.Await(t, "a task is stored", func() bool {
		return first.Do("PUT", "/v1/tasks/t", clusterTask("t", clusterPast, clusterEcho)).Status < 300
	})
	first.AwaitRun("t", task.Succeeded)
}

// The executor is a process on the host's clock, which is an hour ahead of the scheduler's.
func TestClusterIgnoresAnExecutorsClock(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	s := servertest.New(t, c.Flags("api,scheduler")...)
	s.Advance(-time.Hour)
	s.Restart()
	c.Add("ahead", "executor").AwaitReady()
	due := s.Now().Add(30 * time.Minute)
	s.Create(clusterTask("later", due.Format(time.RFC3339Nano), clusterEcho))
	s.Create(clusterTask("now", clusterPast, clusterEcho))
	if run := s.AwaitRun("now", task.Succeeded); run.FinishedAt.After(s.Now()) || len(s.Runs("later")) > 0 {
		t.Errorf("the executor's clock was used: %+v, %+v", run, s.Runs("later"))
	}
	s.Set(due.Add(-time.Second))
	if run := s.AwaitRun("later", task.Succeeded); run.StartedAt.Before(run.ScheduledAt) {
		t.Errorf("it started early: %+v", run)
	}
}
