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
	for _, pid := range descendants(os.Getpid()) {
		_ = syscall.Kill(pid, sig)
	}
}

// descendants lists parents before their children.
func descendants(ancestor int) []int {
	children := map[int][]int{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			parent := parentOf(entry.Name())
			children[parent] = append(children[parent], pid)
		}
	}
	all := children[ancestor]
	for i := 0; i < len(all); i++ {
		all = append(all, children[all[i]]...)
		delete(children, all[i]) // a reused pid must not make a cycle
	}
	return all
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
