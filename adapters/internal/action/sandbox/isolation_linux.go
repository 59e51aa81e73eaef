package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/belfry/belfry/adapters/internal/action"
)

// supervisorBinary names the running program, even after an upgrade has replaced its file.
func supervisorBinary(string) (string, error) { return selfBinary, nil }

const selfBinary = "/proc/self/exe"

func (s *Sandbox) chooseIsolation(strongest isolation) error {
	grants := s.grants
	// The kernel is tried with no grants, so that a bad one is an error and never a weaker sandbox.
	s.grants = nil
	for s.isolation = strongest; s.isolation != none; s.isolation-- {
		err := s.probe()
		if err == nil {
			break
		}
		if s.lack != nil {
			err = fmt.Errorf("%w; %w", s.lack, err)
		}
		s.lack = err
	}
	for _, grant := range grants {
		fault := s.admit(&grant)
		if fault == nil && grant.Optional && s.Isolated() {
			fault = s.probeWith(grant)
		}
		if err := s.addGrant(grant, grant.Alias, fault); err != nil {
			return err
		}
	}
	if s.Isolated() && len(grants) > 0 {
		if err := s.probe(); err != nil {
			return fmt.Errorf("--job-path: %w", err)
		}
	}
	return nil
}

// probeWith tries one more grant, and does not keep it.
func (s *Sandbox) probeWith(grant mount) error {
	before := s.grants
	defer func() { s.grants = before }()
	s.grants = append(s.grants, grant)
	return s.probe()
}

// probe takes a supervisor through every step but the job itself.
func (s *Sandbox) probe() error {
	p, err := s.Reserve(&action.Job{TaskID: "probe"})
	if err != nil {
		return err
	}
	defer func() {
		p.Close()
		_ = os.Remove(p.Home)
	}()
	if err := p.Start(Program{}); err != nil {
		return err
	}
	// The timeout is generous, as a busy host must not be taken for a weak kernel.
	ctx, cancel := context.WithTimeout(context.Background(), 12*patience)
	defer cancel()
	if result, _ := p.Release(ctx, 0, nil); result.Outcome != action.Succeeded {
		return errors.New(strings.ReplaceAll(p.report.Reason, "\n", "; "))
	}
	return nil
}

// admit makes sure that jobs can really use a granted path.
func (s *Sandbox) admit(grant *mount) error {
	access := uint32(unix.R_OK)
	if grant.Writable {
		access |= unix.W_OK
	}
	if err := unix.Access(grant.Path, access); err != nil {
		return fmt.Errorf("the server's own user (uid %d) cannot use it so: %w", os.Geteuid(), err)
	}
	switch {
	case s.isolation == landlockOnly:
		for _, hidden := range s.hiddenNow() {
			if within(hidden, grant.Path) {
				return fmt.Errorf("it holds %s, which Landlock alone cannot hide; grant the folders beside that one", hidden)
			}
		}
	case s.isolation == namespaces && os.Geteuid() == 0:
		return admitForOtherUID(grant, access)
	}
	return nil
}

// configure gives the supervisor its namespaces, and keeps a terminal's Ctrl-C from it.
func configure(cmd *exec.Cmd, p *plan) error {
	attr := &syscall.SysProcAttr{Setsid: true}
	cmd.SysProcAttr = attr
	if p.Isolation != namespaces {
		return nil
	}
	attr.Cloneflags = unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC
	if p.UID == 0 {
		attr.Cloneflags |= unix.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
		attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN}
	}
	for _, grant := range p.Grants {
		if grant.Remap {
			mapping, err := ownerMapping(grant.Path, p.UID)
			if err != nil {
				return fmt.Errorf("--job-path %s: %w", grant.Alias, err)
			}
			cmd.ExtraFiles = append(cmd.ExtraFiles, mapping)
		}
	}
	return nil
}

// isolate is the supervisor's first step.
func isolate(p *plan) error {
	// Otherwise ps would call this process "exe".
	_ = os.WriteFile("/proc/self/comm", []byte(supervisorName), 0)
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("adopt orphans: %w", err)
	}
	if p.Isolation == none {
		return nil
	}
	// A job with the supervisor's uid must not trace it or open its pipes.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return fmt.Errorf("forbid tracing: %w", err)
	}
	// Whatever started the server may have left it open files.
	if err := unix.CloseRange(3, ^uint(0)>>1, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return fmt.Errorf("close inherited files: %w", err)
	}
	if p.Isolation == namespaces {
		return buildRoot(p)
	}
	return nil
}
