package service

import (
	"cmp"
	"context"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/problem"
)

// hashWait is how long a login waits for its turn at bcrypt, which gets at most half the cores.
const hashWait = 5 * time.Second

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
