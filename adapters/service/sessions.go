package service

import (
	"context"
	"crypto/rand"
	"maps"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/domain/problem"
)

// passKind is what a pass is good for. Its audience keeps it from serving as
// the other kind, or as a bearer token.
type passKind struct {
	audience string
	life     time.Duration
}

var (
	ticketPass  = passKind{"console-link", 5 * time.Minute}
	sessionPass = passKind{"console", LoginLife}
)

type pass struct {
	claims
	// Key is the API key that the pass came from, and ends with.
	Key string `json:"key,omitempty"`
}

// Sessions logs browsers in. Its passes are signed, so every node honours them,
// but only the node that saw a ticket used or a session closed knows of that.
type Sessions struct {
	service *Service
	via     string

	mu sync.Mutex
	// spent holds each such pass until it would have expired.
	spent map[string]time.Time
}

// NewSessions makes the sessions of the front end that the audit calls via.
func NewSessions(s *Service, via string) *Sessions {
	return &Sessions{service: s, via: via, spent: map[string]time.Time{}}
}

// Login trades a password for a session.
func (s *Sessions) Login(ctx context.Context, given api.Credentials, from string) (api.Login, error) {
	login, err := s.service.Login(ctx, given, from)
	if err != nil {
		return api.Login{}, err
	}
	c, err := s.service.Authenticate(ctx, login.Token, s.via)
	if err != nil {
		return api.Login{}, err
	}
	return s.sign(c, sessionPass)
}

// Ticket makes a short-lived token that Redeem takes once.
func (s *Sessions) Ticket(c *Caller) (api.Login, error) { return s.sign(c, ticketPass) }

// Redeem trades a ticket for a session.
func (s *Sessions) Redeem(ctx context.Context, ticket string) (api.Login, error) {
	c, p, err := s.check(ctx, ticket, ticketPass)
	if err != nil {
		return api.Login{}, err
	}
	if !s.spend(p) {
		return api.Login{}, errBadToken()
	}
	return s.sign(c, sessionPass)
}

// Resume starts a request by the holder of a session.
func (s *Sessions) Resume(ctx context.Context, session string) (*Caller, error) {
	c, _, err := s.check(ctx, session, sessionPass)
	return c, err
}

// End closes a session, if it is one.
func (s *Sessions) End(session string) {
	if p, err := s.parse(session, sessionPass); err == nil {
		s.spend(p)
	}
}

func (s *Sessions) sign(c *Caller, kind passKind) (login api.Login, err error) {
	login.ExpiresAt = s.service.Now().UTC().Truncate(time.Second).Add(kind.life)
	registered := jwt.RegisteredClaims{ID: rand.Text(), Audience: []string{kind.audience}, ExpiresAt: jwt.NewNumericDate(login.ExpiresAt)}
	p := pass{claims{ID: c.User.ID, Session: s.service.session(c.User), RegisteredClaims: registered}, c.key}
	login.Token, err = s.service.signToken(p)
	return login, err
}

func (s *Sessions) parse(token string, kind passKind) (*pass, error) {
	var p pass
	err := s.service.readToken(token, &p, jwt.WithAudience(kind.audience))
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, spent := s.spent[p.RegisteredClaims.ID]; spent || err != nil {
		return nil, problem.New(problem.Unauthenticated, "the session has ended").Try("log in again")
	}
	return &p, nil
}

func (s *Sessions) check(ctx context.Context, token string, kind passKind) (*Caller, *pass, error) {
	p, err := s.parse(token, kind)
	if err != nil {
		return nil, nil, err
	}
	state, err := s.service.cfg.Node.Current(ctx)
	if err != nil {
		return nil, nil, err
	}
	u := state.User(p.ID)
	if !u.Active() || !same(p.Session, s.service.session(u)) || p.Key != "" && state.Key(p.Key) == nil {
		return nil, nil, errBadToken()
	}
	return &Caller{User: u, Via: s.via, key: p.Key, state: state}, p, nil
}

// spend reports whether the pass was still good.
func (s *Sessions) spend(p *pass) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.service.Now()
	_, spent := s.spent[p.RegisteredClaims.ID]
	maps.DeleteFunc(s.spent, func(_ string, expires time.Time) bool { return expires.Before(now) })
	s.spent[p.RegisteredClaims.ID] = p.ExpiresAt.Time
	return !spent
}
