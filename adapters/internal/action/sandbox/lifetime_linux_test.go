package sandbox

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/belfry/belfry/adapters/internal/action"
)

func (f *fixture) background(ctx context.Context, job action.Job, script string) <-chan action.Result {
	done := make(chan action.Result, 1)
	go func() {
		result, _ := f.run(ctx, job, script)
		done <- result
	}()
	return done
}

func TestTimeoutEndsTheTree(t *testing.T) {
	inEachMode(t, func(f *fixture) {
		started, ended := f.lifeline()
		done := f.background(f.Context(), action.Job{Timeout: 2 * time.Second}, daemon+"sleep 600")
		started()
		if result := <-done; result.Outcome != action.TimedOut || *result.ExitCode != 143 {
			f.Errorf("got %+v, want a timeout by TERM", result)
		}
		ended()
	})
}

func TestCancelEndsTheTree(t *testing.T) {
	inEachMode(t, func(f *fixture) {
		started, ended := f.lifeline()
		ctx, cancel := context.WithCancel(f.Context())
		defer cancel()
		done := f.background(ctx, action.Job{}, `trap "" TERM; `+daemon+"sleep 600")
		started()
		cancel()
		if result := <-done; result.Outcome != action.Stopped || *result.ExitCode != 137 {
			f.Errorf("got %+v, want a stop by KILL", result)
		}
		ended()
		if result, output := f.run(ctx, action.Job{}, "echo ran"); result.Outcome != action.Stopped || output != "" {
			f.Errorf("cancelled beforehand, got %+v and %q", result, output)
		}
	})
}

func TestExitEndsWhatWasLeftBehind(t *testing.T) {
	inEachMode(t, func(f *fixture) {
		started, ended := f.lifeline()
		result, _ := f.run(f.Context(), action.Job{}, "{ "+daemon+" } | head -n 1")
		if result.Outcome != action.Succeeded || !strings.HasPrefix(result.Reason, "it left processes") {
			f.Errorf("got %+v, want a success that tells of the daemon", result)
		}
		started()
		ended()
	})
}

func TestOnlyProcessesThatStillRanAreToldOf(t *testing.T) {
	inEachMode(t, func(f *fixture) {
		for script, want := range map[string]bool{
			"sleep 600 & exit 3": true,
			"true | cat":         false,
			"sleep 0 & wait":     false,
			// This leaves a child that has ended and was never reaped.
			"exec perl -e '$p = fork or exit; 1 until `cat /proc/$p/stat` =~ / Z /'": false,
		} {
			if result, _ := f.run(f.Context(), action.Job{}, script); strings.Contains(result.Reason, "left processes") != want {
				f.Errorf("%s: got %+v", script, result)
			}
		}
	})
}

func TestLapsedLeaseEndsTheTree(t *testing.T) {
	inEachMode(t, func(f *fixture) {
		started, ended := f.lifeline()
		done := f.background(f.Context(), action.Job{}, daemon+"sleep 600")
		started()
		f.box.Renew(time.Millisecond)
		if result := <-done; result.Outcome != action.Stopped || result.Reason != leaseLapsed {
			f.Errorf("got %+v, want a lapsed lease", result)
		}
		ended()
		if result, output := f.run(f.Context(), action.Job{}, "echo ran"); result.Outcome != action.Stopped || output != "" {
			f.Errorf("with no lease, got %+v and %q", result, output)
		}
		f.box.Renew(time.Hour)
		f.succeeds("true")
	})
}

func TestNoProcessOutlivesItsExecutor(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP} {
		t.Run(signal.String(), func(t *testing.T) {
			inEachMode(t, func(f *fixture) {
				started, ended := f.lifeline()
				executor := f.executor(selfBinary, daemon+"sleep 600")
				f.must(executor.Start())
				f.Cleanup(func() { _ = executor.Wait() })
				started()
				f.must(executor.Process.Signal(signal))
				ended()
			})
		})
	}
}

func TestRenewalsKeepAJobAndAnUpgradeDoesNotMatter(t *testing.T) {
	// This is not parallel: a fork elsewhere would hold the copy open, and then it cannot be run.
	f := setUp(t, "namespaces", nil)
	code, err := os.ReadFile(selfBinary)
	f.must(err)
	binary := filepath.Join(f.base, "belfry")
	f.must(os.WriteFile(binary, code, 0o755))
	// The job lasts longer than one lease.
	executor := f.executor(binary, "sleep 1.3; echo done")
	var output strings.Builder
	executor.Stdout = &output
	gate, err := executor.StdinPipe()
	f.must(err)
	f.must(executor.Start())
	f.must(os.Remove(binary))
	f.must(os.WriteFile(binary, []byte("another version"), 0o755))
	f.must(gate.Close())
	f.must(executor.Wait())
	if output.String() != "done\n" {
		t.Errorf("got %q", output.String())
	}
}

func TestAJobCannotEndItsSupervision(t *testing.T) {
	whenIsolated(t, func(f *fixture) {
		f.succeeds("kill -TERM $PPID; kill -HUP $PPID; true")
		f.fails("echo >/proc/$PPID/fd/1")
	})
}

type counter int64

func (c *counter) Write(p []byte) (int, error) {
	*c += counter(len(p))
	return len(p), nil
}

func TestAFloodOfOutputKeepsMemoryFlat(t *testing.T) {
	f := setUp(t, "off", nil)
	var written counter
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	result := f.box.Run(t.Context(), &action.Job{TaskID: "task", Output: &written}, shell("head -c 1073741824 /dev/zero", ""))
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; result.Outcome != action.Succeeded || written != 1<<30 || allocated > 4<<20 {
		t.Errorf("got %+v after %d bytes of output and %d allocated", result, written, allocated)
	}
}

func TestAFailingWriterDoesNotBlockTheJob(t *testing.T) {
	f := setUp(t, "off", nil)
	var broken *os.File
	result := f.box.Run(t.Context(), &action.Job{TaskID: "task", Output: broken}, shell("head -c 1000000 /dev/zero", ""))
	if result.Outcome != action.Succeeded {
		t.Errorf("got %+v", result)
	}
}
