//go:build !unix

package webhook

import (
	"errors"
	"net"
	"os"
	"time"
)

// quietCheck reads for a millisecond, since these sockets cannot be peeked at without waiting.
func quietCheck(tcp net.Conn) func() bool {
	return func() bool {
		if tcp.SetReadDeadline(time.Now().Add(time.Millisecond)) != nil {
			return false
		}
		_, err := tcp.Read(make([]byte, 1))
		return errors.Is(err, os.ErrDeadlineExceeded)
	}
}
