package web

import (
	"cmp"
	"strconv"

	"github.com/dustin/go-humanize"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/domain/problem"
)

func (c *Console) accountRoutes() {
	svc := c.service
	addList(c, "keys", svc.Keys)
	c.handle("POST /ui/keys", func(r *request) error {
		key, err := svc.CreateKey(r, r.Caller, api.NewKey{Name: r.field("name"), User: r.field("user")})
		if err != nil {
			return err
		} else if r.scripted() {
			return r.answer(outcome{Value: key.Token})
		}
		return r.show("token", key.Token)
	})
	c.handle("POST /ui/keys/{id}/revoke", func(r *request) error {
		return r.done(svc.RevokeKey(r, r.Caller, r.path("id")), "/ui/keys", "Revoked the key.")
	})

	addList(c, "users", svc.Users)
	c.handle("POST /ui/users", func(r *request) error {
		u, err := svc.CreateUser(r, r.Caller, api.NewUser{
			Credentials: api.Credentials{Email: r.field("email"), Password: r.text("password")}, Role: r.field("role"),
		})
		return r.done(err, "/ui/users", "Added %s.", u.Email)
	})
	c.handle("POST /ui/users/{user}", c.editUser)
	c.handle("POST /ui/users/{user}/delete", func(r *request) error {
		return r.done(svc.DeleteUser(r, r.Caller, r.path("user")), "/ui/users", "Removed the user.")
	})

	c.handle("GET /ui/account", func(r *request) error { return r.show("account", nil) })
	c.handle("POST /ui/account", func(r *request) error {
		_, err := svc.PatchUser(r, r.Caller, "me", api.UserPatch{Password: r.text("password"), CurrentPassword: r.text("current_password")})
		return r.done(err, "/ui/login", "Your password is changed. Log in with the new one.")
	})
}

func (c *Console) editUser(r *request) error {
	old, err := c.service.User(r.Caller, r.path("user"))
	maxTasks, tasksErr := number(r.field("max_tasks"), "max_tasks", strconv.Atoi)
	callRate, rateErr := number(r.field("call_rate"), "call_rate", parseFloat)
	maxStreams, streamsErr := number(r.field("max_streams"), "max_streams", strconv.Atoi)
	maxBytes, bytesErr := r.changedSize("max_bytes", old.MaxBytes)
	maxLogBytes, logErr := r.changedSize("max_log_bytes", old.MaxLogBytes)
	if err = cmp.Or(err, tasksErr, rateErr, streamsErr, bytesErr, logErr); err != nil {
		return err
	}
	patch := api.UserPatch{Role: r.field("role"), Password: r.text("password"), Disabled: new(r.field("disabled") != "")}
	// The form shows a role's default limits, which must not become the user's own.
	if maxTasks != old.MaxTasks {
		patch.MaxTasks = &maxTasks
	}
	if callRate != old.CallRate {
		patch.CallRate = &callRate
	}
	if maxStreams != old.MaxStreams {
		patch.MaxStreams = &maxStreams
	}
	patch.MaxBytes, patch.MaxLogBytes = maxBytes, maxLogBytes
	u, err := c.service.PatchUser(r, r.Caller, r.path("user"), patch)
	return r.done(err, "/ui/users", "Saved %s.", u.Email)
}

// changedSize reads a size, or returns nil if the field still shows the old one, which is rounded.
func (r *request) changedSize(name string, old int64) (*int64, error) {
	if r.field(name) == api.SizeLimit(old) {
		return nil, nil
	}
	bytes, err := humanize.ParseBytes(cmp.Or(r.field(name), "0"))
	if err != nil {
		return nil, problem.Field(name, "%.40q is not a size", r.field(name)).Try("write it like 64 MiB")
	}
	return new(int64(bytes)), nil
}
