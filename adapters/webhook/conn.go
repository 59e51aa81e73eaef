package webhook

import (
	"context"
	"crypto/tls"
	"net"
	"net/netip"
	"net/url"
	"syscall"
	"time"
)

// conn is a connection that the guard has passed.
type conn struct {
	// stream is tcp, or TLS over it.
	stream    net.Conn
	tcp       net.Conn
	idleSince time.Time
	// abort is close, bound once so that a request allocates nothing for it.
	abort func()
	// quiet reports whether the server has neither closed nor written since its last answer.
	quiet func() bool
}

// close skips TLS's goodbye, which could block.
func (c *conn) close() { _ = c.tcp.Close() }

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
	c := &conn{stream: tcp, tcp: tcp, quiet: quietCheck(tcp)}
	c.abort = c.close
	if u.Scheme == "https" {
		config := r.tls.Clone()
		config.ServerName = u.Hostname()
		secured := tls.Client(tcp, config)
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
func (c *conn) exchange(ctx context.Context, r *request, deadline time.Time) (response, error) {
	if err := c.tcp.SetDeadline(deadline); err != nil {
		return response{}, err
	}
	b, _ := bufferPool.Get().(*buffers)
	defer bufferPool.Put(b)
	stop := context.AfterFunc(ctx, c.abort)
	b.out = r.appendTo(b.out[:0])
	_, writeErr := c.stream.Write(b.out)
	// A server may refuse a large body and close before it has all been sent, so
	// an answer is looked for even after a failed write.
	answer, err := b.read(c.stream, r.method)
	if !stop() || writeErr != nil {
		answer.reusable = false
	}
	return answer, err
}
