package service

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/problem"
)

func showUser(u *account.User) api.User {
	v := api.User{ID: u.ID, Email: u.Email, Role: u.Role, Disabled: u.Disabled, CreatedAt: u.Created}
	v.MaxTasks, v.CallRate = u.Limits()
	return v
}

// Register adds a member for a caller with no token, if registration is open.
func (s *Service) Register(ctx context.Context, given api.NewUser, via, from string) (api.User, error) {
	if !s.cfg.OpenRegistration {
		return api.User{}, problem.New(problem.Forbidden, "registration is closed").
			Try("send an admin's token, or start the server with --open-registration")
	}
	// Each registration counts against its address, like a failed login.
	if _, err := s.logins.attempt("register "+account.NormalEmail(given.Email), from, s.cfg.Now()); err != nil {
		return api.User{}, err
	}
	state, err := s.cfg.Node.Current(ctx)
	if err != nil {
		return api.User{}, err
	}
	stranger := &account.User{Email: account.NormalEmail(given.Email), Role: account.Member}
	return s.CreateUser(ctx, &Caller{User: stranger, Via: via, state: state}, given)
}

// CreateUser adds a user.
func (s *Service) CreateUser(ctx context.Context, c *Caller, given api.NewUser) (api.User, error) {
	role, err := account.ParseRole(cmp.Or(given.Role, string(account.Member)))
	if registering := c.User.ID == 0 && role == account.Member; !registering {
		err = cmp.Or(c.MustAdmin("adding this user"), err)
	}
	if err != nil {
		return api.User{}, err
	}
	o, err := s.write(ctx, c, receipt(s, c, "user.create", given), func() (*ledger.Command, error) {
		cmd := &ledger.UserCommand{Email: account.NormalEmail(given.Email), Role: role}
		if err := account.CheckEmail(cmd.Email); err != nil {
			return nil, err
		}
		cmd.PasswordHash, err = s.hashPassword(ctx, given.Password)
		return &ledger.Command{User: cmd}, err
	})
	if err != nil {
		return api.User{}, err
	}
	return showUser(o.Event.User), nil
}

// User returns a user by address or number, or the caller for "me".
func (s *Service) User(c *Caller, ref string) (api.User, error) {
	u, err := c.user(ref)
	if err != nil || u.Removed {
		return api.User{}, ledger.Missing("user", ref)
	}
	return showUser(u), nil
}

// Users lists the registered users.
func (s *Service) Users(c *Caller, p Paging) (api.Page[api.User], error) {
	if !c.User.Role.ReadsAll() {
		return api.Page[api.User]{}, forbidden(c, "listing users", "admin or auditor")
	}
	return pageOf(p, c.state.Users(), func(u *account.User) string { return fmt.Sprintf("%010d", u.ID) },
		func(u *account.User) (api.User, bool) { return showUser(u), !u.Removed })
}

func (c *Caller) registered(ref string) (*account.User, error) {
	u, err := c.user(ref)
	if err == nil && u.ID < 0 {
		err = problem.New(problem.Conflict, "the user %s is built in, and cannot be changed", u.Email)
	}
	return u, err
}

// PatchUser changes a user. Users may change their own password; the rest is for admins.
func (s *Service) PatchUser(ctx context.Context, c *Caller, ref string, patch api.UserPatch) (api.User, error) {
	u, err := c.registered(ref)
	if err != nil {
		return api.User{}, err
	}
	if denied := c.MustAdmin("this change"); denied != nil {
		if u.ID != c.User.ID || patch.Password == "" || patch != (api.UserPatch{Password: patch.Password, CurrentPassword: patch.CurrentPassword}) {
			return api.User{}, denied
		}
		if err := s.checkPassword(ctx, u, u.Email, patch.CurrentPassword, "own"+u.Email); errors.Is(err, problem.Unauthenticated) {
			return api.User{}, problem.New(problem.Forbidden, "this is not your current password").At("current_password")
		} else if err != nil {
			return api.User{}, err
		}
	}
	_, err = s.write(ctx, c, receipt(s, c, "user.patch "+ref, patch), func() (_ *ledger.Command, err error) {
		cmd := &ledger.UserCommand{ID: u.ID, Disabled: patch.Disabled, MaxTasks: patch.MaxTasks, CallRate: patch.CallRate}
		switch {
		case patch.MaxTasks != nil && *patch.MaxTasks < 0:
			return nil, problem.Field("max_tasks", "cannot be negative")
		case patch.CallRate != nil:
			err = checkRate("call_rate", *patch.CallRate)
		}
		if err == nil && patch.Role != "" {
			cmd.Role, err = account.ParseRole(patch.Role)
		}
		if err == nil && patch.Password != "" {
			cmd.PasswordHash, err = s.hashPassword(ctx, patch.Password)
		}
		return &ledger.Command{User: cmd}, err
	})
	return showUser(c.state.User(u.ID)), err
}

