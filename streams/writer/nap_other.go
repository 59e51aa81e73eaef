//go:build !linux

package writer

import "time"

const timerSlack = 100 * time.Microsecond

func nap(d time.Duration) { time.Sleep(d) }
