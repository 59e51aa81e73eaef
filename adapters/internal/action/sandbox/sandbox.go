// Package sandbox runs a job's process apart from the server and from other
// jobs, and sees to it that the whole process tree ends.
//
// Each attempt gets a supervisor: this same binary, executed again. It builds
// the isolation, starts the job and enforces the timeout and the lease. It
// takes orders over a pipe, and kills the job when that pipe closes, which the
// kernel does however the executor dies.
//
// Jobs keep the host's network, and nothing here limits memory or CPU.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/belfry/belfry/adapters/internal/action"
	"github.com/belfry/belfry/adapters/internal/node/datadir"
)

// Config says what jobs may see.
type Config struct {
	// Off runs everyone's jobs as the server's user, with no isolation.
	Off bool
	// DataDir is hidden from jobs, also inside a granted parent.
	DataDir string
	// WorkDir, under DataDir, holds each task's own lasting folder. It belongs
	// to one Sandbox at a time.
	WorkDir string
	// Paths are the values of --job-path, each PATH[:rw][:optional].
	Paths []string
	// Hide names more files that jobs must never see, such as TLS keys.
	Hide []string
	// DiskReserve is the bytes of WorkDir's disk that jobs are kept out of.
	DiskReserve uint64
}

// isolation is what keeps jobs apart.
type isolation uint8

const (
	none isolation = iota
	landlockOnly
	namespaces
)

// defaultGrace is the time between TERM and KILL.
const defaultGrace = 5 * time.Second

// Sandbox starts supervised processes. It is safe for concurrent use.
type Sandbox struct {
	off       bool
	isolation isolation
	// lack says why the kernel gave no stronger isolation.
	lack    error
	binary  string
	workDir string
	grants  []mount
	skipped []error
	hidden  []string
	grace   time.Duration
	guard   diskGuard
	homes   homes

	mu sync.Mutex
	// lease is zero until the first Renew.
	lease time.Time
	// renewed is closed and replaced by each Renew.
	renewed chan struct{}
}

// New finds the strongest isolation that the kernel gives, by trying it.
func New(cfg Config) (*Sandbox, error) { return newWithin(cfg, namespaces) }

func newWithin(cfg Config, strongest isolation) (*Sandbox, error) {
	if !supervisable.Load() {
		// Without this check a test binary would run its tests again, without end.
		return nil, errors.New("sandbox.Supervise must be called first in main or TestMain")
	}
	s := &Sandbox{off: cfg.Off, grace: defaultGrace, renewed: make(chan struct{}), homes: homes{inUse: map[string]*homeUse{}}}
	if err := s.makeWorkDir(cfg.WorkDir); err != nil {
		return nil, fmt.Errorf("make the jobs' folder: %w", err)
	}
	s.guard.disk, s.guard.tasks = datadir.WatchDisk(s.workDir, cfg.DiskReserve), map[string]*watchedTask{}
	if err := s.readPaths(cfg); err != nil {
		return nil, err
	}
	var err error
	if s.binary, err = supervisorBinary(s.workDir); err != nil {
		return nil, fmt.Errorf("find the supervisor: %w", err)
	}
	if !cfg.Off {
		if err := s.chooseIsolation(strongest); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// Isolated reports whether jobs are kept from the server's files and from each other's.
func (s *Sandbox) Isolated() bool { return s.isolation != none }

// Describe says in one line what isolates jobs, and what that leaves open.
func (s *Sandbox) Describe() string {
	switch {
	case s.off:
		return "sandbox off: every user's jars and commands run with the server's own rights"
	case s.isolation == namespaces && os.Geteuid() == 0:
		return "sandbox: mount, pid and ipc namespaces, with an unprivileged uid for each owner"
	case s.isolation == namespaces:
		return "sandbox: user, mount, pid and ipc namespaces"
	case s.isolation == landlockOnly:
		return fmt.Sprintf("sandbox: Landlock only, as namespaces failed (%v); jobs cannot open other files, "+
			"but can see their metadata and other command lines, reach the host's unix sockets, and chmod what their uid owns", s.lack)
	default:
		return fmt.Sprintf("no sandbox (%v): only admins' jars and commands run; --sandbox off runs everyone's", s.lack)
	}
}

// Renew extends the executor's lease to d from now. From the first call on,
// each job's supervisor kills it, with no grace, when the lease runs out.
func (s *Sandbox) Renew(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lease = time.Now().Add(d)
	close(s.renewed)
	s.renewed = make(chan struct{})
}

// currentLease returns the lease's end by the wall clock as it reads now, so
// that a step of that clock since Renew does not move it.
func (s *Sandbox) currentLease() (end time.Time, renewed <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.lease.IsZero() {
		end = time.Now().Add(time.Until(s.lease))
	}
	return end, s.renewed
}

// Run performs one attempt of a program from start to end.
func (s *Sandbox) Run(ctx context.Context, job *action.Job, program Program) action.Result {
	p, err := s.Reserve(job)
	if err != nil {
		return Refusal(err)
	}
	defer p.Close()
	if err := p.Start(program); err != nil {
		return Refusal(err)
	}
	result, _ := p.Release(ctx, job.Timeout, job.Output)
	return result
}

// Refusal is the result of an attempt that could not start.
func Refusal(err error) action.Result {
	return action.Result{Outcome: action.Failed, Reason: err.Error()}
}
