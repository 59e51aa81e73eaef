package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

const (
	// minLandlockABI (Linux 6.2) is the first that can forbid truncating a file.
	minLandlockABI = 3
	// keepCapsInAccess is SECBIT_NO_SETUID_FIXUP. Without it access(2) ignores capabilities.
	keepCapsInAccess = 1 << 2
)

func startConfined(cmd *exec.Cmd, p *plan) error {
	if p.UID != 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(p.UID), Gid: jobGID}
		if p.Isolation == landlockOnly {
			// With no mounts of its own, the job reaches its folder only through the
			// server's, which is closed. Landlock then decides which files it opens.
			cmd.SysProcAttr.AmbientCaps = []uintptr{unix.CAP_DAC_OVERRIDE}
		}
		// Opening /dev/stdout checks who owns the pipe.
		stdin, _ := cmd.Stdin.(*os.File)
		if err := errors.Join(stdin.Chown(p.UID, jobGID), os.Stderr.Chown(p.UID, jobGID)); err != nil {
			return err
		}
	}
	return onConfinedThread(p, cmd.Start)
}

// rehearse starts a program that does not exist. To be told so, every step before it must work.
func rehearse(p *plan) error {
	cmd := &exec.Cmd{Path: "/dev/null/none", Stdin: os.Stdin, Stdout: os.Stderr, Stderr: os.Stderr, SysProcAttr: &syscall.SysProcAttr{}}
	if err := startConfined(cmd, p); !errors.Is(err, syscall.ENOTDIR) {
		return fmt.Errorf("confine a job: %w", err)
	}
	return nil
}

// onConfinedThread calls start on a thread that gives up its rights and then
// ends. The job inherits the limits. The supervisor stays outside them, where
// Landlock keeps the job's signals from it.
func onConfinedThread(p *plan, start func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() == os.Getpid() {
			// The first thread stands for the whole process, and cannot end.
			defer runtime.UnlockOSThread()
			done <- onConfinedThread(p, start)
			return
		}
		err := confineThread(p)
		if err == nil {
			err = start()
		}
		done <- err
	}()
	return <-done
}

func confineThread(p *plan) error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("set no_new_privs: %w", err)
	}
	if err := unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0); err != nil {
		return fmt.Errorf("drop capabilities: %w", err)
	}
	if p.UID != 0 && p.Isolation == landlockOnly {
		if err := unix.Prctl(unix.PR_SET_SECUREBITS, keepCapsInAccess, 0, 0, 0); err != nil {
			return fmt.Errorf("set securebits: %w", err)
		}
	}
	// Leave the server's session keyring. Containers often forbid keyrings altogether.
	_, _ = unix.KeyctlInt(unix.KEYCTL_JOIN_SESSION_KEYRING, 0, 0, 0, 0)
	if slices.ContainsFunc(p.Grants, func(g mount) bool { return g.Remap && g.Writable }) {
		if err := forbidPrivilegedFiles(); err != nil {
			return fmt.Errorf("filter system calls: %w", err)
		}
	}
	return applyLandlock(p)
}

func applyLandlock(p *plan) error {
	// The version is checked here because BestEffort would silently do nothing.
	if abi, _ := ll.LandlockGetABIVersion(); abi < minLandlockABI {
		if p.Isolation == namespaces {
			return nil
		}
		return errors.New("the kernel has no Landlock of version 3 or later")
	}
	// Jobs share the network, and with it abstract unix sockets, unless those are scoped (Linux 6.12).
	config := landlock.Config{Scoped: landlock.V6.Scoped}
	var rules []landlock.Rule
	if p.Isolation == landlockOnly {
		config.HandledAccessFS, rules = landlock.V3.HandledAccessFS, fileRules(p)
	}
	fd, _, err := config.BestEffort().NewRulesetFD(rules...)
	if err != nil || fd < 0 {
		return err
	}
	return errors.Join(ll.LandlockRestrictSelf(fd, 0), unix.Close(fd))
}

func fileRules(p *plan) []landlock.Rule {
	var mounts []mount
	for _, m := range append(systemMounts(), mount{Path: "/proc"}, mount{Path: "/etc/passwd"}, mount{Path: "/etc/group"}) {
		mounts = append(mounts, around(m, p.Hidden)...)
	}
	for _, grant := range p.Grants {
		// A job may have put a link where a grant inside a writable one was.
		if fd, err := openExact(grant.Path); err == nil {
			_ = unix.Close(fd)
			mounts = append(mounts, around(grant, p.Hidden)...)
		}
	}
	var rules []landlock.Rule
	for _, m := range slices.Concat(mounts, p.Own, []mount{{Path: p.Temp, Writable: true}}) {
		switch info, err := os.Stat(m.Path); {
		case err != nil:
		case info.IsDir() && m.Writable:
			rules = append(rules, landlock.RWDirs(m.Path).WithRefer())
		case info.IsDir():
			rules = append(rules, landlock.RODirs(m.Path))
		case m.Writable:
			rules = append(rules, landlock.RWFiles(m.Path))
		default:
			rules = append(rules, landlock.ROFiles(m.Path))
		}
	}
	return rules
}

// around splits m into the parts that hold nothing hidden, since Landlock can only allow.
func around(m mount, hidden []string) []mount {
	if withinAny(m.Path, hidden) {
		return nil
	}
	if !slices.ContainsFunc(hidden, func(path string) bool { return within(path, m.Path) }) {
		return []mount{m}
	}
	var parts []mount
	entries, _ := os.ReadDir(m.Path)
	for _, entry := range entries {
		if entry.Type()&os.ModeSymlink == 0 {
			parts = append(parts, around(mount{Path: filepath.Join(m.Path, entry.Name()), Writable: m.Writable}, hidden)...)
		}
	}
	return parts
}
