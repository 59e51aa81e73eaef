package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/problem"
)

func showUser(u *account.User, version uint32) api.User {
	limits := u.Limits()
	return api.User{
		ID: u.ID, Email: u.Email, Version: version, Role: u.Role, Disabled: u.Disabled,
		CreatedAt: u.Created, PasswordChangedAt: u.PasswordChanged,
		MaxTasks: limits.MaxTasks, CallRate: limits.CallRate,
		MaxBytes: limits.MaxBytes, MaxLogBytes: limits.MaxLogBytes, MaxStreams: limits.MaxStreams,
	}
}

func checkLimit[N int | int64](field string, given *N) error {
	if given != nil && *given < 0 {
		return problem.Field(field, "cannot be negative")
	}
	return nil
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
	o, err := s.write(ctx, c, receipt(s, c, "user.create", given), func() (ledger.Command, error) {
		cmd := &ledger.CreateUser{Email: account.NormalEmail(given.Email), Role: role}
		if err := account.CheckEmail(cmd.Email); err != nil {
			return nil, err
		}
		cmd.PasswordHash, err = s.hashPassword(ctx, given.Password)
		return cmd, err
	})
	if err != nil {
		return api.User{}, err
	}
	return showUser(o.Event.User, o.Version), nil
}

// User returns a user by address or number, or the caller for "me".
func (s *Service) User(c *Caller, ref string) (api.User, error) {
	u, err := c.user(ref)
	if err != nil || u.Removed {
		return api.User{}, ledger.Missing("user", ref)
	}
	return showUser(u, c.state.Version(ledger.UserRef(u.ID))), nil
}

// Users lists the registered users.
func (s *Service) Users(c *Caller, p Paging) (api.Page[api.User], error) {
	if err := c.MustWatch("listing users"); err != nil {
		return api.Page[api.User]{}, err
	}
	return pageOf(p, c.state.Users(), func(u *account.User) string { return fmt.Sprintf("%010d", u.ID) },
		func(u *account.User) (api.User, bool) {
			return showUser(u, c.state.Version(ledger.UserRef(u.ID))), !u.Removed
		})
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
	denied := c.MustAdmin("this change")
	if denied != nil {
		if u.ID != c.User.ID || patch.Password == "" ||
			patch != (api.UserPatch{Password: patch.Password, CurrentPassword: patch.CurrentPassword}) {
			return api.User{}, denied
		}
		if err := s.checkPassword(ctx, u, u.Email, patch.CurrentPassword, "own"+u.Email); errors.Is(err, problem.Unauthenticated) {
			return api.User{}, problem.New(problem.Forbidden, "this is not your current password").At("current_password")
		} else if err != nil {
			return api.User{}, err
		}
	}
	o, err := s.write(ctx, c, receipt(s, c, "user.patch "+ref, patch), func() (_ ledger.Command, err error) {
		cmd := &ledger.UpdateUser{ID: u.ID, Confirmed: denied != nil, Disabled: patch.Disabled, CallRate: patch.CallRate}
		cmd.MaxTasks, cmd.MaxBytes, cmd.MaxLogBytes, cmd.MaxStreams = patch.MaxTasks, patch.MaxBytes, patch.MaxLogBytes, patch.MaxStreams
		err = cmp.Or(checkLimit("max_tasks", patch.MaxTasks), checkLimit("max_bytes", patch.MaxBytes),
			checkLimit("max_log_bytes", patch.MaxLogBytes), checkLimit("max_streams", patch.MaxStreams))
		if err == nil && patch.CallRate != nil {
			err = checkRate("call_rate", *patch.CallRate)
		}
		if err == nil && patch.Role != "" {
			cmd.Role, err = account.ParseRole(patch.Role)
		}
		if err == nil && patch.Password != "" {
			cmd.PasswordHash, err = s.hashPassword(ctx, patch.Password)
		}
		return cmd, err
	})
	if o.Event != nil {
		return showUser(o.Event.User, o.Version), err
	}
	return showUser(c.state.User(u.ID), c.state.Version(ledger.UserRef(u.ID))), err
}

// DeleteUser removes a user, with their keys, jars and secrets. History keeps their name.
func (s *Service) DeleteUser(ctx context.Context, c *Caller, ref string) error {
	if err := c.MustAdmin("removing a user"); err != nil {
		return err
	}
	_, err := s.write(ctx, c, receipt(s, c, "user.delete", ref), func() (ledger.Command, error) {
		u, err := c.registered(ref)
		if err != nil {
			return nil, err
		}
		return &ledger.RemoveUser{ID: u.ID}, nil
	})
	return err
}
