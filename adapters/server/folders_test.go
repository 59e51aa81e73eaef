//go:build unix

package server_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/domain/task"
)

func TestDeletingATaskRemovesItsFolderFromAnyExecutor(t *testing.T) {
	t.Parallel()
	flags := externalNATS(t)
	s := servertest.Start(t, append(flags, "--roles", "api,scheduler")...)
	worker := servertest.Start(t, append(flags, "--roles", "executor")...)
	folders := func(want int) {
		t.Helper()
		servertest.Await(t, "the folders are as many as the tasks", func() bool {
			found, _ := os.ReadDir(filepath.Join(worker.Config.DataDir, "work", "tasks"))
			return len(found) == want
		})
	}
	for _, name := range []string{"kept", "finished", "while-away"} {
		s.Create(clusterTask(name, clusterPast, clusterEcho))
		s.AwaitRun(name, task.Succeeded)
	}
	const waits = `{"command": {"shell": "until [ -e done ]; do sleep 0.01; done"}}`
	running := s.Create(clusterTask("running", clusterPast, waits))
	folders(4)
	s.Must(204, "DELETE", "/v1/tasks/running", "")
	s.Must(204, "DELETE", "/v1/tasks/finished", "")
	folders(3)
	must(t, os.WriteFile(filepath.Join(worker.Config.DataDir, "work", "tasks", running.ID, "done"), nil, 0o644))
	folders(2)

	worker.Stop()
	s.Must(204, "DELETE", "/v1/tasks/while-away", "")
	worker.Restart()
	folders(1)
}
