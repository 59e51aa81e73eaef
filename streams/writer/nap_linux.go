package writer

import (
	"time"

	"golang.org/x/sys/unix"
)

// timerSlack is how late a Go timer can fire in an idle process, whose poller
// counts in milliseconds. The last stretch before a due time is slept in the kernel.
const timerSlack = 1200 * time.Microsecond

func nap(d time.Duration) {
	_ = unix.Nanosleep(new(unix.NsecToTimespec(d.Nanoseconds())), nil) // the caller reads the clock again
}
