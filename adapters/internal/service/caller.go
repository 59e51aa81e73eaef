package service

import (
	"strconv"
	"strings"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/problem"
)

// Caller is one request by an authenticated user. It is not shared between goroutines.
type Caller struct {
	User *account.User
	// Via names the front end, for the audit.
	Via string
	// Reason, IdempotencyKey and IfMatch are the request's headers.
	Reason, IdempotencyKey, IfMatch string
	// Owner names another user whose objects an admin or an auditor means.
	Owner string

	// key is the API key that the caller came with, if any.
	key string
	// state holds all that was acknowledged before the request, and its own writes.
	state *ledger.State
	// leave gives up the place that Admit found for the request, if it did.
	leave func()
}

func forbidden(c *Caller, what, role string) error {
	return problem.New(problem.Forbidden, "%s needs the role %s, and you have the role %s", what, role, c.User.Role).Try("ask an admin")
}

func (c *Caller) mustOwn(what string) error {
	if !c.User.Role.Owns() {
		return forbidden(c, what, "member or higher")
	}
	return nil
}

// MustAdmin refuses anyone but an admin.
func (c *Caller) MustAdmin(what string) error {
	if c.User.Role != account.Admin {
		return forbidden(c, what, "admin")
	}
	return nil
}

// MustWatch refuses those who may not see how the whole installation is doing.
func (c *Caller) MustWatch(what string) error {
	if !c.User.Role.ReadsAll() {
		return forbidden(c, what, "admin or auditor")
	}
	return nil
}

// sees reports whether the caller may know of an owner's objects.
func (c *Caller) sees(owner account.ID) bool { return owner == c.User.ID || c.User.Role.ReadsAll() }

// user finds a user that the caller may know of, by address or number.
func (c *Caller) user(ref string) (*account.User, error) {
	u := c.state.UserByEmail(account.NormalEmail(ref))
	if id, err := strconv.ParseInt(ref, 10, 32); err == nil {
		u = c.state.User(account.ID(id))
	}
	if ref == "me" {
		u = c.state.User(c.User.ID)
	}
	if u == nil || !c.sees(u.ID) {
		return nil, ledger.Missing("user", ref)
	}
	return u, nil
}

// owner is whose object a name means: the caller's, unless Owner says otherwise.
func (c *Caller) owner() (account.ID, error) {
	if c.Owner == "" {
		return c.User.ID, nil
	}
	u, err := c.user(c.Owner)
	if err != nil {
		return 0, err
	}
	return u.ID, nil
}

// scope is whose objects a list holds. Zero is everyone's.
func (c *Caller) scope() (account.ID, error) {
	if c.Owner == "" && c.User.Role.ReadsAll() {
		return 0, nil
	}
	return c.owner()
}

// version reads If-Match. Zero matches any.
func (c *Caller) version() (uint32, error) {
	if c.IfMatch == "" || c.IfMatch == "*" {
		return 0, nil
	}
	version, err := strconv.ParseUint(strings.Trim(strings.TrimPrefix(c.IfMatch, "W/"), `"`), 10, 32)
	if err != nil || version == 0 {
		return 0, problem.New(problem.VersionMismatch, "what was sent as the version is not one").Suggest(problem.SendVersion, "")
	}
	return uint32(version), nil
}
