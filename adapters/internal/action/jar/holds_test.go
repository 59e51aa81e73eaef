//go:build unix

package jar

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/adapters/internal/action"
	"github.com/belfry/belfry/adapters/server/jartest"
	"github.com/belfry/belfry/domain/task"
)

// await polls, because a held JVM tells nobody that it is ready.
func (f *fixture) await(what string, done func() bool) {
	f.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.Fatal("still waiting for " + what)
		}
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// started prepares job and returns once its supervisor is running.
func (f *fixture) started(job *action.Job) (held *jvm) {
	f.Helper()
	if f.holds.limit < 0 {
		f.Skip("this JDK cannot be held")
	}
	f.Prepare(job)
	f.await("the JVM's start", func() bool {
		f.holds.mu.Lock()
		defer f.holds.mu.Unlock()
		if h := f.holds.byRun[job.RunID]; h != nil {
			held = h.jvm
		}
		return held != nil
	})
	return held
}

// ready prepares job and returns once its JVM has preloaded and waits.
func (f *fixture) ready(job *action.Job) *jvm {
	f.Helper()
	held := f.started(job)
	f.await("the preloading", func() bool { return !exists(filepath.Join(held.process.Scratch, preloadFile)) })
	return held
}

func TestAHeldJVMBehavesAsAColdOne(t *testing.T) {
	t.Parallel()
	f := setUp(t)
	job := f.probe("show", "two words", "@file")
	job.Action.Jar.JVMArgs = []string{"-Xmx64m", "-Dmine=1"}
	cold, want := f.run(job)
	if !strings.Contains(want, "lazy\n") || *cold.ExitCode != 1 {
		t.Fatalf("cold: got %+v and %q", cold, want)
	}
	mark := filepath.Join(cold.Dir, "initialised")
	// The first start guesses what to preload, and the second has learnt it.
	for range 2 {
		f.must(os.Remove(mark))
		f.ready(job)
		if exists(mark) {
			t.Fatal("the job's code ran before its time")
		}
		if held, got := f.run(job); got != want || held.Reason != cold.Reason {
			t.Errorf("held: got %+v and %q, want %q", held, got, want)
		}
		if list := string(f.classes.recall(job)); !strings.Contains(list, "\nProbe$Lazy\n") || !strings.Contains(list, "\njava.util.TreeSet\n") {
			t.Errorf("the learnt list of %d bytes lacks classes that were used", len(list))
		}
	}
}

func TestOnlyTheSameJobUsesAHeldJVM(t *testing.T) {
	t.Parallel()
	f := setUp(t)
	for name, change := range map[string]func(*action.Job){
		"same":    func(*action.Job) {},
		"attempt": func(j *action.Job) { j.Attempt++ },
		"version": func(j *action.Job) { j.TaskVersion++ },
		"owner":   func(j *action.Job) { j.OwnerID++ },
		"secret":  func(j *action.Job) { j.Action.Jar.Env["PASSWORD"] = "rotated" },
		"discard": func(j *action.Job) { f.Discard(j.TaskID) },
		"run":     func(j *action.Job) { j.RunID = "another" },
	} {
		job := f.probe("held")
		job.RunID, job.Action.Jar.Env = name, task.Env{"PASSWORD": "first"}
		held := f.started(job)
		change(job)
		if _, output := f.run(job); output != map[bool]string{true: "true", false: "false"}[name == "same"] {
			t.Errorf("%s: was held: %s", name, output)
		}
		if name == "run" {
			f.Discard(job.TaskID)
		}
		f.await("the held JVM's end", func() bool { return !exists(held.process.Scratch) })
	}
}

func TestUnusedJVMsAreCappedAndExpire(t *testing.T) {
	t.Parallel()
	f := setUp(t)
	job := f.probe("held")
	f.holds.linger, job.ScheduledAt = 0, time.Now().Add(minLead)
	held := f.started(job)
	for _, id := range []string{"second", "third"} {
		later := f.probe("held")
		later.RunID, later.ScheduledAt = id, time.Now().Add(time.Hour)
		f.Prepare(later)
	}
	f.await("the held JVM's end", func() bool { return !exists(held.process.Scratch) })
	f.holds.mu.Lock()
	defer f.holds.mu.Unlock()
	if second := f.holds.byRun["second"]; len(f.holds.byRun) != 1 || second == nil || second.jvm != nil {
		t.Errorf("got %v, want only the second, and that not yet started", f.holds.byRun)
	}
	if exists(filepath.Join(held.process.Home, "initialised")) {
		t.Error("the job's code ran")
	}
}

func TestAJVMThatDiesWaitingIsStartedAgain(t *testing.T) {
	t.Parallel()
	f := setUp(t)
	job := f.probe("held")
	held := f.ready(job)
	f.box.Renew(0)
	if _, released := held.process.Release(t.Context(), 0, nil); released {
		t.Fatal("released with no lease")
	}
	f.box.Renew(time.Hour)
	if result, output := f.run(job); result.Outcome != action.Succeeded || output != "false" {
		t.Errorf("got %+v and %q", result, output)
	}
}

func TestWhatCouldRunEarlyStartsCold(t *testing.T) {
	t.Parallel()
	for _, option := range []string{
		"-javaagent:a.jar", "-agentlib:jdwp", "-agentpath:/a.so", "-Xrunjdwp", "-XX:OnError=touch x", "-XX:OnOutOfMemoryError=x",
		"@options", "-XX:Flags=f", "-XX:VMOptionsFile=f", "-Djava.system.class.loader=A", "-Djava.security.manager=A",
		"-Dcom.sun.management.jmxremote", "--patch-module=java.base=a", "-Xbootclasspath/a:x", "-Xmx1g\n-javaagent:a", "Main",
	} {
		if holdable(&task.JarAction{JVMArgs: []string{"-Xmx1g", option}}) {
			t.Errorf("%q is held", option)
		}
	}
	for _, name := range []string{"JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS", "JDK_JAVA_OPTIONS", "LD_PRELOAD", "DYLD_INSERT_LIBRARIES"} {
		if holdable(&task.JarAction{Env: task.Env{name: "x"}}) {
			t.Errorf("%s is held", name)
		}
	}
	if holdable(&task.JarAction{ColdStart: true}) || (Manifest{LauncherAgentClass: "A"}).holdable() ||
		(Manifest{ClassPath: "own:x"}).holdable() {
		t.Error("a cold start or a jar's own agent is held")
	}
	if !holdable(&task.JarAction{JVMArgs: []string{"-Xmx1g", "-Dapp.mode=close", "-XX:+UseSerialGC"}, Env: task.Env{"DB_PASSWORD": "x"}}) {
		t.Error("an ordinary task is not held")
	}
}

func TestTheEmbeddedAgentIsItsSource(t *testing.T) {
	t.Parallel()
	java, dir := jartest.RequireJDK(t), t.TempDir()
	release, _ := os.ReadFile(filepath.Join(homeOf(java), "release"))
	if version := versionLine.FindSubmatch(release); version == nil || string(version[1]) != "17" {
		t.Skip("the class was built by javac 17, and others lay it out differently")
	}
	output, err := exec.Command(java+"c", "--release", "8", "-Xlint:-options", "-g:none", "-d", dir, "agent/BelfryHold.java").CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	if rebuilt, err := os.ReadFile(filepath.Join(dir, "BelfryHold.class")); !bytes.Equal(rebuilt, agentClass) {
		t.Errorf("the class differs from its source (%v); run go generate", err)
	}
}
