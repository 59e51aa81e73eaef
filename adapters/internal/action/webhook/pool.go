package webhook

import (
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// maxIdle is over all hosts, and equals the default of --max-requests.
	maxIdle = 1024
	// idleLimit lies under the 5 s after which Apache and Node close a connection.
	// A close that crosses a request on the wire fails the attempt, as nothing is resent.
	idleLimit = 4 * time.Second
	// probation is how long a connection must stay open before it is used again,
	// until its host has answered twice on one. Some close after each answer without saying so.
	probation = 100 * time.Millisecond
	// hostMemory is how long what was learnt of a host holds, and maxHosts for how many.
	hostMemory = 10 * time.Minute
	maxHosts   = 16 << 10
)

// route is what requests must have in common to share a connection.
type route struct {
	host string
	tls  bool
	// private keeps a connection that needed the right from jobs without it.
	private bool
}

// reuse is what a host does with a connection after an answer.
type reuse uint8

const (
	unproven reuse = iota
	keepsAlive
	// closes is learnt from a call that was lost on a connection that seemed open.
	closes
)

// host is one route's idle connections, and what is known of it.
type host struct {
	// idle has the longest idle first.
	idle   []*conn
	reuse  reuse
	learnt time.Time
}

// pool holds idle connections.
type pool struct {
	now func() time.Time

	mu     sync.Mutex
	hosts  map[route]*host
	count  int
	closed bool
	// sweeper is set while a sweep is due.
	sweeper *time.Timer
}

// take returns a live connection, or nil, and what is known of the host.
func (p *pool) take(r route, now time.Time) (*conn, reuse) {
	for {
		c, known := p.pop(r, now)
		if c == nil {
			return nil, known
		}
		if now.Sub(c.idleSince) < idleLimit {
			if c.quiet() {
				return c, known
			}
			if c.answers == 1 && known == keepsAlive {
				p.learn(r, unproven, now)
			}
		}
		c.close()
	}
}

func (p *pool) pop(r route, now time.Time) (c *conn, known reuse) {
	p.mu.Lock()
	defer p.mu.Unlock()
	h := p.hosts[r]
	if h == nil {
		return nil, unproven
	}
	switch last := len(h.idle) - 1; {
	case last < 0:
	case h.reuse == keepsAlive:
		c, h.idle[last], h.idle = h.idle[last], nil, h.idle[:last]
		p.count--
	case h.reuse == unproven && now.Sub(h.idle[0].idleSince) >= probation:
		c, h.idle[0], h.idle = h.idle[0], nil, h.idle[1:]
		p.count--
	}
	return c, h.reuse
}

// put takes a connection that has carried an answer, and reports whether it was kept.
func (p *pool) put(r route, c *conn, now time.Time) bool {
	c.idleSince = now
	c.answers++
	p.mu.Lock()
	defer p.mu.Unlock()
	h := p.host(r)
	if h == nil || h.reuse == closes {
		return false
	}
	if c.answers > 1 {
		h.reuse, h.learnt = keepsAlive, now
	}
	if p.count == maxIdle {
		return false
	}
	h.idle = append(h.idle, c)
	p.count++
	return true
}

// lost notes that a connection from the pool was closed under a request. One that
// had been busy until then points to a crash or a restart, and not to a habit.
func (p *pool) lost(r route, c *conn, taken time.Time) {
	if c.answers == 1 || taken.Sub(c.idleSince) >= probation {
		p.learn(r, closes, taken)
	}
}

func (p *pool) learn(r route, what reuse, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if h := p.host(r); h != nil && h.reuse != closes {
		h.reuse, h.learnt = what, now
	}
}

// host finds or adds a route's record, under the lock. It is nil once the pool is closed.
func (p *pool) host(r route) *host {
	if p.closed {
		return nil
	}
	h := p.hosts[r]
	if h == nil {
		h = new(host)
		r.host = strings.Clone(r.host) // or the whole URL would stay in memory
		p.hosts[r] = h
	}
	if p.sweeper == nil {
		p.sweeper = time.AfterFunc(idleLimit, func() { p.sweep(p.now()) })
	}
	return h
}

// sweep closes the connections that have expired by now, and forgets hosts.
func (p *pool) sweep(now time.Time) {
	var expired []*conn
	p.mu.Lock()
	for r, h := range p.hosts {
		fresh := slices.IndexFunc(h.idle, func(c *conn) bool { return !p.closed && now.Sub(c.idleSince) < idleLimit })
		if fresh < 0 {
			fresh = len(h.idle)
		}
		expired = append(expired, h.idle[:fresh]...)
		h.idle = slices.Delete(h.idle, 0, fresh)
		if len(h.idle) == 0 && (p.closed || h.reuse == unproven || now.Sub(h.learnt) >= hostMemory || len(p.hosts) > maxHosts) {
			delete(p.hosts, r)
		}
	}
	p.count -= len(expired)
	switch {
	case p.sweeper == nil:
	case len(p.hosts) > 0:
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
	p.sweep(p.now())
}
