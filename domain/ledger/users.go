package ledger

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/task"
)

func init() { register(new(CreateUser), new(UpdateUser), new(RemoveUser)) }

// UserRef names a user, who is their own owner.
func UserRef(id account.ID) Ref { return Ref{"user", id, strconv.Itoa(int(id))} }

// checkOwner refuses a user who has been removed: nothing could reach what they were given.
func (c *Catalog) checkOwner(id account.ID) error {
	if u := c.User(id); u == nil || u.Removed {
		return Missing("user", c.OwnerName(id))
	}
	return nil
}

// CreateUser adds a user.
type CreateUser struct {
	Email, PasswordHash string
	Role                account.Role
}

// Target implements Command.
func (*CreateUser) Target() Target { return Target{Needs: account.Administer} }

func (c *CreateUser) decide(tx *Tx, req *Request) Outcome {
	if tx.UserByEmail(c.Email) != nil {
		return refused(problem.New(problem.NameTaken, "a user with this email address exists already").At("email"))
	}
	u := account.User{ID: 1, Email: c.Email, Role: c.Role, PasswordHash: c.PasswordHash, Created: tx.Now.Time()}
	if tx.users.items != nil {
		u.ID = account.ID(tx.users.items.Len() + 1) // removed users keep their place
	}
	return tx.change(req, nil, &Event{Type: UserSaved, User: &u})
}

// UpdateUser changes the fields that are set.
type UpdateUser struct {
	ID                    account.ID
	Role                  account.Role
	PasswordHash          string
	Disabled              *bool
	MaxTasks, MaxStreams  *int
	CallRate              *float64
	MaxBytes, MaxLogBytes *int64
	// Confirmed says that the caller gave the user's current password.
	Confirmed bool
}

// Target lets users who have confirmed their password change it, and nothing else.
func (c *UpdateUser) Target() Target {
	if *c == (UpdateUser{ID: c.ID, PasswordHash: c.PasswordHash, Confirmed: true}) {
		return Target{Needs: account.SelfService, Ref: UserRef(c.ID)}
	}
	return Target{Needs: account.Administer, Ref: UserRef(c.ID)}
}

func (c *UpdateUser) decide(tx *Tx, req *Request) Outcome {
	old := tx.users.get(c.ID)
	if old == nil || old.Removed {
		return refused(Missing("user", strconv.Itoa(int(c.ID))))
	}
	u := *old
	u.Role = cmp.Or(c.Role, u.Role)
	if c.PasswordHash != "" {
		u.PasswordHash, u.PasswordChanged = c.PasswordHash, tx.Now.Time()
	}
	setGiven(&u.Disabled, c.Disabled)
	setGiven(&u.MaxTasks, c.MaxTasks)
	setGiven(&u.CallRate, c.CallRate)
	setGiven(&u.MaxBytes, c.MaxBytes)
	setGiven(&u.MaxLogBytes, c.MaxLogBytes)
	setGiven(&u.MaxStreams, c.MaxStreams)
	if u == *old {
		return tx.same(req)
	}
	if c.PasswordHash != "" || u.Disabled && !old.Disabled {
		u.Session++
	}
	o := tx.change(req, nil, &Event{Type: UserSaved, User: &u})
	if u.Disabled || u.Role != old.Role {
		tx.pauseForbidden(req, u.ID)
	}
	return o
}

func setGiven[T any](field, given *T) {
	if given != nil {
		*field = *given
	}
}

// pauseForbidden pauses the tasks that their owner may no longer have. Should
// a crash come first, Start still refuses their runs.
func (tx *Tx) pauseForbidden(req *Request, owner account.ID) {
	for _, t := range slices.Collect(tx.Tasks(Filter{Owner: owner, Status: task.Active})) {
		if err := problem.From(tx.CheckUses(owner, new(t.Traits()))); err != nil && err.Code == problem.Forbidden {
			tx.emit(t, &Event{Type: TaskPaused, Origin: Origin{req.Actor, req.Via, err.Message}})
		}
	}
}

// RemoveUser removes a user, with their keys, jars and secrets.
type RemoveUser struct{ ID account.ID }

// Target implements Command.
func (c *RemoveUser) Target() Target {
	return Target{Needs: account.Administer, Ref: UserRef(c.ID), Frees: true}
}

func (c *RemoveUser) decide(tx *Tx, req *Request) Outcome {
	u := *cmp.Or(tx.User(c.ID), new(account.User))
	u.Removed, u.PasswordHash = true, ""
	return tx.remove(req, &Event{Type: UserRemoved, User: &u}, tx.Tasks(Filter{Owner: c.ID}))
}
