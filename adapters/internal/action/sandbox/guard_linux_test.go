package sandbox

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/belfry/belfry/adapters/internal/action"
	"github.com/belfry/belfry/adapters/internal/node/datadir"
)

// onSmallDisk runs a test with 64 MiB and 6,400 inodes, of which 8 MiB and 200 are the reserve. $B/small is granted, on the same disk.
func onSmallDisk(t *testing.T, test func(*fixture)) {
	t.Parallel()
	for mode := range modes {
		t.Run(mode, func(t *testing.T) {
			test(setUp(t, mode, func(base string, cfg *Config) {
				disk := filepath.Join(base, "disk")
				_ = os.Mkdir(disk, 0o755) // the mount says what is wrong
				if err := syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=64m,nr_inodes=6400"); err != nil {
					t.Skipf("mounting a tmpfs is not allowed here: %v", err)
				}
				t.Cleanup(func() { _ = syscall.Unmount(disk, syscall.MNT_DETACH) })
				granted := filepath.Join(disk, "granted")
				_, _ = os.Mkdir(granted, 0o777), os.Chmod(granted, 0o777)
				cfg.DataDir, cfg.WorkDir, cfg.DiskReserve = filepath.Join(disk, "data"), filepath.Join(disk, "data", "work"), 8<<20
				cfg.Paths = append(cfg.Paths, granted+":rw")
			}))
		})
	}
}

func (f *fixture) failsWith(job action.Job, script, reason string) {
	f.Helper()
	if result, output := f.run(f.Context(), job, script); result.Outcome != action.Failed || !strings.Contains(result.Reason, reason) {
		f.Errorf("%s: got %+v and %.300q, want %q", script, result, output, reason)
	}
}

// start runs a job in the background. It returns a wait for a line of its output, and one for its end.
func (f *fixture) start(job action.Job, script string) (nextLine func(), end func() action.Result) {
	printed, output := io.Pipe()
	lines, ended := bufio.NewReader(printed), make(chan action.Result, 1)
	job.Output = output
	go func() {
		ended <- f.box.Run(f.Context(), &job, shell(script, f.base))
		_ = output.Close()
	}()
	nextLine = func() {
		_, err := lines.ReadString('\n')
		f.must(err)
	}
	return nextLine, func() action.Result {
		_ = printed.Close()
		return <-ended
	}
}

// fillFromOutside leaves so many bytes free.
func (f *fixture) fillFromOutside(leave int64) {
	file, err := os.Create(filepath.Join(f.base, "disk", "someone-elses"))
	f.must(err)
	f.must(syscall.Fallocate(int(file.Fd()), 0, 0, f.box.guard.disk.Free()[datadir.Bytes]-leave))
	f.must(file.Close())
}

// These jobs ignore errors and TERM, so only the guard ends them.
func TestAJobThatFillsTheDiskIsKilled(t *testing.T) {
	const drip = `while :; do head -c 262144 /dev/zero; sleep 0.01; done`
	for name, script := range map[string]string{
		"its folder":       drip + ` >big`,
		"its temp folder":  drip + ` >$TMPDIR/big`,
		"an unlinked file": `exec >big; rm big; ` + drip,
		"a granted path":   drip + ` >$B/disk/granted/big`,
		"empty files":      `i=0; while :; do i=$((i+1)); mkdir d$i; (cd d$i; touch $(seq 20)); sleep 0.002; done`,
		"small files":      `i=0; while :; do i=$((i+1)); head -c 262144 /dev/zero | split -b 16k - f$i-; sleep 0.01; done`,
	} {
		t.Run(name, func(t *testing.T) {
			onSmallDisk(t, func(f *fixture) {
				f.failsWith(action.Job{TaskID: "eater"}, `trap "" TERM; `+script, "killed, because it was filling the disk")
				if now, _ := f.box.guard.read(); now.inReserve() {
					f.Errorf("the reserve is not free: %+v", now)
				}
				f.succeeds("head -c 500000 /dev/zero >report")
			})
		})
	}
}

func TestAJobThatFillsTheDiskAtOneStrokeIsUndone(t *testing.T) {
	onSmallDisk(t, func(f *fixture) {
		job := action.Job{TaskID: "task", TaskVersion: 1}
		f.succeeds("head -c 2000000 /dev/zero >older")
		const script = `echo up; until [ -e $B/rw/go ]; do sleep 0.01; done
			echo small >note; echo more >>older; fallocate -l 60M big; echo done`
		nextLine, end := f.start(job, script)
		nextLine()
		f.box.guard.mu.Lock() // the job is quicker than the guard
		f.must(os.WriteFile(f.base+"/rw/go", nil, 0o644))
		nextLine()
		f.box.guard.mu.Unlock()
		if result := end(); result.Outcome != action.Failed || !strings.Contains(result.Reason, "1 of the files that this run had made") {
			f.Errorf("got %+v", result)
		}
		f.failsWith(job, "true", "not started, because an earlier run filled the disk")
		job.TaskVersion++
		if result, output := f.run(f.Context(), job, "ls"); result.Outcome != action.Succeeded || output != "note\nolder\n" {
			f.Errorf("the changed task got %+v and %q", result, output)
		}
	})
}

func TestATaskThatFillsTheDiskOverManyRunsIsHeldBack(t *testing.T) {
	onSmallDisk(t, func(f *fixture) {
		job, result := action.Job{TaskID: "hoarder"}, action.Result{}
		for runs := 0; runs < 40 && !strings.Contains(result.Reason, "not started"); runs++ {
			result, _ = f.run(f.Context(), job, "head -c 2000000 /dev/zero >>hoard")
		}
		if now, _ := f.box.guard.read(); now.inReserve() || !strings.Contains(result.Reason, "it has been filling the disk") {
			f.Errorf("got %+v with %+v", result, now)
		}
		f.succeeds("head -c 500000 /dev/zero >report")
		f.must(os.Remove(filepath.Join(f.box.tasksDir(), job.TaskID, "hoard")))
		if result, _ := f.run(f.Context(), job, "true"); result.Outcome != action.Succeeded {
			f.Errorf("with room again it got %+v", result)
		}
	})
}

func TestAJobIsNotBlamedForOthers(t *testing.T) {
	onSmallDisk(t, func(f *fixture) {
		// It holds more than any other, and goes on writing a little.
		const script = `head -c 30000000 /dev/zero >dump; echo up; until [ -e $B/rw/done ]; do echo line >>dump; sleep 0.01; done`
		nextLine, end := f.start(action.Job{TaskID: "bystander"}, script)
		nextLine()
		f.failsWith(action.Job{TaskID: "eater"}, `while :; do head -c 262144 /dev/zero; sleep 0.02; done >big`, "filling the disk")
		f.must(os.WriteFile(f.base+"/rw/done", nil, 0o644))
		if result := end(); result.Outcome != action.Succeeded {
			f.Errorf("the bystander got %+v", result)
		}

		f.fillFromOutside(4 << 20)
		if result, _ := f.run(f.Context(), action.Job{TaskID: "bystander"}, "echo line >>dump"); result.Outcome != action.Succeeded {
			f.Errorf("on a disk that something else has filled it got %+v", result)
		}
	})
}
