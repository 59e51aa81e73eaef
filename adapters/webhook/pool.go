package webhook

import (
	"slices"
	"sync"
	"time"
)

const (
	// maxIdle is over all hosts, and equals the default of --max-requests.
	maxIdle = 1024
	// idleLimit lies under the 5 s after which Apache and Node close a connection.
	// A close that crosses a request on the wire fails the attempt, as nothing is resent.
	idleLimit = 4 * time.Second
)

// route is what requests must have in common to share a connection.
type route struct {
	host string
	tls  bool
	// private keeps a connection that needed the right from jobs without it.
	private bool
}

// pool holds idle connections.
type pool struct {
	mu sync.Mutex
	// idle lists each route's connections, the longest idle first.
	idle   map[route][]*conn
	count  int
	closed bool
	// sweeper is set while a sweep is due.
	sweeper *time.Timer
}

// take returns a live connection, or nil.
func (p *pool) take(r route, now time.Time) *conn {
	for {
		c := p.pop(r)
		if c == nil || now.Sub(c.idleSince) < idleLimit && c.quiet() {
			return c
		}
		c.close()
	}
}

func (p *pool) pop(r route) *conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	conns := p.idle[r]
	if len(conns) == 0 {
		return nil
	}
	last := len(conns) - 1
	c := conns[last]
	conns[last] = nil
	p.idle[r] = conns[:last]
	p.count--
	return c
}

// put reports whether there was room.
func (p *pool) put(r route, c *conn) bool {
	c.idleSince = time.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || p.count == maxIdle {
		return false
	}
	p.idle[r] = append(p.idle[r], c)
	p.count++
	if p.sweeper == nil {
		p.sweeper = time.AfterFunc(idleLimit, func() { p.sweep(time.Now()) })
	}
	return true
}

// sweep closes the connections that have expired by now.
func (p *pool) sweep(now time.Time) {
	var expired []*conn
	p.mu.Lock()
	for r, conns := range p.idle {
		fresh := slices.IndexFunc(conns, func(c *conn) bool { return !p.closed && now.Sub(c.idleSince) < idleLimit })
		if fresh < 0 {
			expired = append(expired, conns...)
			delete(p.idle, r)
		} else {
			expired = append(expired, conns[:fresh]...)
			p.idle[r] = slices.Delete(conns, 0, fresh)
		}
	}
	p.count -= len(expired)
	switch {
	case p.sweeper == nil:
	case p.count > 0:
		p.sweeper.Reset(idleLimit)
	default:
		p.sweeper.Stop()
		p.sweeper = nil
	}
	p.mu.Unlock()
	for _, c := range expired {
		c.close()
	}
}

func (p *pool) close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.sweep(time.Now())
}
