package service

import (
	"context"
	"sync"
	"time"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/problem"
)

// admitWait is how long a request waits for one of its user's others to end.
const admitWait = 10 * time.Second

// gates bounds, for each user who has max_streams, what this node holds open for
// them. That bounds the memory and the reads of the log that one user can cause.
type gates struct {
	mu     sync.Mutex
	byUser map[account.ID]gate
}

// A gate's channels hold a token for each place that is taken.
type gate struct{ requests, streams chan struct{} }

func (g *gates) of(u *account.User) (gate, bool) {
	limit := u.Limits().MaxStreams
	if limit == 0 {
		return gate{}, false
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if cap(g.byUser[u.ID].streams) != limit {
		if g.byUser == nil {
			g.byUser = map[account.ID]gate{}
		}
		g.byUser[u.ID] = gate{make(chan struct{}, limit), make(chan struct{}, limit)}
	}
	return g.byUser[u.ID], true
}

// Admit waits until the caller's request may be served. It holds its place until ctx ends.
func (s *Service) Admit(ctx context.Context, c *Caller) error {
	gate, limited := s.gates.of(c.User)
	if !limited {
		return nil
	}
	select {
	case gate.requests <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(admitWait):
		return problem.New(problem.LimitReached, "%d of your requests are being served, and this one has waited too long", cap(gate.requests)).
			Try("send fewer at once, or ask an admin to raise max_streams")
	}
	c.leave = sync.OnceFunc(func() { <-gate.requests })
	context.AfterFunc(ctx, c.leave)
	return nil
}

// openStream moves a request that has no end to a place for streams, until ctx ends.
func (s *Service) openStream(ctx context.Context, c *Caller) error {
	gate, limited := s.gates.of(c.User)
	if !limited {
		return nil
	}
	select {
	case gate.streams <- struct{}{}:
	default:
		return problem.New(problem.LimitReached, "you have %d streams open", cap(gate.streams)).
			Try("close some, or ask an admin to raise max_streams")
	}
	context.AfterFunc(ctx, func() { <-gate.streams })
	if c.leave != nil {
		c.leave()
	}
	return nil
}
