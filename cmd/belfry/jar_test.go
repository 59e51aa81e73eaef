package main

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/belfry/belfry/adapters/server/jartest"
	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/domain/task"
)

const jobSource = `
public class Job {
	public static void main(String[] args) throws Exception {
		System.out.println(String.join(" ", args) + " attempt " + System.getenv("BELFRY_ATTEMPT") + " " + System.getenv("DB"));
		switch (args[0]) {
			case "fail": System.err.println("no such invoice"); System.exit(3);
			case "hang": Thread.sleep(600_000);
		}
	}
}`

func jarTask(name, schedule, args, more string) string {
	return `{"name": "` + name + `", "schedule": ` + schedule + `, "action": {"jar": {"name": "job", "args": [` + args + `]}}` + more + `}`
}

const atOnce = `{"at": "2020-01-01"}`

func output(p *servertest.Process, run task.RunView) string {
	return p.Must(200, "GET", "/v1/runs/"+run.ID+"/output", "")
}

func TestJarFromUploadToOutput(t *testing.T) {
	t.Parallel()
	jar := string(jartest.Build(t, "Job", jobSource))
	p := servertest.Serve(t)
	p.Must(201, "PUT", "/v1/jars/job", jar)
	p.Must(200, "PUT", "/v1/jars/job", jar)
	p.Create(jarTask("good", `{"every": "2s", "count": 2}`, `"ünïcode", "two words"`, ""))
	p.Create(jarTask("bad", atOnce, `"fail"`, ""))
	p.Create(jarTask("slow", atOnce, `"hang"`, `, "timeout": "1s"`))

	servertest.Await(t, "good has used its count", func() bool {
		return strings.Contains(p.Must(200, "GET", "/v1/tasks/good", ""), `"completed"`)
	})
	good := p.AwaitRun("good", task.Succeeded)
	if got := output(p, good); got != "ünïcode two words attempt 1 null\n" || *good.ExitCode != 0 ||
		good.JarDigest == "" || good.StartedAt.Before(good.ScheduledAt) {
		t.Errorf("the run %+v printed %q", good, got)
	}
	if bad := p.AwaitRun("bad", task.Failed); *bad.ExitCode != 3 || !strings.Contains(bad.Reason, "exit code 3") ||
		!strings.HasSuffix(output(p, bad), "no such invoice\n") {
		t.Errorf("the run %+v printed %q", bad, output(p, bad))
	}
	p.AwaitRun("slow", task.TimedOut)

	second := &servertest.Process{Client: p.Client, Dir: p.Dir}
	if second.TryStart() || !strings.Contains(second.Log(), "locked") {
		second.Kill()
		t.Errorf("a second server on the folder said: %s", second.Log())
	}
	if info, err := os.Stat(p.Dir); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o700 {
		t.Errorf("the data folder has %v, %v", info, err)
	}
}

func TestJarThatWeDidNotWrite(t *testing.T) {
	t.Parallel()
	jartest.RequireJDK(t)
	rhino, err := os.ReadFile("/usr/share/java/js.jar")
	if err != nil {
		servertest.Lacks(t, "Rhino", "install librhino-java")
	}
	p := servertest.Serve(t)
	p.Must(201, "PUT", "/v1/jars/job", string(rhino))
	p.Create(jarTask("js", `{"cron": "*/2 * * * * *"}`, `"-e", "print(6 * 7)"`, ""))
	if got := output(p, p.AwaitRun("js", task.Succeeded)); got != "42\n" {
		t.Errorf("Rhino printed %q", got)
	}
}

func TestJarWaitsForJava(t *testing.T) {
	jar := string(jartest.Build(t, "Job", jobSource))
	servertest.Binary(t)
	path := os.Getenv("PATH")
	t.Setenv("PATH", t.TempDir())
	t.Setenv("JAVA_HOME", "")
	p := servertest.Serve(t)
	p.Must(201, "PUT", "/v1/jars/job", jar)
	p.Create(jarTask("a", atOnce, `"ok"`, ""))
	servertest.Await(t, "the run says that it needs Java", func() bool {
		return strings.Contains(p.AwaitRun("a", task.Queued).Reason, "--java")
	})
	t.Setenv("PATH", path)
	p.Kill()
	p.Start()
	p.AwaitRun("a", task.Succeeded)
}

