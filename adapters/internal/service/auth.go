package service

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"fmt"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/problem"
)

const (
	keyPrefix = "bfy_"
	// LoginLife is how long a login token lasts.
	LoginLife = 24 * time.Hour
)

type claims struct {
	ID    account.ID `json:"id"`
	Email string     `json:"email"`
	// Session ties the token to this installation and to the user's password.
	Session string `json:"session"`
	jwt.RegisteredClaims
}

// Bearer returns the token in an Authorization header, or "".
func Bearer(header string) string {
	if scheme, token, ok := strings.Cut(header, " "); ok && strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

// Authenticate starts a request by the holder of a token: the admin token, an API key or a login token.
func (s *Service) Authenticate(ctx context.Context, token, via string) (*Caller, error) {
	if token == "" {
		return nil, problem.New(problem.Unauthenticated, "this needs a token").Suggest(problem.SendToken, "")
	}
	state, err := s.cfg.Node.Current(ctx)
	if err != nil {
		return nil, err
	}
	c := &Caller{Via: via, state: state}
	if same(token, s.cfg.AdminToken) {
		c.User = account.BuiltIn(account.Root)
	} else if rest, isKey := strings.CutPrefix(token, keyPrefix); isKey {
		c.key, _, _ = strings.Cut(rest, "_")
		if k := state.Key(c.key); k != nil && same(hashToken(token), k.Hash) {
			c.User = state.User(k.User)
		}
	} else {
		c.User = s.holder(state, token)
	}
	if !c.User.Active() {
		return nil, errBadToken()
	}
	return c, nil
}

func errBadToken() error {
	return problem.New(problem.Unauthenticated, "the token is wrong, expired or revoked, or its user is disabled").Try("log in again, or ask an admin")
}

// Anonymous starts a request by the built-in operator. The front end has checked --anonymous-from.
func (s *Service) Anonymous(ctx context.Context, via string) (*Caller, error) {
	state, err := s.cfg.Node.Current(ctx)
	return &Caller{User: account.BuiltIn(account.Anonymous), Via: via, state: state}, err
}

// renew moves a long request on to a newer state, unless its right to be there has ended.
func (c *Caller) renew(state *ledger.State) error {
	u := state.User(c.User.ID)
	if !u.Active() || u.Role != c.User.Role || c.key == "" && u.Session != c.User.Session || c.key != "" && state.Key(c.key) == nil {
		return errBadToken()
	}
	c.state = state
	return nil
}

func same(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

// hashToken needs no salt or stretching: a key's token is random.
func hashToken(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}

func (s *Service) session(u *account.User) string {
	basis := fmt.Appendf(nil, "%d %d %d", u.ID, u.Session, u.Created.UnixMicro())
	if u.ID == account.Root {
		basis = []byte(s.cfg.AdminToken)
	}
	return hex.EncodeToString(s.cfg.Vault.Sum("session", basis)[:12])
}

func (s *Service) holder(state *ledger.State, token string) *account.User {
	var c claims
	err := s.readToken(token, &c)
	if u := state.User(c.ID); err == nil && u != nil && len(c.Audience) == 0 && same(c.Session, s.session(u)) {
		return u
	}
	return nil
}

func (s *Service) issue(u *account.User) (login api.Login, err error) {
	now := s.cfg.Now().UTC().Truncate(time.Second)
	login.ExpiresAt = now.Add(LoginLife)
	registered := jwt.RegisteredClaims{IssuedAt: jwt.NewNumericDate(now), ExpiresAt: jwt.NewNumericDate(login.ExpiresAt)}
	login.Token, err = s.signToken(claims{u.ID, u.Email, s.session(u), registered})
	return login, err
}

func (s *Service) signToken(c jwt.Claims) (string, error) {
	return jwt.NewWithClaims(jwt.SigningMethodHS256, c).SignedString(s.jwtKey)
}

func (s *Service) readToken(token string, into jwt.Claims, more ...jwt.ParserOption) error {
	_, err := jwt.ParseWithClaims(token, into, func(*jwt.Token) (any, error) { return s.jwtKey, nil },
		append(more, jwt.WithValidMethods([]string{"HS256"}), jwt.WithExpirationRequired(), jwt.WithTimeFunc(s.cfg.Now))...)
	return err
}
