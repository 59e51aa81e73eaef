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
	c, p, err := s.check(ctx, ticket, ticketPass)
	if err != nil {
		return api.Login{}, err
	}
	if err := s.spend(ctx, c, p, ledger.LinkUsed); err != nil {
		return api.Login{}, err
	}
	return s.sign(c, sessionPass)
}

// Resume starts a request by the holder of a session.
func (s *Sessions) Resume(ctx context.Context, session string) (*Caller, error) {
	c, _, err := s.check(ctx, session, sessionPass)
	return c, err
}

// End closes a session, if it is one.
func (s *Sessions) End(ctx context.Context, session string) error {
	c, p, err := s.check(ctx, session, sessionPass)
	if err == nil {
		err = s.spend(ctx, c, p, ledger.LoggedOut)
	}
	if errors.Is(err, problem.Unauthenticated) {
		return nil
	}
	return err
}

func (s *Sessions) sign(c *Caller, kind passKind) (login api.Login, err error) {
	login.ExpiresAt = s.service.Now().UTC().Truncate(time.Second).Add(kind.life)
	registered := jwt.RegisteredClaims{ID: rand.Text(), Audience: []string{kind.audience}, ExpiresAt: jwt.NewNumericDate(login.ExpiresAt)}
	p := pass{claims{ID: c.User.ID, Session: s.service.session(c.User), RegisteredClaims: registered}, c.key}
	login.Token, err = s.service.signToken(p)
	return login, err
}

func errEnded() error {
	return problem.New(problem.Unauthenticated, "the session has ended").Try("log in again")
}

func (s *Sessions) receipt(p *pass) *ledger.Receipt {
	return &ledger.Receipt{Key: binary.BigEndian.Uint64(s.service.cfg.Vault.Sum("pass", []byte(p.RegisteredClaims.ID)))}
}

func (s *Sessions) check(ctx context.Context, token string, kind passKind) (*Caller, *pass, error) {
	p := new(pass)
	if s.service.readToken(token, p, jwt.WithAudience(kind.audience)) != nil {
		return nil, nil, errEnded()
	}
	state, err := s.service.cfg.Node.Current(ctx)
	if err != nil {
		return nil, nil, err
	}
	if state.Holds(s.receipt(p)) {
		return nil, nil, errEnded()
	}
	u := state.User(p.ID)
	if !u.Active() || !same(p.Session, s.service.session(u)) || p.Key != "" && state.Key(p.Key) == nil {
		return nil, nil, errBadToken()
	}
	return &Caller{User: u, Via: s.via, key: p.Key, state: state}, p, nil
}

// spend ends a pass. Of two who try at once, on any nodes, only one succeeds.
func (s *Sessions) spend(ctx context.Context, c *Caller, p *pass, how ledger.Type) error {
	result, err := s.service.submit(ctx, c, &ledger.Command{Session: how, Receipt: s.receipt(p)})
	switch {
	case err != nil:
		return err
	case result.Err != nil:
		return result.Err
	case result.Recalled != 0:
		return errEnded()
	}
	return nil
}
