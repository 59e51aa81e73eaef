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
	var proved ledger.Credential
	if same(token, s.cfg.AdminToken) {
		proved.User = account.Root
	} else if rest, isKey := strings.CutPrefix(token, keyPrefix); isKey {
		id, _, _ := strings.Cut(rest, "_")
		if k := state.Key(id); k != nil && same(hashToken(token), k.Hash) {
			proved = ledger.Credential{User: k.User, Key: id}
		}
	} else {
		var c claims
		if s.readToken(token, &c) == nil && len(c.Audience) == 0 {
			proved = s.credential(state, &c)
		}
	}
	return newCaller(state, proved, via)
}

// Anonymous starts a request by the built-in operator. The front end has checked --anonymous-from.
func (s *Service) Anonymous(ctx context.Context, via string) (*Caller, error) {
	state, err := s.cfg.Node.Current(ctx)
	if err != nil {
		return nil, err
	}
	return newCaller(state, ledger.Credential{User: account.Anonymous}, via)
}

func newCaller(state *ledger.State, proved ledger.Credential, via string) (*Caller, error) {
	u, err := state.Holder(proved)
	if err != nil {
		return nil, err
	}
	return &Caller{User: u, Via: via, credential: proved, state: state}, nil
}

// renew moves a long request on to a newer state, unless its credential has ended or its role has changed.
func (c *Caller) renew(state *ledger.State) error {
	if u, err := state.Holder(c.credential); err != nil || u.Role != c.User.Role {
		return cmp.Or(err, ledger.BadToken())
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

// credential is what a signed token proves: nothing, if it is of another installation or an earlier password.
func (s *Service) credential(state *ledger.State, c *claims) ledger.Credential {
	if u := state.User(c.ID); u != nil && same(c.Session, s.session(u)) {
		return ledger.Credential{User: u.ID, Session: u.Session}
	}
	return ledger.Credential{}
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
