package sandbox

import (
	"bytes"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

func startTree(cmd *exec.Cmd, p *plan) (tree, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	var err error
	if p.Isolation == none {
		// This is a last resort, for when the supervisor itself is killed.
		cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
		err = cmd.Start()
	} else {
		err = startConfined(cmd, p)
	}
	if err != nil {
		return tree{}, err
	}
	signal := signalDescendants
	if p.Isolation == namespaces {
		// buildRoot has checked that this is pid 1 of its own namespace, where -1 means the job.
		signal = func(sig syscall.Signal) { _ = syscall.Kill(-1, sig) }
	}
	// The supervisor adopts orphans, so once it has no child, nothing lingers.
	return watch(cmd.Process.Pid, signal, func() bool { return false }), nil
}

// signalDescendants also reaches daemons, which the supervisor has adopted.
func signalDescendants(sig syscall.Signal) {
	var info unix.Siginfo
	if unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) != nil {
		return // No child is left, which is usual, so /proc need not be read.
	}
	children := map[int][]int{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			parent := parentOf(entry.Name())
			children[parent] = append(children[parent], pid)
		}
	}
	for queue := children[os.Getpid()]; len(queue) > 0; queue = queue[1:] {
		_ = syscall.Kill(queue[0], sig)
		queue = append(queue, children[queue[0]]...)
	}
}

// parentOf returns zero for a process that is gone.
func parentOf(pid string) int {
	stat, _ := os.ReadFile("/proc/" + pid + "/stat")
	// The line is "pid (name) state parent ...", and the name may hold anything.
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) < 2 {
		return 0
	}
	parent, _ := strconv.Atoi(string(fields[1]))
	return parent
}
