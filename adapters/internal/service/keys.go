package service

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"strings"
	"unicode"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/problem"
)

func (c *Caller) showKey(k *account.Key) api.Key {
	return api.Key{ID: k.ID, Name: k.Name, User: c.state.OwnerName(k.User), Version: 1, CreatedAt: k.Created}
}

// CreateKey makes an API key, and returns its token this once.
func (s *Service) CreateKey(ctx context.Context, c *Caller, given api.NewKey) (api.Key, error) {
	u, err := c.user(cmp.Or(given.User, c.Owner, "me"))
	if err == nil { // a repeated request gets the token without reaching the writer
		err = c.User.Authorize("making a key for another user", account.SelfService, u.ID)
	}
	switch {
	case err != nil:
		return api.Key{}, err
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
	o, err := s.write(ctx, c, receipt(s, c, "key.create", given), func() (ledger.Command, error) {
		id := strings.ToLower(rand.Text()[:16])
		return &ledger.CreateKey{ID: id, User: u.ID, Name: given.Name, Hash: hashToken(token(id))}, nil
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
	_, err := s.write(ctx, c, receipt(s, c, "key.delete", id), func() (ledger.Command, error) {
		k := c.state.Key(id)
		if k == nil || !c.sees(k.User) {
			return nil, ledger.Missing("key", id)
		}
		return &ledger.RevokeKey{User: k.User, ID: id}, nil
	})
	return err
}
