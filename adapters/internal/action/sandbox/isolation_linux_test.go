package sandbox

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belfry/belfry/adapters/internal/action"
)

func TestAJobHasWhatProgramsExpect(t *testing.T) {
	inEachMode(t, func(f *fixture) {
		f.succeeds(`test "$PWD" = "$HOME" && test -w . && echo 1 >kept && echo 2 >$TMPDIR/lost`)
		f.succeeds(`test -f kept && ! test -e $TMPDIR/lost && mv $(mktemp) moved`)
		f.succeeds(`echo >/dev/null && head -c 1 /dev/urandom >/dev/stderr && cat /dev/stdin /proc/self/status /etc/hosts /etc/passwd`)
		f.succeeds(`test "$(printf é | wc -m)" = 1`)
		f.succeeds(`cat $B/ro/input && echo new >>$B/rw/old && mkdir $B/rw/dir && echo new >$B/rw/dir/file && chmod 640 $B/rw/dir/file`)
		if content, err := os.ReadFile(f.base + "/rw/dir/file"); string(content) != "new\n" {
			f.Errorf("the host sees %q, %v", content, err)
		}
		if left, _ := os.ReadDir(f.box.runsDir()); len(left) > 0 {
			f.Errorf("temporary folders are left: %v", left)
		}
	})
}

func TestAJobReachesNothingElse(t *testing.T) {
	whenIsolated(t, func(f *fixture) {
		f.run(f.Context(), action.Job{TaskID: "theirs", OwnerID: 2}, "echo private >file")
		for _, script := range []string{
			"cat $B/var/data/admin.token", "cat $B/other/file", "cat $B/var/data/work/tasks/theirs/file", "cat /etc/shadow",
			"echo >$B/ro/input", "echo >$B/ro/new", "truncate -s 0 $B/other/file", "mkdir /belfry-test", "cat /proc/$PPID/environ",
			`test $(id -u) = 0`, "grep 'NoNewPrivs:.0' /proc/self/status",
		} {
			f.fails(script)
		}
		if f.mode == "namespaces" {
			f.fails("grep 'CapPrm:.*[1-9a-f]' /proc/self/status")
			f.fails("stat $B/var/data/admin.token")
			f.fails(`grep -a 'test[.]v\|sandbox[.]test' /proc/[0-9]*/cmdline`)
		}
	})
}

func TestHiddenPathsStayHiddenInAGrantedParent(t *testing.T) {
	t.Parallel()
	f := setUp(t, "namespaces", func(base string, cfg *Config) {
		cfg.Paths, cfg.Hide = []string{base + ":rw", base + "/other"}, []string{base + "/var/tls.key"}
	})
	f.succeeds("cat $B/other/file && echo >$B/var/new && echo >kept")
	for _, script := range []string{
		"grep content $B/var/data/admin.token", "grep content $B/var/tls.key", "echo >$B/var/data/new", "echo >$B/other/new",
		"rm $B/var/tls.key", "mv -T $B/var $B/moved", "mv -T $B/var/data $B/var/moved", "umount $B/var/data",
	} {
		f.fails(script)
	}
	if names := f.succeeds("ls $B/var/data $B/var/data/work/tasks"); strings.Contains(names, "admin.token") {
		t.Errorf("the job sees %s", names)
	}
}

func TestAGrantReplacedByALinkIsNotFollowed(t *testing.T) {
	whenIsolated(t, func(f *fixture) {
		f.must(os.RemoveAll(f.base + "/ro"))
		f.must(os.Symlink(f.base+"/other", f.base+"/ro"))
		if result, output := f.run(f.Context(), action.Job{}, "cat $B/ro/file"); result.Outcome != action.Failed {
			f.Errorf("got %+v and %q", result, output)
		}
	})
}

func TestAGrantCanBeALinkOrAFile(t *testing.T) {
	t.Parallel()
	f := setUp(t, "namespaces", func(base string, cfg *Config) {
		if err := os.Symlink("other", base+"/link"); err != nil {
			t.Fatal(err)
		}
		cfg.Paths = []string{base + "/link", base + "/rw/old:rw"}
	})
	f.succeeds("cat $B/link/file && echo >>$B/rw/old")
}

func TestOwnersUnderARootServer(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give each owner a uid")
	}
	whenIsolated(t, func(f *fixture) {
		first := f.succeeds("id -u; mkdir -m 700 dir; echo >dir/file")
		result, second := f.run(f.Context(), action.Job{OwnerID: 7}, "id -u; chmod 600 dir/file")
		if result.Outcome != action.Succeeded || first == second {
			f.Errorf("the task's new owner got %+v, as %s after %s", result, second, first)
		}
		if f.box.grants[0].Remap {
			f.succeeds("cp /bin/true $B/rw/program")
			f.fails("chmod u+s $B/rw/program")
			f.fails("chmod g+s $B/rw/program")
			// 0101 is O_CREAT|O_WRONLY.
			f.fails(`perl -e 'sysopen(F, "$ENV{B}/rw/made", 0101, 04755) or exit 1'`)
		}
	})
}

