package cli

import (
	"cmp"
	"context"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/client"
)

type keyCommands struct {
	List   keyList   `cmd:"" aliases:"ls" help:"List API keys."`
	Create keyCreate `cmd:"" aliases:"add" help:"Make an API key, and print its token."`
	Revoke keyRevoke `cmd:"" aliases:"delete,rm" help:"Revoke API keys."`
}

type keyCreate struct {
	Name string `arg:"" optional:"" help:"What the key is for."`
	User string `placeholder:"USER" help:"For admins: whose key it is."`
	remote
}

func (*keyCreate) Help() string {
	return help("Standard output gets the token alone.", "belfry key create 'deploy script' --user ana@example.com > deploy.token")
}

func (c *keyCreate) Run(ctx context.Context, server *client.Client) error {
	key, err := server.CreateKey(ctx, api.NewKey{Name: c.Name, User: cmp.Or(c.User, c.Owner)})
	if err != nil {
		return err
	}
	return c.show(key, func() {
		say("%s", key.Token)
		note("This is the key %s of %s. Its token is not shown again.", key.ID, key.User)
	})
}

type keyList struct{ remote }

func (*keyList) Help() string { return help("", "belfry key list") }

func (c *keyList) Run(ctx context.Context, server *client.Client) error {
	return listing[api.Key]{
		columns: "KEY,USER,CREATED,NAME", empty: "No API keys yet. Make one with 'belfry key create'.",
		row: func(k api.Key) []string { return []string{k.ID, k.User, when(k.CreatedAt), k.Name} },
	}.print(c.printer, server.Keys(ctx))
}

type keyRevoke struct {
	IDs []string `arg:"" name:"id" help:"Their ids, as 'belfry key list' shows them."`
	remote
}

func (*keyRevoke) Help() string {
	return help("", "belfry key revoke KEY --reason 'the laptop was lost'")
}

func (c *keyRevoke) Run(ctx context.Context, server *client.Client) error {
	return c.deleteEach(ctx, c.IDs, server.RevokeKey, "Revoked the key %s.")
}
