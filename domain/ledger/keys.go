package ledger

import (
	"cmp"
	"slices"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/task"
)

func init() { register(new(CreateKey), new(RevokeKey)) }

const maxKeys = 1000

// KeyRef names an API key.
func KeyRef(user account.ID, id string) Ref { return Ref{"key", user, id} }

// CreateKey adds an API key.
type CreateKey account.Key

// Target implements Command.
func (c *CreateKey) Target() Target {
	return Target{Needs: account.SelfService, Ref: Ref{Owner: c.User}}
}

func (c *CreateKey) decide(tx *Tx, req *Request) Outcome {
	if err := tx.checkOwner(c.User); err != nil {
		return refused(err)
	}
	held := 0
	for other := range tx.Keys() {
		if other.User == c.User {
			held++
		}
	}
	if held >= maxKeys {
		return refused(problem.New(problem.LimitReached, "a user may have %d keys", maxKeys).Try("revoke some"))
	}
	k := account.Key(*c)
	k.Created = tx.Now.Time()
	return tx.change(req, nil, &Event{Type: KeyCreated, Key: &k})
}

// RevokeKey ends a user's API key.
type RevokeKey struct {
	User account.ID
	ID   string
}

// Target implements Command.
func (c *RevokeKey) Target() Target {
	return Target{Needs: account.SelfService, Ref: KeyRef(c.User, c.ID), Frees: true}
}

func (c *RevokeKey) decide(tx *Tx, req *Request) Outcome {
	k := *cmp.Or(tx.Key(c.ID), new(account.Key))
	k.Hash = ""
	return tx.remove(req, &Event{Type: KeyRevoked, Key: &k}, slices.Values([]*task.Task{}))
}
