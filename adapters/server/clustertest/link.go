package clustertest

import (
	"io"
	"net"
	"sync"
	"testing"
)

// Link is a TCP proxy between one node and NATS. While it is cut it passes
// nothing and closes nothing, as a dead switch does. What was sent meanwhile
// arrives late, once it is mended.
type Link struct {
	mu   sync.Mutex
	open chan struct{} // closed while the link works
}

func newLink() *Link {
	l := &Link{open: make(chan struct{})}
	l.Mend()
	return l
}

// Cut stops all traffic.
func (l *Link) Cut() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.open = make(chan struct{})
}

// Mend undoes one Cut.
func (l *Link) Mend() { close(l.gate()) }

func (l *Link) gate() chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.open
}

// to returns an address that leads to a server.
func (l *Link) to(t testing.TB, server string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go l.join(near, server)
		}
	}()
	return listener.Addr().String()
}

func (l *Link) join(near net.Conn, server string) {
	defer near.Close()
	far, err := net.Dial("tcp", server)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(far, gated{near, l})
		_ = far.Close()
	}()
	if _, err := io.Copy(near, gated{far, l}); err != nil {
		_, _ = io.Copy(io.Discard, far) // the node has hung up, and its last words may still be on their way
	}
}

type gated struct {
	from io.Reader
	link *Link
}

func (g gated) Read(p []byte) (int, error) {
	n, err := g.from.Read(p)
	<-g.link.gate()
	return n, err
}
