package service

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"fmt"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/crypto/bcrypt"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/problem"
)

const (
	keyPrefix = "bfy_"
	// LoginLife is how long a login token lasts.
	LoginLife = 24 * time.Hour
	// hashWait is how long a login waits for its turn at bcrypt, which gets at most half the cores.
	hashWait = 5 * time.Second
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
		return nil, problem.New(problem.Unauthenticated, "this needs a token").
			Try("send Authorization: Bearer TOKEN; the admin's is in admin.token in the data folder")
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
	_, err := jwt.ParseWithClaims(token, &c, func(*jwt.Token) (any, error) { return s.jwtKey, nil },
		jwt.WithValidMethods([]string{"HS256"}), jwt.WithExpirationRequired(), jwt.WithTimeFunc(s.cfg.Now))
	if u := state.User(c.ID); err == nil && u != nil && len(c.Audience) == 0 && same(c.Session, s.session(u)) {
		return u
	}
	return nil
}

func (s *Service) issue(u *account.User) (login api.Login, err error) {
	now := s.cfg.Now().UTC().Truncate(time.Second)
	login.ExpiresAt = now.Add(LoginLife)
	registered := jwt.RegisteredClaims{IssuedAt: jwt.NewNumericDate(now), ExpiresAt: jwt.NewNumericDate(login.ExpiresAt)}
	login.Token, err = jwt.NewWithClaims(jwt.SigningMethodHS256, claims{u.ID, u.Email, s.session(u), registered}).SignedString(s.jwtKey)
	return login, err
}

// Login trades a password for a token. from is the caller's address, for throttling.
// The answer and its timing are the same whether or not the account exists.
func (s *Service) Login(ctx context.Context, given api.Credentials, from string) (api.Login, error) {
	state, err := s.cfg.Node.Current(ctx)
	if err != nil {
		return api.Login{}, err
	}
	email := account.NormalEmail(given.Email)
	u := state.UserByEmail(email)
	if err := s.checkPassword(ctx, u, email, given.Password, from); err != nil {
		return api.Login{}, err
	}
	return s.issue(u)
}

func (s *Service) checkPassword(ctx context.Context, u *account.User, email, password, from string) error {
	forgive, err := s.logins.attempt(email, from, s.cfg.Now())
	if err != nil {
		return err
	}
	hash, known := s.decoyHash(), u.Active() && u.PasswordHash != ""
	if known {
		hash = []byte(u.PasswordHash)
	}
	var mismatch error
	if err := s.slowly(ctx, func() { mismatch = bcrypt.CompareHashAndPassword(hash, []byte(password)) }); err != nil {
		forgive()
		return err
	}
	if mismatch != nil || !known || account.CheckPassword(password) != nil {
		return problem.New(problem.Unauthenticated, "the email address or the password is wrong")
	}
	forgive()
	return nil
}

func (s *Service) hashPassword(ctx context.Context, password string) (hash string, err error) {
	if err := account.CheckPassword(password); err != nil {
		return "", err
	}
	busy := s.slowly(ctx, func() {
		var made []byte
		made, err = bcrypt.GenerateFromPassword([]byte(password), s.cfg.HashCost)
		hash = string(made)
	})
	return hash, cmp.Or(busy, err)
}

// slowly keeps a flood of logins from taking the cores that runs need.
func (s *Service) slowly(ctx context.Context, work func()) error {
	select {
	case s.hashing <- struct{}{}:
		defer func() { <-s.hashing }()
		work()
		return nil
	case <-time.After(hashWait):
	case <-ctx.Done():
	}
	return problem.New(problem.Unavailable, "too many passwords are being checked").Try("try again in a moment")
}
