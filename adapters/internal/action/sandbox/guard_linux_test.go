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
func onSmallDisk(t *testing.T, test func(*fixture), changes ...func(*Config)) {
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
				for _, change := range changes {
					change(cfg)
				}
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

// outrun runs first, and then a script that is quicker than the guard. It returns the task's folder too.
func (f *fixture) outrun(job action.Job, first, script string) (result action.Result, home string) {
	home = filepath.Join(f.box.tasksDir(), job.TaskID)
	nextLine, end := f.start(job, first+"; echo up; until [ -e go ]; do sleep 0.01; done; "+script)
	nextLine()
	f.box.guard.mu.Lock()
	f.must(os.WriteFile(filepath.Join(home, "go"), nil, 0o644))
	nextLine()
	f.box.guard.mu.Unlock()
	return end(), home
}

func (f *fixture) keeps(home string, sizes map[string]int64) {
	f.Helper()
	for name, size := range sizes {
		if info, err := os.Stat(filepath.Join(home, name)); err != nil || info.Size() != size {
			f.Errorf("%s has not kept its %d bytes: %v", name, size, err)
		}
	}
}

func TestSpaceClaimedAtOneStrokeIsGivenBack(t *testing.T) {
	for name, claim := range map[string]string{
		"a new file":    "echo head >big; fallocate -l 58M big; echo tail >>big",
		"an older file": "fallocate -l 58M older; (echo head; echo tail) >big",
		"past the end":  "(echo head; echo tail) >big; fallocate -n -l 58M big",
	} {
		t.Run(name, func(t *testing.T) {
			onSmallDisk(t, func(f *fixture) {
				job := action.Job{TaskID: "task", TaskVersion: 1}
				f.succeeds("echo old >older")
				_, home := f.outrun(job, "echo small >note", claim+"; echo done")
				if now, _ := f.box.guard.read(); now.short() {
					f.Errorf("the space is not free: %+v", now)
				}
				f.keeps(home, map[string]int64{"note": 6})
				f.failsWith(job, "true", "not started, because an earlier run filled the disk")
				job.TaskVersion++
				if result, output := f.run(f.Context(), job, `cat older big | tr -d '\0'`); output != "old\nhead\ntail\n" {
					f.Errorf("the changed task got %+v and %q", result, output)
				}
			})
		})
	}
}

func TestAFileMovedIntoTheFolderIsNeverRemoved(t *testing.T) {
	onSmallDisk(t, func(f *fixture) {
		const fetch = `yes | head -c 30000000 >$B/rw/orders; mv $B/rw/orders .`
		result, home := f.outrun(action.Job{TaskID: "task"}, "true", fetch+"; yes | head -c 20000000 >a; yes >b 2>&-; echo done; false")
		f.keeps(home, map[string]int64{"orders": 30000000})
		if result.Outcome != action.Failed || !strings.Contains(result.Reason, "filling the disk") {
			f.Errorf("got %+v", result)
		}
	})
}

func TestOnlyTheFileThatStopsAllRunsIsRemoved(t *testing.T) {
	onSmallDisk(t, func(f *fixture) {
		f.fillFromOutside(14 << 20)
		result, home := f.outrun(action.Job{TaskID: "task"}, "echo 42 >new; mv new state", "yes >big 2>&-; echo done")
		f.keeps(home, map[string]int64{"state": 3})
		if !f.box.Isolated() {
			return // it could have moved a file in from anywhere
		}
		if now, _ := f.box.guard.read(); now.inReserve() || !strings.Contains(result.Reason, "largest new file in its folder was removed") {
			f.Errorf("got %+v with %+v", result, now)
		}
	}, func(cfg *Config) { cfg.Paths = nil })
}

func TestAJobWithinItsAllowanceSurvivesAnothersStroke(t *testing.T) {
	onSmallDisk(t, func(f *fixture) {
		f.fillFromOutside(23 << 20)
		const script = `head -c 4000000 /dev/zero >dump; echo up; until [ -e $B/rw/full ]; do sleep 0.01; done; echo line >>dump`
		job := action.Job{TaskID: "bystander"}
		nextLine, end := f.start(job, script)
		nextLine()
		f.box.guard.mu.Lock() // so that it sees the task's new file and the full disk at once
		file, err := os.Create(filepath.Join(f.base, "disk", "stroke"))
		f.must(err)
		f.must(syscall.Fallocate(int(file.Fd()), 0, 0, 17<<20))
		f.must(file.Close())
		f.must(os.WriteFile(filepath.Join(f.box.tasksDir(), job.TaskID, "more"), []byte("line"), 0o644))
		f.box.guard.mu.Unlock()
		f.must(os.WriteFile(f.base+"/rw/full", nil, 0o644))
		if result := end(); result.Outcome != action.Succeeded {
			f.Errorf("the bystander got %+v", result)
		}
		if result, output := f.run(f.Context(), job, "wc -c <dump"); result.Outcome != action.Succeeded || output != "4000005\n" {
			f.Errorf("its next run got %+v and %q", result, output)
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
