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

	// credential goes with each command, so that the writer can judge it again.
	credential ledger.Credential
	// state holds all that was acknowledged before the request, and its own writes.
	state *ledger.State
	// leave gives up the place that Admit found for the request, if it did.
	leave func()
}

// The writer authorises every command. These refuse early, before the work of preparing one.

func (c *Caller) mustOwn(what string) error { return c.User.Authorize(what, account.Own, 0) }

// MustAdmin refuses anyone but an admin.
func (c *Caller) MustAdmin(what string) error { return c.User.Authorize(what, account.Administer, 0) }

// MustWatch refuses those who may not see how the whole installation is doing.
func (c *Caller) MustWatch(what string) error { return c.User.Authorize(what, account.Watch, 0) }

// sees reports whether the caller may know of an owner's objects.
func (c *Caller) sees(owner account.ID) bool { return c.User.May(account.Read, owner) }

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

// version reads If-Match, for ledger.CheckVersion.
func (c *Caller) version() (uint32, error) {
	switch c.IfMatch {
	case "":
		return 0, nil
	case "*":
		return ledger.AnyVersion, nil
	}
	version, err := strconv.ParseUint(strings.Trim(strings.TrimPrefix(c.IfMatch, "W/"), `"`), 10, 32)
	if err != nil || version == 0 || version == ledger.AnyVersion {
		return 0, problem.New(problem.VersionMismatch, "what was sent as the version is not one").Suggest(problem.SendVersion, "")
	}
	return uint32(version), nil
}
