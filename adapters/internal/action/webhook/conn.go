package webhook

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"os"
	"syscall"
	"time"

	"github.com/belfry/belfry/adapters/internal/action"
)

// conn is a connection that the guard has passed.
type conn struct {
	// stream is tcp, or TLS over it.
	stream net.Conn
	tcp    socket
	// answers counts the exchanges that it has carried.
	answers   int
	idleSince time.Time
	// abort is close, bound once so that a request allocates nothing for it.
	abort func()
	// quiet reports whether the server has neither closed nor written since its last answer.
	quiet func() bool
}

// close skips TLS's goodbye, which could block.
func (c *conn) close() { _ = c.tcp.Close() }

// socket is a TCP connection that goes on for as long as its deadline can be
// extended. It lies under TLS, which gives up for good after a timeout.
type socket struct {
	net.Conn
	deadline action.Deadline
	now      func() time.Time
	// sent counts the bytes of one exchange.
	sent int
}

func (s *socket) Read(p []byte) (int, error) {
	for {
		n, err := s.Conn.Read(p)
		if n > 0 || !s.extend(err) {
			return n, err
		}
	}
}

func (s *socket) Write(p []byte) (int, error) {
	for written := 0; ; {
		n, err := s.Conn.Write(p[written:])
		written, s.sent = written+n, s.sent+n
		if !s.extend(err) {
			return written, err
		}
	}
}

func (s *socket) extend(err error) bool {
	return errors.Is(err, os.ErrDeadlineExceeded) && s.deadline.Extend(s.now()) && s.SetDeadline(s.deadline.At) == nil
}

// dial connects directly, whatever proxy the environment names. The guard
// judges each address that the name resolves to just before it is dialled, so a
// name cannot change its answer in between.
func (r *Runner) dial(ctx context.Context, u *url.URL, private bool, deadline time.Time) (*conn, error) {
	if !deadline.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline)
		defer cancel()
	}
	dialer := net.Dialer{Control: func(_, address string, _ syscall.RawConn) error {
		// What does not parse is the zero address, which the guard refuses.
		target, _ := netip.ParseAddrPort(address)
		return r.guard.Check(target.Addr(), private)
	}}
	port := u.Port()
	if port == "" {
		port = map[string]string{"http": "80", "https": "443"}[u.Scheme]
	}
	tcp, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(u.Hostname(), port))
	if err != nil {
		return nil, err
	}
	c := &conn{tcp: socket{Conn: tcp, now: r.now}, quiet: quietCheck(tcp)}
	c.stream, c.abort = &c.tcp, c.close
	if u.Scheme == "https" {
		config := r.tls.Clone()
		config.ServerName = u.Hostname()
		secured := tls.Client(&c.tcp, config)
		if err := secured.HandshakeContext(ctx); err != nil {
			c.close()
			return nil, &handshakeError{err}
		}
		c.stream = secured
	}
	return c, nil
}

type handshakeError struct{ error }

// exchange sends a request once and reads the answer.
func (c *conn) exchange(ctx context.Context, r *request, last bool) (response, error) {
	c.tcp.deadline, c.tcp.sent = r.deadline, 0
	if err := c.tcp.SetDeadline(r.deadline.At); err != nil {
		return response{}, err
	}
	b, _ := bufferPool.Get().(*buffers)
	defer bufferPool.Put(b)
	stop := context.AfterFunc(ctx, c.abort)
	writeErr := c.write(b, r, last)
	// A server may refuse a large body and close before it has all been sent, so
	// an answer is looked for even after a failed write.
	answer, err := b.read(c.stream, r.method)
	if !stop() || writeErr != nil || last {
		answer.reusable = false
	}
	r.deadline = c.tcp.deadline
	return answer, err
}

// write sends a small request in one piece, and a large body with no copy.
func (c *conn) write(b *buffers, r *request, last bool) error {
	out, rest := r.appendHead(b.out[:0], last), r.body
	if len(rest) <= bufferSize {
		out, rest = append(out, rest...), nil
	}
	if len(out) <= 2*bufferSize {
		b.out = out
	}
	_, err := c.stream.Write(out)
	if err == nil && len(rest) > 0 {
		_, err = c.stream.Write(rest)
	}
	return err
}
