package clustertest

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/belfry/belfry/adapters/server/servertest"
)

// Process is a server that can be stopped and started again.
type Process struct {
	Name    string
	Address string

	t         testing.TB
	args, env []string
	// ready is a URL that answers 200 once the server is ready.
	ready  string
	log    string
	cmd    *exec.Cmd
	exited chan struct{}
}

func (c *Cluster) process(name string, args ...string) *Process {
	p := &Process{Name: name, Address: FreeAddress(c.T), t: c.T, args: args, log: filepath.Join(c.dir, name+".log")}
	c.T.Cleanup(func() {
		p.Stop(os.Kill)
		if c.T.Failed() {
			log := p.Log()
			c.T.Logf("the end of %s's log:\n%s", name, log[max(0, len(log)-3000):])
		}
	})
	return p
}

// Start starts the process, and does not wait for it.
func (p *Process) Start() {
	p.t.Helper()
	log, err := os.OpenFile(p.log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		p.t.Fatal(err)
	}
	defer log.Close()
	cmd, exited := exec.Command(p.args[0], p.args[1:]...), make(chan struct{})
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), p.env...), log, log
	if err := cmd.Start(); err != nil {
		p.t.Fatal(err)
	}
	p.cmd, p.exited = cmd, exited
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
}

// Signal sends a signal.
func (p *Process) Signal(signal os.Signal) { _ = p.cmd.Process.Signal(signal) } // it may have ended

// Stop sends a signal, waits for the process to end, and returns its exit code.
func (p *Process) Stop(signal os.Signal) int {
	p.t.Helper()
	if p.cmd == nil {
		return 0
	}
	p.Signal(signal)
	select {
	case <-p.exited:
	case <-time.After(2 * servertest.Patience):
		p.t.Fatalf("%s did not end on the signal %q", p.Name, signal)
	}
	return p.cmd.ProcessState.ExitCode()
}

// AwaitReady fails the test unless the server says that it is ready.
func (p *Process) AwaitReady() {
	p.t.Helper()
	for deadline := time.Now().Add(2 * servertest.Patience); get(p.ready) == ""; {
		select {
		case <-p.exited:
			p.t.Fatalf("%s ended by itself", p.Name)
		case <-time.After(25 * time.Millisecond):
		}
		if time.Now().After(deadline) {
			p.t.Fatalf("%s did not become ready", p.Name)
		}
	}
}

// Log is all that the process has printed, over all its starts.
func (p *Process) Log() string {
	text, _ := os.ReadFile(p.log) // missing before the first start
	return string(text)
}

// get returns the body of a 200, or "".
func get(url string) string {
	request, _ := http.NewRequest(http.MethodGet, url, nil)
	request.Header.Set("Authorization", "Bearer "+AdminToken)
	response, err := prober.Do(request)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	if response.StatusCode == http.StatusOK {
		return string(body)
	}
	return ""
}
