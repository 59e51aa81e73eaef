package upkeep_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/streams/broker"
)

// smallDisk mounts a file system in the test's own folder. fill leaves that many bytes of it free.
func smallDisk(t *testing.T) (dir string, fill func(leave int64) (free func())) {
	t.Helper()
	mount := t.TempDir()
	if err := syscall.Mount("tmpfs", mount, "tmpfs", 0, "size=64m"); err != nil {
		t.Skipf("mounting a tmpfs is not allowed here: %v", err)
	}
	t.Cleanup(func() { servertest.Check(t, syscall.Unmount(mount, syscall.MNT_DETACH)) })
	ballast := filepath.Join(mount, "ballast")
	return filepath.Join(mount, "data"), func(leave int64) func() {
		_ = os.WriteFile(ballast, make([]byte, 64<<20), 0o600) // it stops when the disk is full
		info, err := os.Stat(ballast)
		servertest.Check(t, err)
		servertest.Check(t, os.Truncate(ballast, info.Size()-leave))
		return func() { servertest.Check(t, os.Remove(ballast)) }
	}
}

func awaitRecovery(s *servertest.Server) {
	s.T.Helper()
	servertest.Await(s.T, "writes resume", func() bool {
		return s.Do("PUT", "/v1/tasks/after", `{"schedule": {"at": "2020-01-01T00:00:00Z"}, `+servertest.Publishes+`}`).Status < 300
	})
	s.AwaitRun("after", task.Succeeded)
	s.Sound("")
	s.Restart()
	s.Must(http.StatusOK, "GET", "/v1/tasks/before", "")
	s.Sound("")
}

func TestAFullDiskRefusesWritesAndRecovers(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]int64{"into the reserve": 6 << 20, "to the last byte": 0} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, fill := smallDisk(t)
			s := servertest.Start(t, "--data-dir", dir, "--disk-reserve", "8MiB")
			s.Create(`{"name": "before", "schedule": {"every": "1s"}, ` + servertest.Publishes + `}`)
			free := fill(leave)
			var r servertest.Response
			servertest.Await(t, "writes are refused", func() bool {
				r = s.Do("POST", "/v1/tasks", `{`+servertest.Idle+`}`)
				return r.Status == http.StatusInsufficientStorage
			})
			if !strings.Contains(r.Body, "disk_full") || r.Header.Get("Retry-After") == "" {
				t.Errorf("the refusal is %+v", r)
			}
			s.Must(http.StatusOK, "GET", "/v1/tasks/before", "")
			if leave > 0 {
				s.AwaitRun("before", task.Succeeded)
				s.Must(http.StatusOK, "POST", "/v1/tasks/before/pause", "")
			}
			free()
			awaitRecovery(s)
		})
	}
}

// With no reserve, writes do fail, and NATS disables their stream.
func TestAFailedWriteIsRecoveredFrom(t *testing.T) {
	t.Parallel()
	large := strings.Repeat("x", 100<<10)
	for name, fails := range map[string]func(*servertest.Server) bool{
		"to the log": func(s *servertest.Server) bool {
			return s.Do("POST", "/v1/tasks",
				`{"schedule": {"at": "2200-01-01T00:00:00Z"}, "action": {"nats": {"subject": "belfry.out.x", "data": "`+large+`"}}}`).Status >= 500
		},
		"to another stream": func(s *servertest.Server) bool {
			_, err := s.Log.JS.Publish(s.T.Context(), broker.OutputPrefix+"x", []byte(large))
			return err != nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, fill := smallDisk(t)
			s := servertest.Start(t, "--data-dir", dir, "--disk-reserve", "0")
			s.Create(`{"name": "before", ` + servertest.Idle + `}`)
			s.Sound("")
			free := fill(0)
			if !fails(s) {
				t.Fatal("a write to a full disk was acknowledged")
			}
			free()
			servertest.Await(t, "such writes resume", func() bool { return !fails(s) })
			awaitRecovery(s)
		})
	}
}

func TestAJobThatFillsItsFolderStopsNoOther(t *testing.T) {
	t.Parallel()
	dir, _ := smallDisk(t)
	s := servertest.Start(t, "--data-dir", dir, "--disk-reserve", "8MiB")
	const script = `while :; do head -c 262144 /dev/zero; sleep 0.01; done >big`
	eater := s.Create(`{"name": "eater", "schedule": {"at": "2020-01-01"}, "action": {"command": {"shell": "` + script + `"}}}`)
	if run := s.AwaitRun("eater", task.Failed); !strings.Contains(run.Reason, "it was filling the disk") {
		t.Errorf("the run is %+v", run)
	}
	s.Create(`{"name": "other", "schedule": {"at": "2020-01-01"}, "action": {"command": {"shell": "echo hello >file"}}}`)
	s.AwaitRun("other", task.Succeeded)
	s.Must(http.StatusOK, "GET", "/readyz", "")
	s.Must(http.StatusNoContent, "DELETE", "/v1/tasks/eater", "")
	awaitGone(t, filepath.Join(dir, "work", "tasks", eater.ID))
	if left, _ := filepath.Glob(filepath.Join(dir, "work", "tasks", "*", "file")); len(left) != 1 {
		t.Errorf("the other task's files are %v", left)
	}
}

func awaitGone(t *testing.T, path string) {
	t.Helper()
	servertest.Await(t, path+" is removed", func() bool {
		_, err := os.Stat(path)
		return err != nil
	})
}

func TestATaskCanBeDeletedOnAFullDisk(t *testing.T) {
	t.Parallel()
	for name, restart := range map[string]bool{"after a restart": true, "with no restart": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, fill := smallDisk(t)
			s := servertest.Start(t, "--data-dir", dir, "--disk-reserve", "16MiB")
			s.Create(`{"name": "before", ` + servertest.Idle + `}`)
			large := s.Create(`{"name": "large", "schedule": {"at": "2020-01-01"}, "action": {"command": {"shell": "true"}}}`)
			s.AwaitRun("large", task.Succeeded)
			folder := filepath.Join(dir, "work", "tasks", large.ID)
			servertest.Check(t, os.WriteFile(filepath.Join(folder, "data"), make([]byte, 24<<20), 0o600))
			fill(0)
			if restart {
				s.Restart()
			}
			servertest.Await(t, "/readyz gives the reason", func() bool {
				r := s.Do("GET", "/readyz", "")
				return r.Status == http.StatusServiceUnavailable && strings.Contains(r.Body, "disk is nearly full")
			})
			servertest.Await(t, "the task is deleted", func() bool {
				status := s.Do("DELETE", "/v1/tasks/large", "").Status
				return status == http.StatusNoContent || status == http.StatusNotFound
			})
			awaitGone(t, folder)
			servertest.Await(t, "the server is ready", func() bool { return s.Do("GET", "/readyz", "").Status == http.StatusOK })
			awaitRecovery(s)
		})
	}
}

// The last release kept no ballast.
func TestTheServerStartsWithNoByteFree(t *testing.T) {
	t.Parallel()
	dir, fill := smallDisk(t)
	s := servertest.Start(t, "--data-dir", dir, "--disk-reserve", "8MiB")
	s.Create(`{"name": "before", ` + servertest.Idle + `}`)
	s.Stop()
	servertest.Check(t, os.RemoveAll(filepath.Join(dir, "ballast")))
	servertest.Check(t, os.RemoveAll(filepath.Join(dir, "jars")))
	free := fill(0)
	s.Restart()
	s.Must(http.StatusServiceUnavailable, "GET", "/readyz", "")
	s.Must(http.StatusOK, "GET", "/v1/tasks/before", "")
	free()
	awaitRecovery(s)
}
