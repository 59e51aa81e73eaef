package cli

import (
	"context"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/client"
)

type secretCommands struct {
	List   secretList   `cmd:"" aliases:"ls" help:"List the names of secrets."`
	Set    secretSet    `cmd:"" aliases:"put" help:"Set a secret, from a prompt, standard input or a file."`
	Delete secretDelete `cmd:"" aliases:"rm" help:"Delete secrets that no unfinished task uses."`
}

type secretSet struct {
	Name string `arg:"" name:"secret" help:"The secret's name."`
	File string `short:"f" placeholder:"FILE" help:"Read the value from this file."`
	remote
}

func (*secretSet) Help() string {
	return help("The value is never an argument, which ps and the shell's history would show. One line break at its end is dropped.",
		"belfry secret set db", "belfry secret set db --file password.txt")
}

func (c *secretSet) Run(ctx context.Context, server *client.Client) error {
	value, err := readHidden(ctx, "Value", c.File, false)
	if err != nil {
		return err
	}
	secret, err := server.PutSecret(ctx, c.Name, value)
	if err != nil {
		return err
	}
	return c.show(secret, func() { say("Saved the secret. Tasks use it as ${secret:%s}.", secret.Name) })
}

type secretList struct{ remote }

func (*secretList) Help() string { return help("", "belfry secret list") }

func (c *secretList) Run(ctx context.Context, server *client.Client) error {
	return listing[api.Secret]{
		columns: "SECRET,SET,OWNER", empty: "No secrets yet. Add one with 'belfry secret set'.",
		row: func(s api.Secret) []string { return []string{s.Name, when(s.UpdatedAt), s.Owner} },
	}.print(c.printer, server.Secrets(ctx))
}

type secretDelete struct {
	Names []string `arg:"" name:"secret" help:"Their names."`
	remote
}

func (*secretDelete) Help() string { return help("", "belfry secret delete db") }

func (c *secretDelete) Run(ctx context.Context, server *client.Client) error {
	return c.deleteEach(ctx, c.Names, server.DeleteSecret, "Deleted the secret %s.")
}
