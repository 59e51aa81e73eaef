package sandbox

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/belfry/belfry/adapters/internal/action"
)

// killInterval spaces the rounds of KILL that catch what was forked meanwhile.
const killInterval = 20 * time.Millisecond

var supervisable atomic.Bool

// Supervise must be called first in main and in TestMain. It never returns if
// this process was started as a job's supervisor.
func Supervise() {
	if os.Args[0] != supervisorName {
		supervisable.Store(true)
		return
	}
	runtime.LockOSThread()
	// Only the executor ends a supervisor. These signals are caught, not ignored,
	// because the job would inherit the ignoring.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGPIPE)
	in := gob.NewDecoder(os.Stdin)
	var s supervisor
	if in.Decode(&s.plan) == nil {
		s.run(in)
		_ = os.Stderr.Close()
		_ = gob.NewEncoder(os.Stdout).Encode(s.report)
	}
	// Unlike os.Exit, this runs no hook of the race detector or of coverage.
	syscall.Exit(0)
}

// tree is a job's first process and all that descend from it.
type tree struct {
	// exited tells of the first process's end.
	exited chan exit
	// gone is closed after that, when no process is left.
	gone chan struct{}
	// end asks every process to end, or forces them to.
	end func(force bool)
}

// exit is how a job's first process ended.
type exit struct {
	code int
	// leftovers says that other processes of the job outlived it.
	leftovers bool
}

// supervisor is the state of the process that watches one job.
type supervisor struct {
	plan   plan
	report report
	// decided is set by the first cause of the job's end, which gives the outcome.
	decided bool
	stdin   *os.File
	// tree's fields are nil until the job has started.
	tree                 tree
	lease, timeout, kill <-chan time.Time
}

func (s *supervisor) run(in *gob.Decoder) {
	orders := make(chan order)
	go func() {
		defer close(orders)
		for {
			var o order
			if in.Decode(&o) != nil {
				return
			}
			orders <- o
		}
	}()
	if err := isolate(&s.plan); err != nil {
		s.decide(action.Failed, "cannot build the sandbox: "+err.Error())
	} else if s.plan.Held {
		s.start()
	}
	for !s.decided || s.tree.gone != nil {
		select {
		case o, open := <-orders:
			if open {
				s.obey(o)
			} else {
				orders = nil
				s.end(action.Stopped, executorGone, 0)
			}
		case <-s.lease:
			s.end(action.Stopped, leaseLapsed, 0)
		case <-s.timeout:
			s.end(action.TimedOut, "timed out", s.plan.Grace)
		case <-s.kill:
			s.tree.end(true)
			s.kill = time.After(killInterval)
		case first := <-s.tree.exited:
			s.report.Exited, s.report.ExitCode = true, first.code
			s.report.Leftovers = first.leftovers && !s.decided
			outcome := action.Failed
			if first.code == 0 {
				outcome = action.Succeeded
			}
			// What the job left in the background ends with it.
			s.end(outcome, "", s.plan.Grace)
		case <-s.tree.gone:
			return
		}
	}
}

const (
	leaseLapsed  = "the executor's lease ran out"
	executorGone = "the executor is gone"
)

func (s *supervisor) obey(o order) {
	if !o.Lease.IsZero() {
		left := time.Until(o.Lease)
		if left <= 0 {
			s.end(action.Stopped, leaseLapsed, 0)
			return
		}
		s.lease = time.After(left)
	}
	switch {
	case o.Stop:
		s.end(action.Stopped, "stopped", s.plan.Grace)
	case o.Release && !s.decided:
		s.release(o.Timeout)
	}
}

func (s *supervisor) release(timeout time.Duration) {
	if timeout > 0 {
		s.timeout = time.After(timeout)
	}
	if s.plan.Held {
		// This fails if the program has died waiting, and then it was never released.
		_, err := s.stdin.Write([]byte{'\n'})
		s.report.Released = err == nil
	} else {
		s.report.Released = true
		s.start()
	}
	go func() {
		// A job is free not to read its input.
		_, _ = io.WriteString(s.stdin, s.plan.Stdin)
		_ = s.stdin.Close()
	}()
}

func (s *supervisor) decide(outcome action.Outcome, reason string) {
	if !s.decided {
		s.decided, s.report.Outcome, s.report.Reason = true, outcome, reason
	}
}

// end sends TERM now and KILL after grace. A later call can only hasten that.
func (s *supervisor) end(outcome action.Outcome, reason string, grace time.Duration) {
	first := !s.decided
	s.decide(outcome, reason)
	switch {
	case s.tree.end == nil:
	case grace == 0 || !s.report.Released:
		s.kill = time.After(0)
	case first:
		s.tree.end(false)
		s.kill = time.After(grace)
	}
}

func (s *supervisor) start() {
	if len(s.plan.Argv) == 0 {
		if err := rehearse(&s.plan); err != nil {
			s.decide(action.Failed, err.Error())
		}
		s.decide(action.Succeeded, "")
		return
	}
	err := s.spawn()
	if err == nil {
		return
	}
	// The program's name is an argument, so it goes to the output and not into the reason.
	fmt.Fprintln(os.Stderr, "belfry:", err)
	reason := "the program could not be started"
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		reason = "the program was not found"
	} else if errno, ok := errors.AsType[syscall.Errno](err); ok {
		reason += ": " + errno.Error()
	}
	s.decide(action.Failed, reason)
}

func (s *supervisor) spawn() error {
	// exec.Command searches this process's PATH, which has no other use.
	for _, entry := range s.plan.Env {
		if name, value, _ := strings.Cut(entry, "="); name == "PATH" {
			if err := os.Setenv(name, value); err != nil {
				return err
			}
		}
	}
	jobsEnd, stdin, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _ = jobsEnd.Close() }()
	s.stdin = stdin
	cmd := exec.Command(s.plan.Argv[0], s.plan.Argv[1:]...)
	cmd.Env, cmd.Dir = s.plan.Env, s.plan.Dir
	cmd.Stdin, cmd.Stdout, cmd.Stderr = jobsEnd, os.Stderr, os.Stderr
	s.tree, err = startTree(cmd, &s.plan)
	return err
}
