package sandbox

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/belfry/belfry/adapters/internal/action"
)

// executorVariable makes the test binary act as an executor that a test can kill.
const executorVariable = "BELFRY_TEST_EXECUTOR"

var modes = map[string]isolation{"namespaces": namespaces, "landlock": landlockOnly, "off": none}

func TestMain(m *testing.M) {
	Supervise()
	if mode := os.Getenv(executorVariable); mode != "" {
		actAsExecutor(mode, os.Args[1], os.Args[2])
	}
	goleak.VerifyTestMain(m)
}

// actAsExecutor runs a script under a lease that it keeps renewing.
func actAsExecutor(mode, base, script string) {
	box, err := newBox(mode, layout(base))
	if err != nil {
		panic(err)
	}
	box.Renew(time.Second)
	go func() {
		for range time.Tick(20 * time.Millisecond) {
			box.Renew(time.Second)
		}
	}()
	// It waits for the test, which may first replace its binary.
	_, _ = io.Copy(io.Discard, os.Stdin)
	result := box.Run(context.Background(), &action.Job{TaskID: "task", Output: os.Stdout}, shell(script, base))
	_, _ = os.Stdout.WriteString(result.Reason)
	syscall.Exit(0)
}

func layout(base string) Config {
	data := filepath.Join(base, "var", "data")
	return Config{DataDir: data, WorkDir: filepath.Join(data, "work"), Paths: []string{base + "/rw:rw", base + "/ro"}}
}

func newBox(mode string, cfg Config) (*Sandbox, error) {
	cfg.Off = mode == "off"
	return newWithin(cfg, modes[mode])
}

// shell runs script with $B set to base.
func shell(script, base string) Program {
	return Program{Argv: []string{"sh", "-c", script}, Env: map[string]string{"B": base}}
}

type fixture struct {
	*testing.T
	mode, base string
	box        *Sandbox
}

func setUp(t *testing.T, mode string, change func(base string, cfg *Config)) *fixture {
	t.Helper()
	f := &fixture{T: t, mode: mode, base: t.TempDir()}
	for _, name := range []string{"var/data/admin.token", "rw/old", "ro/input", "other/file", "var/tls.key"} {
		path := filepath.Join(f.base, name)
		f.must(os.MkdirAll(filepath.Dir(path), 0o700))
		f.must(os.WriteFile(path, []byte("content of "+name+"\n"), 0o600))
	}
	cfg := layout(f.base)
	if change != nil {
		change(f.base, &cfg)
	}
	var err error
	f.box, err = newBox(mode, cfg)
	f.must(err)
	if f.box.isolation != modes[mode] {
		t.Skipf("this kernel does not give %s: %s", mode, f.box.Describe())
	}
	f.box.grace = 100 * time.Millisecond
	return f
}

func inEachMode(t *testing.T, test func(*fixture)) {
	t.Parallel()
	for mode := range modes {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			test(setUp(t, mode, nil))
		})
	}
}

func whenIsolated(t *testing.T, test func(*fixture)) {
	t.Parallel()
	for _, mode := range []string{"namespaces", "landlock"} {
		t.Run(mode, func(t *testing.T) { test(setUp(t, mode, nil)) })
	}
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) run(ctx context.Context, job action.Job, script string) (action.Result, string) {
	var output strings.Builder
	job.TaskID, job.Output = cmp.Or(job.TaskID, "task"), &output
	return f.box.Run(ctx, &job, shell(script, f.base)), output.String()
}

func (f *fixture) succeeds(script string) string {
	f.Helper()
	result, output := f.run(f.Context(), action.Job{}, script)
	if result.Outcome != action.Succeeded {
		f.Errorf("%s: %s: %s", script, result.Reason, output)
	}
	return output
}

// fails wants the script itself to fail, not the sandbox around it.
func (f *fixture) fails(script string) {
	f.Helper()
	if result, output := f.run(f.Context(), action.Job{}, script); result.ExitCode == nil || *result.ExitCode == 0 {
		f.Errorf("%s: got %+v and %q, want a failing exit code", script, result, output)
	}
}

// daemon leaves a grandchild in a session of its own that ignores TERM. All of
// the job's processes hold the lifeline open.
const daemon = `exec 3>$B/rw/lifeline; (setsid sh -c 'trap "" TERM; echo up >&3; echo up; exec sleep 600' &); `

// lifeline returns a wait for the daemon's start, and one for the end of every process of the job.
func (f *fixture) lifeline() (started, ended func()) {
	path := filepath.Join(f.base, "rw", "lifeline")
	f.must(syscall.Mkfifo(path, 0o600))
	reader, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	f.must(err)
	f.Cleanup(func() { _ = reader.Close() })
	// Without a writer, a read would end at once.
	writer, err := os.OpenFile(path, os.O_WRONLY, 0)
	f.must(err)
	f.must(reader.SetReadDeadline(time.Now().Add(30 * time.Second)))
	started = func() {
		f.Helper()
		_, err := bufio.NewReader(reader).ReadString('\n')
		f.must(err)
	}
	ended = func() {
		f.Helper()
		f.must(writer.Close())
		if _, err := io.ReadAll(reader); err != nil {
			f.Fatalf("a process of the job is left: %v", err)
		}
	}
	return started, ended
}

// executor prepares another process to run script, from the given binary.
func (f *fixture) executor(binary, script string) *exec.Cmd {
	cmd := exec.CommandContext(f.Context(), binary, f.base, script)
	cmd.Env, cmd.Stderr = []string{executorVariable + "=" + f.mode}, os.Stderr
	return cmd
}

func TestAsAnOrdinaryUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("the other tests are running as one")
	}
	t.Parallel()
	cmd := exec.Command(selfBinary, "-test.v")
	cmd.Dir, cmd.Env = "/", []string{"PATH=/usr/bin:/bin"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for line := range strings.Lines(string(output)) {
		if strings.Contains(line, "--- SKIP") {
			t.Log(strings.TrimSpace(line))
		}
	}
}
