//go:build !linux && !darwin

package server

import "time"

var started = time.Now()

func uptime() time.Duration { return time.Since(started) }
