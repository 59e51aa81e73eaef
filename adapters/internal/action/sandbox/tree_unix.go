//go:build unix

package sandbox

import (
	"errors"
	"syscall"
	"time"
)

// watch reaps every child of the supervisor, adopted ones too. signal reaches
// the whole tree, and strays reports whether it has processes that are not children.
func watch(first int, signal func(syscall.Signal), strays func() bool) tree {
	t := tree{exited: make(chan exit), gone: make(chan struct{})}
	t.end = func(force bool) {
		if force {
			signal(syscall.SIGKILL)
		} else {
			signal(syscall.SIGTERM)
		}
	}
	go func() {
		defer close(t.gone)
		for {
			var status syscall.WaitStatus
			pid, err := syscall.Wait4(-1, &status, 0, nil)
			if errors.Is(err, syscall.ECHILD) {
				break
			}
			if pid == first {
				t.exited <- exit{code: exitCode(status), leftovers: hasLiveChild() || strays()}
			}
		}
		for strays() {
			time.Sleep(killInterval)
		}
	}()
	return t
}

func exitCode(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

// hasLiveChild first reaps the children that have ended, since those do not count.
func hasLiveChild() bool {
	for {
		pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
		if pid <= 0 && !errors.Is(err, syscall.EINTR) {
			return err == nil
		}
	}
}
