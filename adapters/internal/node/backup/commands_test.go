package backup_test

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belfry/belfry/adapters/internal/node/datadir"
	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/projections/tasks"
)

func belfry(t *testing.T, code int, want string, args ...string) {
	t.Helper()
	cmd := exec.Command(servertest.Binary(t), args...)
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != code || !strings.Contains(string(output), want) {
		t.Fatalf("belfry %s: %v, and no %q in:\n%s", args, err, want, output)
	}
	t.Logf("belfry %s\n%s", args, output)
}

func TestTheCommands(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	created := s.Create(`{"name": "a", "schedule": {"every": "1s"}, ` + servertest.Publishes + `}`)
	here, file := "--data-dir="+s.Config.DataDir, filepath.Join(t.TempDir(), "belfry.backup")
	head := s.Sound("").HeadHash
	belfry(t, 0, head, "audit", "verify", here)
	_, err := s.Log.JS.Publish(t.Context(), tasks.TaskPrefix+"stray", []byte("{}"))
	servertest.Check(t, err)
	belfry(t, 1, "task.stray", "audit", "verify", here)
	belfry(t, 0, "1 task", "audit", "rebuild", here)
	belfry(t, 0, `"problems": []`, "audit", "verify", here, "--json")

	belfry(t, 1, "not a Belfry backup", "backup", filepath.Join(s.Config.DataDir, datadir.KeyFile), here)
	belfry(t, 0, "The secret key is not in it", "backup", file, here)
	belfry(t, 0, "Backed up 1 task", "backup", file, here)
	whole, err := os.ReadFile(file)
	servertest.Check(t, err)
	dying := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(whole[:len(whole)-2]) }))
	defer dying.Close()
	belfry(t, 1, "cut off", "backup", file, "--url", dying.URL, "--token", "t")
	left, _ := os.ReadDir(filepath.Dir(file))
	if now, _ := os.ReadFile(file); !bytes.Equal(now, whole) || len(left) != 1 {
		t.Errorf("a failed backup left %v, or touched the earlier one", left)
	}

	belfry(t, 1, "locked", "restore", file, here)
	again := servertest.New(t)
	there := "--data-dir=" + again.Config.DataDir
	belfry(t, 0, "Copy the old secret.key", "restore", file, there)
	again.Config.SecretKey, err = datadir.Read(s.Config.DataDir, datadir.KeyFile)
	servertest.Check(t, err)
	again.Restart()
	belfry(t, 2, "run", "release", "later", there)
	belfry(t, 0, "skipped", "release", "skip", there)
	released := again.Now()
	servertest.Await(t, "the task runs again", func() bool { return again.AwaitRun(created.ID, task.Succeeded).ScheduledAt.After(released) })
	belfry(t, 0, "sound", "audit", "verify", there, "--expect", head)
}
