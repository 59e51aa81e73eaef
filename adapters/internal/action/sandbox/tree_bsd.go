//go:build unix && !linux

package sandbox

import (
	"os/exec"
	"syscall"
)

// configure keeps a terminal's Ctrl-C from the supervisor.
func configure(cmd *exec.Cmd, _ *plan) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return nil
}

// startTree knows a job by its process group. A daemon that leaves the group escapes.
func startTree(cmd *exec.Cmd, _ *plan) (tree, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return tree{}, err
	}
	group := -cmd.Process.Pid
	signal := func(sig syscall.Signal) { _ = syscall.Kill(group, sig) }
	return watch(cmd.Process.Pid, signal, func() bool { return syscall.Kill(group, 0) == nil }), nil
}
