package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/client"
	"github.com/belfry/belfry/adapters/server"
	"github.com/belfry/belfry/domain/account"
)

type userCommands struct {
	List     userList     `cmd:"" aliases:"ls" help:"List users."`
	Show     userShow     `cmd:"" aliases:"get" help:"Show a user, or who you are."`
	Create   userCreate   `cmd:"" aliases:"add" help:"Add a user."`
	Edit     userEdit     `cmd:"" help:"Change a user's role or limits, or disable them."`
	Password userPassword `cmd:"" help:"Change a password."`
	Login    userLogin    `cmd:"" help:"Trade a password for a token, and print it."`
	Delete   userDelete   `cmd:"" aliases:"rm" help:"Remove users who have no unfinished task."`
}

var userListing = listing[api.User]{
	columns: "USER,NUMBER,ROLE,STATE,MAX TASKS,CALL RATE,MAX BYTES,LOG BYTES,STREAMS,CREATED",
	empty:   "No users yet. Add one with 'belfry user create'.",
	row: func(u api.User) []string {
		state := "active"
		if u.Disabled {
			state = "disabled"
		}
		return []string{
			u.Email, fmt.Sprint(u.ID), string(u.Role), state, unlessZero(u.MaxTasks), unlessZero(u.CallRate),
			api.SizeLimit(u.MaxBytes), api.SizeLimit(u.MaxLogBytes), unlessZero(u.MaxStreams), when(u.CreatedAt),
		}
	},
}

// passwordSource is embedded in the commands that read a password.
type passwordSource struct {
	PasswordFile string `placeholder:"FILE" help:"Read the password from this file, and not from a prompt or standard input."`
}

func (r *remote) showUser(u api.User, err error) error {
	if err != nil {
		return err
	}
	return r.show(u, func() { userListing.table([]api.User{u}) })
}

type userList struct{ remote }

func (*userList) Help() string { return help("", "belfry user list") }

func (c *userList) Run(ctx context.Context, server *client.Client) error {
	return userListing.print(c.printer, server.Users(ctx))
}

type userShow struct {
	User string `arg:"" default:"me" help:"An address or a number. You by default."`
	remote
}

func (*userShow) Help() string {
	return help("", "belfry user show", "belfry user show ana@example.com")
}

func (c *userShow) Run(ctx context.Context, server *client.Client) error {
	return c.showUser(server.User(ctx, c.User))
}

type userCreate struct {
	Email string `arg:"" help:"The user's address."`
	Role  string `default:"member" enum:"member,operator,auditor,admin" help:"member (HTTP tasks), operator (also jars, commands and NATS), auditor (reads all but private values) or admin."`
	passwordSource
	remote
}

func (*userCreate) Help() string {
	return help("", "belfry user create ana@example.com --role operator")
}

func (c *userCreate) Run(ctx context.Context, server *client.Client) error {
	password, err := readHidden(ctx, "Password", c.PasswordFile, true)
	if err != nil {
		return err
	}
	return c.showUser(server.CreateUser(ctx, api.NewUser{Credentials: api.Credentials{Email: c.Email, Password: password}, Role: c.Role}))
}

type userEdit struct {
	User        string       `arg:"" help:"An address or a number."`
	Role        *string      `enum:"member,operator,auditor,admin" help:"member, operator, auditor or admin. Lowering it pauses the tasks that it no longer allows."`
	Disable     bool         `xor:"state" help:"Refuse the user's tokens and pause their tasks."`
	Enable      bool         `xor:"state" help:"Let a disabled user in again."`
	MaxTasks    *int         `placeholder:"N" help:"The cap on unfinished tasks; 0 for the role's default."`
	CallRate    *float64     `placeholder:"N" help:"The cap on attempts a second; 0 for the role's default."`
	MaxBytes    *server.Size `placeholder:"SIZE" help:"The cap on stored tasks, open runs and secrets, such as 64MiB; 0 for the role's default."`
	MaxLogBytes *server.Size `placeholder:"SIZE" help:"The cap on events in an hour, such as 1GiB; 0 for the role's default."`
	MaxStreams  *int         `placeholder:"N" help:"The cap on open streams, and on other requests at once; 0 for the role's default."`
	remote
}

func (*userEdit) Help() string {
	return help("", "belfry user edit ana@example.com --role auditor", "belfry user edit ana@example.com --disable --reason 'has left'")
}

func (c *userEdit) Run(ctx context.Context, server *client.Client) error {
	patch := api.UserPatch{Role: *cmp.Or(c.Role, new("")), MaxTasks: c.MaxTasks, CallRate: c.CallRate, MaxStreams: c.MaxStreams}
	if c.MaxBytes != nil {
		patch.MaxBytes = new(int64(*c.MaxBytes))
	}
	if c.MaxLogBytes != nil {
		patch.MaxLogBytes = new(int64(*c.MaxLogBytes))
	}
	if c.Disable || c.Enable {
		patch.Disabled = &c.Disable
	}
	if patch == (api.UserPatch{}) {
		return usage("say what to change, such as --role or --disable")
	}
	return c.showUser(server.PatchUser(ctx, c.User, patch))
}

type userPassword struct {
	User string `arg:"" default:"me" help:"An address or a number. You by default."`
	passwordSource
	CurrentFile string `placeholder:"FILE" help:"Read your current password from this file. An admin needs none."`
	remote
}

func (*userPassword) Help() string {
	return help("It ends the user's logins.", "belfry user password", "belfry user password ana@example.com --password-file new.txt")
}

func (c *userPassword) Run(ctx context.Context, server *client.Client) error {
	var patch api.UserPatch
	me, err := server.User(ctx, "me")
	if err == nil && me.Role != account.Admin {
		patch.CurrentPassword, err = readHidden(ctx, "Current password", c.CurrentFile, false)
	}
	if err == nil {
		patch.Password, err = readHidden(ctx, "New password", c.PasswordFile, true)
	}
	if err != nil {
		return err
	}
	u, err := server.PatchUser(ctx, c.User, patch)
	if err != nil {
		return err
	}
	return c.show(u, func() { say("Changed the password of %s.", u.Email) })
}

type userLogin struct {
	Email string `arg:"" help:"Your address."`
	passwordSource
	remote
}

func (*userLogin) Help() string {
	return help("Standard output gets the token alone, for BELFRY_TOKEN. For one that lasts, use it to run 'belfry key create'.",
		"belfry user login ana@example.com --url https://belfry.example.com")
}

func (c *userLogin) Run(ctx context.Context) (err error) {
	address := c.URL
	if address == "" {
		if _, address, err = c.local(); err != nil {
			return err
		}
	}
	server, err := c.client(address, "")
	if err != nil {
		return err
	}
	password, err := readHidden(ctx, "Password", c.PasswordFile, false)
	if err != nil {
		return err
	}
	login, err := server.Login(ctx, api.Credentials{Email: c.Email, Password: password})
	if err != nil {
		return err
	}
	return c.show(login, func() {
		say("%s", login.Token)
		note("Put it in BELFRY_TOKEN. It lasts until %s.", when(login.ExpiresAt))
	})
}

type userDelete struct {
	Users []string `arg:"" name:"user" help:"Addresses or numbers."`
	remote
}

func (*userDelete) Help() string { return help("", "belfry user delete ana@example.com") }

func (c *userDelete) Run(ctx context.Context, server *client.Client) error {
	return c.deleteEach(ctx, c.Users, server.DeleteUser, "Removed the user %s.")
}
