//go:build unix

package webhook

import (
	"errors"
	"net"
	"syscall"
)

// quietCheck peeks at the socket, which costs one system call and never waits.
func quietCheck(tcp net.Conn) func() bool {
	raw, rawErr := tcp.(*net.TCPConn).SyscallConn()
	var one [1]byte
	var peekErr error
	peek := func(fd uintptr) { _, _, peekErr = syscall.Recvfrom(int(fd), one[:], syscall.MSG_PEEK) }
	return func() bool {
		return rawErr == nil && raw.Control(peek) == nil && errors.Is(peekErr, syscall.EAGAIN)
	}
}