// commandLines returns every process's arguments, as ps shows them.
func commandLines(t *testing.T) string {
	if runtime.GOOS != "linux" {
		t.Skip("reads /proc")
	}
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	var all strings.Builder
	for _, file := range files {
		line, _ := os.ReadFile(file)
		all.Write(line)
	}
	return all.String()
}

func TestNoJobOutlivesItsServer(t *testing.T) {
	t.Parallel()
	jar := string(jartest.Build(t, "Job", jobSource))
	p := servertest.Serve(t)
	marker, secret := "marker-"+rand.Text(), "secret-"+rand.Text()
	p.Must(201, "PUT", "/v1/jars/job", jar)
	p.Must(201, "PUT", "/v1/secrets/db", `{"value": "`+secret+`"}`)
	p.Create(`{"name": "a", "on_lost": "fail", "schedule": ` + atOnce + `, "action": {"jar": {"name": "job", "args": ["hang", "` +
		marker + `"], "env": {"DB": "${secret:db}"}}}}`)
	run := p.AwaitRun("a", task.Running)
	servertest.Await(t, "the job prints", func() bool { return strings.HasSuffix(output(p, run), "attempt 1 ***\n") })
	if ps := commandLines(t); !strings.Contains(ps, marker) || strings.Contains(ps, secret) {
		t.Fatal("ps must show the job, and not its secret")
	}
	p.Kill()
	servertest.Await(t, "the JVM is gone", func() bool { return !strings.Contains(commandLines(t), marker) })
	p.Start()
	if lost := p.AwaitRun("a", task.Lost); lost.Attempt != 1 || !strings.Contains(output(p, lost), marker) {
		t.Errorf("the run is %+v", lost)
	}
}

func TestStopLetsJobsFinish(t *testing.T) {
	t.Parallel()
	p := servertest.Serve(t, "--stop-grace", "4s")
	for name, line := range map[string]string{"short": "sleep 1; echo done", "long": "sleep 600"} {
		p.Create(`{"name": "` + name + `", "on_lost": "fail", "schedule": ` + atOnce + `, "action": {"command": {"shell": "` + line + `"}}}`)
	}
	p.AwaitRun("long", task.Running)
	servertest.Await(t, "short has started", func() bool { return len(p.Runs("short")) == 1 && p.Runs("short")[0].Attempt == 1 })
	p.Signal(syscall.SIGTERM)
	if !p.Cmd.ProcessState.Success() {
		t.Errorf("the server ended with %v", p.Cmd.ProcessState)
	}
	p.Start()
	if short, long := p.Runs("short")[0], p.Runs("long")[0]; short.Status != task.Succeeded ||
		output(p, short) != "done\n" || long.Status != task.Lost {
		t.Errorf("after the stop the runs are %+v and %+v", short, long)
	}
}

func TestFloodOfOutputLeavesMemoryFlat(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("reads /proc")
	}
	p := servertest.Serve(t)
	p.Create(`{"name": "a", "schedule": ` + atOnce + `, "action": {"command": {"shell": "head -c 1073741824 /dev/zero"}}}`)
	run := p.AwaitRun("a", task.Succeeded)
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Cmd.Process.Pid))
	var peakKiB int
	_, after, _ := strings.Cut(string(status), "VmHWM:")
	if _, err := fmt.Sscan(after, &peakKiB); err != nil || peakKiB > 256<<10 || run.Attempts[0].OutputSize != 1<<30 {
		t.Errorf("%d bytes of output took the server to %d KiB (%v)", run.Attempts[0].OutputSize, peakKiB, err)
	}
	t.Logf("peak memory: %d MiB", peakKiB>>10)
}

func TestBadFlagIsNamed(t *testing.T) {
	t.Parallel()
	for flag, value := range map[string]string{
		"--timezone": "Mars/Olympus", "--listen": "nowhere", "--admin-token": "short", "--run-retention": "soon", "--run-retention-size": "much",
		"--allow-target": "10/8", "--roles": "executor", "--max-requests": "-1", "--java": "/absent/java",
		"--job-path": "/absent", "--tls-cert": "/absent", "--queues": "a b",
	} {
		p := &servertest.Process{Client: servertest.Client{T: t}, Dir: t.TempDir(), Flags: []string{flag + "=" + value}}
		if started := p.TryStart(); started || !strings.Contains(p.Log(), flag) {
			t.Errorf("%s=%s: %s", flag, value, p.Log())
		}
		p.Kill()
	}
}
