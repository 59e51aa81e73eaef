//go:build unix

package main

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/belfry/belfry/adapters/server/clustertest"
	"github.com/belfry/belfry/adapters/server/jartest"
	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/domain/task"
)

func TestMovingFromOneNodeToACluster(t *testing.T) {
	t.Parallel()
	belfry := func(args ...string) {
		t.Helper()
		if printed, err := exec.Command(servertest.Binary(t), args...).CombinedOutput(); err != nil {
			t.Fatalf("belfry %s: %v\n%s", args[0], err, printed)
		}
	}
	old := servertest.Serve(t, "--secret-key", clustertest.SecretKey)
	old.Must(201, "PUT", "/v1/jars/job", string(jartest.Build(t, "Job", jobSource)))
	old.Must(201, "PUT", "/v1/secrets/db", `{"value": "the password"}`)
	old.Create(`{"name": "close", "schedule": ` + atOnce +
		`, "action": {"jar": {"name": "job", "args": ["ok"], "env": {"DB": "${secret:db}"}}}}`)
	before := old.AwaitRun("close", task.Succeeded)
	file := filepath.Join(t.TempDir(), "backup")
	belfry("backup", file, "--url", old.Base, "--token", old.Token)
	old.Kill()

	c := clustertest.Start(t)
	belfry("restore", file, "--nats-url", c.URL("belfry"), "--data-dir", t.TempDir(), "--secret-key", clustertest.SecretKey)
	c.Add("scheduler", "scheduler")
	front := c.Add("front", "api")
	c.Add("worker", "executor")
	c.AwaitReady()
	belfry("release", "run", "--url", front.Base, "--token", front.Token)
	front.Do("POST", "/v1/tasks/close/run", "")
	servertest.Await(t, "the task has run on the cluster", func() bool {
		runs := front.Runs("close")
		return len(runs) == 2 && runs[0].Status == task.Succeeded && runs[1].ID == before.ID
	})
	for _, run := range front.Runs("close") {
		if got := front.Must(200, "GET", "/v1/runs/"+run.ID+"/output", ""); got != "ok attempt 1 ***\n" {
			t.Errorf("the %s run printed %q", run.Trigger, got)
		}
	}
	belfry("audit", "verify", "--url", front.Base, "--token", front.Token)
	for stream := range c.JS.ListStreams(t.Context()).Info() {
		if stream.Config.Replicas != 3 {
			t.Errorf("%s has %d replicas", stream.Config.Name, stream.Config.Replicas)
		}
	}
}
