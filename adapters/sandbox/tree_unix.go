//go:build unix

package sandbox

import (
	"errors"
	"syscall"
)

// watch reaps every child of the supervisor, adopted ones too. signal reaches
// the whole tree, and linger returns once the processes that are not children are gone.
func watch(first int, signal func(syscall.Signal), linger func()) tree {
	t := tree{exited: make(chan int), gone: make(chan struct{})}
	t.end = func(force bool) {
		if force {
			signal(syscall.SIGKILL)
		} else {
			signal(syscall.SIGTERM)
		}
	}
	go func() {
		defer close(t.gone)
		defer linger()
		for {
			var status syscall.WaitStatus
			pid, err := syscall.Wait4(-1, &status, 0, nil)
			switch {
			case errors.Is(err, syscall.ECHILD):
				return
			case pid == first && status.Signaled():
				t.exited <- 128 + int(status.Signal())
			case pid == first:
				t.exited <- status.ExitStatus()
			}
		}
	}()
	return t
}
