package ledger

import (
	"cmp"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/task"
)

func init() { register(new(SaveSecret), new(DeleteSecret)) }

// SecretRef names a secret.
func SecretRef(owner account.ID, name string) Ref { return Ref{"secret", owner, name} }

// SaveSecret sets a secret, which the caller has sealed.
type SaveSecret task.Secret

// Target implements Command.
func (c *SaveSecret) Target() Target {
	return Target{Needs: account.Own, Ref: SecretRef(c.Owner, c.Name)}
}

func (c *SaveSecret) decide(tx *Tx, req *Request) Outcome {
	s := task.Secret(*c)
	s.Updated = tx.Now
	if err := cmp.Or(tx.checkOwner(s.Owner), tx.checkRoom(s.Owner, secretBytes(&s)-secretBytes(tx.Secret(s.Owner, s.Name)))); err != nil {
		return refused(err)
	}
	return tx.change(req, nil, &Event{Type: SecretSaved, Secret: &s})
}

// DeleteSecret deletes a secret.
type DeleteSecret struct {
	Owner account.ID
	Name  string
}

// Target implements Command.
func (c *DeleteSecret) Target() Target {
	return Target{Needs: account.Own, Ref: SecretRef(c.Owner, c.Name), Frees: true}
}

func (c *DeleteSecret) decide(tx *Tx, req *Request) Outcome {
	e := &Event{Type: SecretDeleted, Secret: &task.Secret{Owner: c.Owner, Name: c.Name, Updated: tx.Now}}
	return tx.remove(req, e, tx.Tasks(Filter{Owner: c.Owner, Secret: c.Name}))
}
