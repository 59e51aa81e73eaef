package writer

import (
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// alarm wakes the writer at a due time. It is the kernel's timer, which reaches
// Go through the network poller. Go's own can be a millisecond late in an idle
// process, and ten while the collector has the idle cores.
type alarm struct {
	fd   int
	file *os.File
	ring chan struct{}
	// at is the time that was set last, and pending is unset once it has rung.
	at      time.Time
	pending atomic.Bool
}

func newAlarm() (*alarm, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("make a timer: %w", err)
	}
	a := &alarm{fd: fd, file: os.NewFile(uintptr(fd), "timer"), ring: make(chan struct{}, 1)}
	go a.listen()
	return a, nil
}

func (a *alarm) listen() {
	for count := make([]byte, 8); ; {
		if _, err := a.file.Read(count); err != nil {
			return
		}
		a.pending.Store(false)
		select {
		case a.ring <- struct{}{}:
		default:
		}
	}
}

// by returns a channel that rings at a time or before it. Leaving an earlier
// time as it is spares a busy writer a system call in each pass.
func (a *alarm) by(at time.Time) <-chan struct{} {
	if !a.pending.Swap(true) || at.Before(a.at) {
		a.at = at
		in := unix.NsecToTimespec(max(time.Until(at).Nanoseconds(), 1))    // zero would turn it off
		_ = unix.TimerfdSettime(a.fd, 0, &unix.ItimerSpec{Value: in}, nil) // it refuses only bad arguments
	}
	return a.ring
}

func (a *alarm) close() { _ = a.file.Close() }
