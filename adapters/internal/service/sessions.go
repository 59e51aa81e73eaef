package service

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/problem"
)

// passKind is what a pass is good for. Its audience keeps it from serving as
// the other kind, or as a bearer token.
type passKind struct {
	audience string
	life     time.Duration
}

var (
	ticketPass  = passKind{"console-ticket", 5 * time.Minute}
	sessionPass = passKind{"console-session", LoginLife}
)

type pass struct {
	claims
	// Key is the API key that the pass came from, and ends with.
	Key string `json:"key,omitempty"`
}

// Sessions logs browsers in. Its passes are signed, so every node honours them.
// One that is spent has a receipt in the log, which outlives it.
type Sessions struct {
	service *Service
	via     string
}

// NewSessions makes the sessions of the front end that the audit calls via.
func NewSessions(s *Service, via string) *Sessions { return &Sessions{service: s, via: via} }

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
	c, err := s.check(ctx, ticket, ticketPass)
	if err != nil {
		return api.Login{}, err
	}
	if err := s.spend(ctx, c, ledger.LinkUsed); err != nil {
		return api.Login{}, err
	}
	return s.sign(c, sessionPass)
}

// Resume starts a request by the holder of a session.
func (s *Sessions) Resume(ctx context.Context, session string) (*Caller, error) {
	return s.check(ctx, session, sessionPass)
}

// End closes a session, if it is one.
func (s *Sessions) End(ctx context.Context, session string) error {
	c, err := s.check(ctx, session, sessionPass)
	if err == nil {
		err = s.spend(ctx, c, ledger.LoggedOut)
	}
	if errors.Is(err, problem.Unauthenticated) {
		return nil
	}
	return err
}

func (s *Sessions) sign(c *Caller, kind passKind) (login api.Login, err error) {
	login.ExpiresAt = s.service.Now().UTC().Truncate(time.Second).Add(kind.life)
	registered := jwt.RegisteredClaims{ID: rand.Text(), Audience: []string{kind.audience}, ExpiresAt: jwt.NewNumericDate(login.ExpiresAt)}
	p := pass{claims{ID: c.User.ID, Session: s.service.session(c.User), RegisteredClaims: registered}, c.credential.Key}
	login.Token, err = s.service.signToken(p)
	return login, err
}

func (s *Sessions) check(ctx context.Context, token string, kind passKind) (*Caller, error) {
	var p pass
	if s.service.readToken(token, &p, jwt.WithAudience(kind.audience)) != nil {
		return nil, ledger.SessionEnded()
	}
	state, err := s.service.cfg.Node.Current(ctx)
	if err != nil {
		return nil, err
	}
	proved := s.service.credential(state, &p.claims)
	proved.Key, proved.Pass = p.Key, binary.BigEndian.Uint64(s.service.cfg.Vault.Sum("pass", []byte(p.RegisteredClaims.ID)))
	return newCaller(state, proved, s.via)
}

// spend ends a pass. Of two who try at once, on any nodes, only one succeeds.
func (s *Sessions) spend(ctx context.Context, c *Caller, how ledger.Type) error {
	req := &ledger.Request{Command: &ledger.SpendPass{How: how}, Receipt: &ledger.Receipt{Key: c.credential.Pass}}
	result, err := s.service.submit(ctx, c, req)
	switch {
	case err != nil:
		return err
	case result.Err != nil:
		return result.Err
	case result.Recalled != 0:
		return ledger.SessionEnded()
	}
	return nil
}