// DeleteUser removes a user, with their keys, jars and secrets. History keeps their name.
func (s *Service) DeleteUser(ctx context.Context, c *Caller, ref string) error {
	if err := c.MustAdmin("removing a user"); err != nil {
		return err
	}
	_, err := s.write(ctx, c, receipt(s, c, "user.delete", ref), func() (*ledger.Command, error) {
		u, err := c.registered(ref)
		if err != nil {
			return nil, err
		}
		return &ledger.Command{User: &ledger.UserCommand{ID: u.ID}, Delete: true}, nil
	})
	return err
}

func (c *Caller) showKey(k *account.Key) api.Key {
	return api.Key{ID: k.ID, Name: k.Name, User: c.state.OwnerName(k.User), CreatedAt: k.Created}
}

// CreateKey makes an API key, and returns its token this once.
func (s *Service) CreateKey(ctx context.Context, c *Caller, given api.NewKey) (api.Key, error) {
	u, err := c.user(cmp.Or(given.User, c.Owner, "me"))
	switch {
	case err != nil:
		return api.Key{}, err
	case u.ID != c.User.ID && c.User.Role != account.Admin:
		return api.Key{}, forbidden(c, "making a key for another user", "admin")
	case u.Removed:
		return api.Key{}, ledger.Missing("user", given.User)
	case len(given.Name) > 200 || strings.ContainsFunc(given.Name, unicode.IsControl):
		return api.Key{}, problem.Field("name", "a key's name is one line of at most 200 bytes")
	}
	secret := rand.Text()
	token := func(id string) string {
		if c.IdempotencyKey != "" {
			// A repeated request must get the same token, which is stored nowhere.
			secret = hex.EncodeToString(s.cfg.Vault.Sum("API key", []byte(id), []byte(c.IdempotencyKey))[:16])
		}
		return keyPrefix + id + "_" + secret
	}
	o, err := s.write(ctx, c, receipt(s, c, "key.create", given), func() (*ledger.Command, error) {
		id := strings.ToLower(rand.Text()[:16])
		return &ledger.Command{Key: &account.Key{ID: id, User: u.ID, Name: given.Name, Hash: hashToken(token(id))}}, nil
	})
	if err != nil {
		return api.Key{}, err
	}
	key := c.showKey(o.Event.Key)
	key.Token = token(key.ID)
	return key, nil
}

// Keys lists API keys, without their tokens.
func (s *Service) Keys(c *Caller, p Paging) (api.Page[api.Key], error) {
	scope, err := c.scope()
	if err != nil {
		return api.Page[api.Key]{}, err
	}
	return pageOf(p, c.state.Keys(), func(k *account.Key) string { return k.ID },
		func(k *account.Key) (api.Key, bool) { return c.showKey(k), scope == 0 || k.User == scope })
}

// RevokeKey ends an API key.
func (s *Service) RevokeKey(ctx context.Context, c *Caller, id string) error {
	_, err := s.write(ctx, c, receipt(s, c, "key.delete", id), func() (*ledger.Command, error) {
		k := c.state.Key(id)
		if k == nil || !c.sees(k.User) {
			return nil, ledger.Missing("key", id)
		}
		if k.User != c.User.ID && c.User.Role != account.Admin {
			return nil, forbidden(c, "revoking another user's key", "admin")
		}
		return &ledger.Command{Key: k, Delete: true}, nil
	})
	return err
}
