package service

import (
	"cmp"
	"context"
	"strings"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/task"
)

func (c *Caller) showSecret(s *task.Secret, version uint32) api.Secret {
	return api.Secret{Name: s.Name, Owner: c.state.OwnerName(s.Owner), Version: version, UpdatedAt: s.Updated.Time()}
}

// PutSecret sets a secret. Attempts that start afterwards use the new value.
func (s *Service) PutSecret(ctx context.Context, c *Caller, name string, given api.SecretValue) (v api.Secret, created bool, err error) {
	owner, err := c.owner()
	if err = cmp.Or(c.mustOwn("saving a secret"), err, task.CheckName("name", name)); err != nil {
		return v, false, err
	}
	if given.Value == "" || len(given.Value) > api.MaxSecretSize || strings.ContainsRune(given.Value, 0) {
		return v, false, problem.Field("value", "a secret is text of 1 byte to 64 KiB, with no NUL")
	}
	o, err := s.write(ctx, c, receipt(s, c, "secret.put "+name, given), func() (ledger.Command, error) {
		return (*ledger.SaveSecret)(s.cfg.Vault.Seal(owner, name, given.Value)), nil
	})
	if err != nil {
		return v, false, err
	}
	return c.showSecret(o.Event.Secret, o.Version), o.Created, nil
}

// Secrets lists the names of secrets.
func (s *Service) Secrets(c *Caller, p Paging) (api.Page[api.Secret], error) {
	scope, err := c.scope()
	if err != nil {
		return api.Page[api.Secret]{}, err
	}
	return pageOf(p, c.state.Secrets(scope), func(s *task.Secret) string { return ownedKey(s.Owner, s.Name) },
		func(s *task.Secret) (api.Secret, bool) {
			return c.showSecret(s, c.state.Version(ledger.SecretRef(s.Owner, s.Name))), true
		})
}

// DeleteSecret deletes a secret that no unfinished task uses.
func (s *Service) DeleteSecret(ctx context.Context, c *Caller, name string) error {
	owner, err := c.owner()
	_, err = s.apply(ctx, c, "deleting a secret", &ledger.DeleteSecret{Owner: owner, Name: name}, err)
	return err
}