func TestAPathThatCannotBeRemappedSaysWhatToDo(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only a root server remaps")
	}
	t.Parallel()
	cfg := layout(setUp(t, "namespaces", nil).base)
	// This file system is root's, and has no id-mapped mounts.
	cfg.Paths = []string{"/dev/pts:rw"}
	if _, err := New(cfg); err == nil || !strings.Contains(err.Error(), "--job-path /dev/pts") || !strings.Contains(err.Error(), "chgrp") {
		t.Errorf("got %v", err)
	}
}

func TestAJobsEnvironmentIsItsOwn(t *testing.T) {
	t.Setenv("BELFRY_ADMIN_TOKEN", "the server's")
	for mode := range modes {
		t.Run(mode, func(t *testing.T) {
			f := setUp(t, mode, nil)
			var output strings.Builder
			// A supervisor that obeyed GODEBUG would print a line for each of its packages.
			program := Program{Argv: []string{"env"}, Env: map[string]string{"GODEBUG": "inittrace=1", "PASSWORD": "hunter2"}}
			p, err := f.box.Reserve(&action.Job{TaskID: "task"})
			f.must(err)
			defer p.Close()
			f.must(p.Start(program))
			if shown := strings.Join(append(p.supervisor.Args, p.supervisor.Env...), " "); strings.Contains(shown, "hunter2") {
				t.Errorf("ps would show %s", shown)
			}
			p.Release(t.Context(), 0, &output)
			var names []string
			for line := range strings.Lines(output.String()) {
				names = append(names, strings.Split(line, "=")[0])
			}
			const want = "HOME LOGNAME USER SHELL TMPDIR PATH LANG GODEBUG PASSWORD " +
				"BELFRY_TASK_ID BELFRY_RUN_ID BELFRY_SCHEDULED_AT BELFRY_ATTEMPT"
			if got := strings.Join(names, " "); got != want {
				t.Errorf("got %s", got)
			}
		})
	}
}

func TestDirMustBeGranted(t *testing.T) {
	whenIsolated(t, func(f *fixture) {
		for dir, allowed := range map[string]bool{
			"/rw": true, "/ro": true, "/other": false, "/rw/../var/data": false, "/rw/old": false, "/rw/none": false,
		} {
			result := f.box.Run(f.Context(), &action.Job{TaskID: "task"}, Program{Argv: []string{"ls"}, Dir: f.base + dir})
			if allowed && (result.Outcome != action.Succeeded || result.Dir != f.base+dir) ||
				!allowed && !strings.HasPrefix(result.Reason, "dir is not") {
				f.Errorf("%s: got %+v", dir, result)
			}
		}
	})
}

func TestBadPathsNameTheFlag(t *testing.T) {
	t.Parallel()
	f := setUp(t, "landlock", nil)
	for _, path := range []string{
		"", ":rw", "/", "/proc/self", f.base + "/none", f.base + "/rw:w", f.base + "/var/data/work", f.base + "/var",
	} {
		cfg := layout(f.base)
		cfg.Paths = []string{path}
		if _, err := newBox("landlock", cfg); err == nil || !strings.Contains(err.Error(), "--job-path") {
			t.Errorf("%q: got %v", path, err)
		}
	}
}

func TestWithoutIsolationOnlyAdminsRun(t *testing.T) {
	t.Parallel()
	f := setUp(t, "none", nil)
	if result, output := f.run(t.Context(), action.Job{}, "echo ran"); output != "" || !strings.Contains(result.Reason, "only admins") {
		t.Errorf("got %+v and %q", result, output)
	}
	if _, output := f.run(t.Context(), action.Job{Admin: true}, "echo ran"); output != "ran\n" || f.box.Isolated() {
		t.Errorf("an admin got %q", output)
	}
}

func TestRemoveFolder(t *testing.T) {
	inEachMode(t, func(f *fixture) {
		for _, id := range []string{"kept", "gone"} {
			f.run(f.Context(), action.Job{TaskID: id}, "mkdir -p a/b; ln -s $B/other a/link; chmod 0 a/b a .")
		}
		f.must(f.box.RemoveFolder("gone"))
		if left, _ := filepath.Glob(f.box.tasksDir() + "/*"); len(left) != 1 || filepath.Base(left[0]) != "kept" {
			f.Errorf("left: %v", left)
		}
		inUse, err := f.box.Reserve(&action.Job{TaskID: "busy"})
		f.must(err)
		f.must(f.box.RemoveFolder("busy"))
		f.must(f.box.RemoveFolder("kept"))
		before, _ := f.box.Folders()
		inUse.Close()
		if after, _ := f.box.Folders(); len(before) != 1 || len(after) != 0 {
			f.Errorf("a folder must last just as long as it is in use: got %v, then %v", before, after)
		}
		_, err = os.Stat(f.base + "/other/file")
		f.must(err)
		if result, _ := f.run(context.Background(), action.Job{TaskID: "../x"}, "true"); result.Outcome != action.Failed {
			f.Errorf("a task id with a path in it: got %+v", result)
		}
	})
}
