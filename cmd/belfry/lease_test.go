//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/server/clustertest"
	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/domain/task"
)

// This waits out a real lease, which is what it tests.
func TestAnUnreachableExecutorsJobEndsBeforeItsRetry(t *testing.T) {
	t.Parallel()
	c, dir := clustertest.Start(t), t.TempDir()
	front := c.Add("front", "api,scheduler")
	// With the sandbox off, the second attempt can look for the first one's process.
	executor := func(name string, flags ...string) *clustertest.Node {
		return c.Add(name, "executor", append(flags, "--sandbox", "off")...)
	}
	cut, frozen := executor("cut", "--queues", "cut"), executor("frozen", "--queues", "frozen")
	executor("healthy", "--queues", "healthy")
	c.AwaitReady()
	for _, name := range []string{"healthy", "cut", "frozen"} {
		pid := filepath.Join(dir, name)
		front.Create(fmt.Sprintf(`{"name": %[1]q, "queue": %[1]q, "schedule": {"at": "2020-01-01"}, "retry": {"backoff": "1s"}, `+
			`"action": {"command": {"shell": %q}}}`, name,
			fmt.Sprintf(`if [ $BELFRY_ATTEMPT = 1 ]; then echo $$ > '%[1]s'; exec sleep 600; fi; ! kill -0 $(cat '%[1]s')`, pid)))
		servertest.Await(t, name+" runs", func() bool {
			text, _ := os.ReadFile(pid)
			return len(text) > 0
		})
	}
	cut.Link.Cut()
	frozen.Signal(syscall.SIGSTOP)
	executor("spare")

	for _, name := range []string{"cut", "frozen"} {
		ended := func() bool { return !front.Runs(name)[0].Status.Unfinished() }
		if !servertest.Soon(ended) {
			servertest.Await(t, name+" ends", ended)
		}
		if run := front.Runs(name)[0]; run.Status != task.Succeeded || run.Attempt != 2 || run.Attempts[0].Status != task.Lost {
			t.Errorf("%s: %+v", name, run)
		}
	}
	cut.Link.Mend()
	frozen.Signal(syscall.SIGCONT)
	servertest.Await(t, "both are back, with nothing running", func() bool {
		nodes := servertest.Call[api.Cluster](front.Client, "GET", "/v1/cluster", "").Nodes
		return len(nodes) == len(c.Nodes) && len(nodes[0].Queues) == 1 && len(nodes[2].Queues) == 1 && nodes[0].Running+nodes[2].Running == 0
	})
	if run := front.Runs("healthy")[0]; run.Status != task.Running || run.Attempt != 1 {
		t.Errorf("a lease was not renewed: %+v", run)
	}
}
