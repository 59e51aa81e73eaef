package servertest

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/belfry/belfry/adapters/internal/node/datadir"
	"github.com/belfry/belfry/adapters/server"
)

var (
	binaryDir string
	binary    = sync.OnceValues(func() (string, error) {
		path := filepath.Join(binaryDir, "belfry")
		build := exec.Command("go", "build", "-o", path, "github.com/belfry/belfry/cmd/belfry")
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		if output, err := build.CombinedOutput(); err != nil {
			return "", fmt.Errorf("build belfry: %w\n%s", err, output)
		}
		return path, nil
	})
)

// Main is the TestMain of a package that starts servers.
func Main(m *testing.M) {
	server.InitProcess()
	var err error
	if binaryDir, err = os.MkdirTemp("", "belfry-test-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binaryDir)
	m.Run()
}

// Binary builds belfry, once for all tests of a package, and returns its path.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := binary()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Require returns the path of a program. If it is missing the test fails in CI,
// and elsewhere skips, saying what to install.
func Require(t testing.TB, program, install string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		Lacks(t, program, install)
	}
	return path
}

// Lacks ends a test that needs something which is not installed.
func Lacks(t testing.TB, what, install string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("%s is missing: %s", what, install)
	}
	t.Skipf("%s is missing: %s", what, install)
}

// Process is the real binary running belfry serve, and a client with the admin's token.
type Process struct {
	Client
	Dir   string
	Flags []string
	Cmd   *exec.Cmd
	// Exited is closed when the process has ended.
	Exited <-chan struct{}

	mu  sync.Mutex
	log bytes.Buffer
}

// Serve starts the binary on a new data folder, until the test ends.
func Serve(t testing.TB, flags ...string) *Process {
	t.Helper()
	p := &Process{Client: Client{T: t}, Dir: t.TempDir(), Flags: flags}
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() {
			t.Logf("the server's log:\n%s", p.Log())
		}
	})
	p.Start()
	return p
}

// Start starts the binary again on the same folder, and waits until it listens. Its address changes.
func (p *Process) Start() {
	p.T.Helper()
	if !p.TryStart() {
		p.T.Fatalf("the server did not start:\n%s", p.Log())
	}
}

// TryStart is Start for a server that may refuse to.
func (p *Process) TryStart() bool {
	p.T.Helper()
	_ = os.Remove(filepath.Join(p.Dir, datadir.URLFile))
	cmd := exec.Command(Binary(p.T), append([]string{"serve", "--data-dir", p.Dir, "--listen", "127.0.0.1:0"}, p.Flags...)...)
	cmd.Stdout, cmd.Stderr = p, p
	if err := cmd.Start(); err != nil {
		p.T.Fatal(err)
	}
	exited := make(chan struct{})
	p.Cmd, p.Exited, p.Base = cmd, exited, ""
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	Soon(func() bool {
		select {
		case <-exited:
			return true
		default:
			p.Base, _ = datadir.Read(p.Dir, datadir.URLFile)
			return p.Base != ""
		}
	})
	if token, err := datadir.Read(p.Dir, datadir.TokenFile); err == nil {
		p.Token = token
	}
	return p.Base != ""
}

// Kill ends the process as kill -9 does.
func (p *Process) Kill() { p.Signal(os.Kill) }

// Signal sends a signal, and waits for the process to end.
func (p *Process) Signal(signal os.Signal) {
	if p.Cmd != nil {
		_ = p.Cmd.Process.Signal(signal)
		<-p.Exited
	}
}

// Write gathers the server's log.
func (p *Process) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.Write(text)
}

// Log is all that the server has printed, over all its starts.
func (p *Process) Log() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.String()
}
