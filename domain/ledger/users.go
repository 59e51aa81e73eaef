package ledger

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/task"
)

const maxKeys = 1000

func (tx *Tx) user(c *Command) Outcome {
	cmd := c.User
	old := tx.users.get(cmd.ID)
	var u account.User
	switch {
	case cmd.ID == 0 && tx.UserByEmail(cmd.Email) != nil:
		return refused(problem.New(problem.NameTaken, "a user with this email address exists already").At("email"))
	case cmd.ID == 0:
		u = account.User{ID: 1, Email: cmd.Email, Created: tx.Now.Time()}
		if tx.users.items != nil {
			u.ID = account.ID(tx.users.items.Len() + 1) // removed users keep their place
		}
	case old == nil || old.Removed:
		return refused(Missing("user", strconv.Itoa(int(cmd.ID))))
	case c.Delete:
		return tx.removeUser(c, *old)
	default:
		u = *old
	}
	u.Role, u.PasswordHash = cmp.Or(cmd.Role, u.Role), cmp.Or(cmd.PasswordHash, u.PasswordHash)
	setGiven(&u.Disabled, cmd.Disabled)
	setGiven(&u.MaxTasks, cmd.MaxTasks)
	setGiven(&u.CallRate, cmd.CallRate)
	setGiven(&u.MaxBytes, cmd.MaxBytes)
	setGiven(&u.MaxLogBytes, cmd.MaxLogBytes)
	setGiven(&u.MaxStreams, cmd.MaxStreams)
	if old != nil && u == *old {
		return Outcome{}
	}
	if old != nil && (u.PasswordHash != old.PasswordHash || u.Disabled && !old.Disabled) {
		u.Session++
	}
	o := tx.change(c, nil, &Event{Type: UserSaved, User: &u})
	o.Created = old == nil
	if old != nil && (u.Disabled || u.Role != old.Role) {
		tx.pauseForbidden(c, u.ID)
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
func (tx *Tx) pauseForbidden(c *Command, owner account.ID) {
	for _, t := range slices.Collect(tx.Tasks(Filter{Owner: owner, Status: task.Active})) {
		if err := problem.From(tx.CheckUses(owner, new(t.Traits()))); err != nil && err.Code == problem.Forbidden {
			tx.emit(t, &Event{Type: TaskPaused, Origin: Origin{c.Actor, c.Via, err.Message}})
		}
	}
}

func (tx *Tx) removeUser(c *Command, u account.User) Outcome {
	if err := tx.inUse("the user "+u.Email, Filter{Owner: u.ID}, nil); err != nil {
		return refused(err)
	}
	u.Removed, u.PasswordHash = true, ""
	return tx.change(c, nil, &Event{Type: UserRemoved, User: &u})
}

func (tx *Tx) key(c *Command) Outcome {
	k := *c.Key
	if c.Delete {
		old := tx.Key(k.ID)
		if old == nil {
			return refused(Missing("key", k.ID))
		}
		k = *old
		k.Hash = ""
		return tx.change(c, nil, &Event{Type: KeyRevoked, Key: &k})
	}
	held := 0
	for other := range tx.Keys() {
		if other.User == k.User {
			held++
		}
	}
	if held >= maxKeys {
		return refused(problem.New(problem.LimitReached, "a user may have %d keys", maxKeys).Try("revoke some"))
	}
	k.Created = tx.Now.Time()
	return tx.change(c, nil, &Event{Type: KeyCreated, Key: &k})
}
