package operation

import (
	"net/http"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/service"
	"github.com/belfry/belfry/domain/account"
)

var users = []Operation{{
	ID: "createUser", Route: "POST /v1/users", Command: "user.create", Needs: account.Public, Status: http.StatusCreated,
	Summary: "Add a user", Example: `{"email": "ana@example.com", "password": "a long password", "role": "operator"}`,
	About: "With an admin's token; or with none, as a member, on a server started with --open-registration.",
	Handler: answers(func(c *Call, _ *none, given *api.NewUser) (api.User, error) {
		if c.Caller == nil {
			return c.Service.Register(c, *given, c.Via, c.Request.RemoteAddr)
		}
		return c.Service.CreateUser(c, c.Caller, *given)
	}),
}, {
	ID: "listUsers", Route: "GET /v1/users", Needs: account.Watch, Summary: "List users",
	Handler: answers(func(c *Call, p *service.Paging, _ *none) (api.Page[api.User], error) {
		return c.Service.Users(c.Caller, *p)
	}),
}, {
	ID: "getUser", Route: "GET /v1/users/{user}", Needs: account.Read, Summary: "Get a user",
	Handler: answers(func(c *Call, p *UserRef, _ *none) (api.User, error) { return c.Service.User(c.Caller, p.User) }),
}, {
	ID: "patchUser", Route: "PATCH /v1/users/{user}", Command: "user.patch", Needs: account.SelfService,
	Summary: "Change a user's role, password or limits, or disable them", Example: `{"disabled": true}`,
	Handler: answers(func(c *Call, p *UserRef, given *api.UserPatch) (api.User, error) {
		return c.Service.PatchUser(c, c.Caller, p.User, *given)
	}),
}, {
	ID: "deleteUser", Route: "DELETE /v1/users/{user}", Command: "user.delete", Needs: account.Administer,
	Summary: "Remove a user who has no unfinished task",
	Handler: does(func(c *Call, p *UserRef, _ *none) error { return c.Service.DeleteUser(c, c.Caller, p.User) }),
}, {
	ID: "login", Route: "POST /v1/login", Needs: account.Public,
	Summary: "Trade a password for a token that lasts 24 hours", Example: `{"email": "ana@example.com", "password": "a long password"}`,
	Handler: answers(func(c *Call, _ *none, given *api.Credentials) (api.Login, error) {
		return c.Service.Login(c, *given, c.Request.RemoteAddr)
	}),
}}

var keys = []Operation{{
	ID: "createKey", Route: "POST /v1/keys", Command: "key.create", Needs: account.SelfService,
	OptionalBody: true, Status: http.StatusCreated,
	Summary: "Make an API key", About: "Its token is shown this once.", Example: `{"name": "deploy script"}`,
	Handler: answers(func(c *Call, _ *none, given *api.NewKey) (api.Key, error) {
		return c.Service.CreateKey(c, c.Caller, *given)
	}),
}, {
	ID: "listKeys", Route: "GET /v1/keys", Needs: account.Read, Summary: "List API keys",
	Handler: answers(func(c *Call, p *service.Paging, _ *none) (api.Page[api.Key], error) {
		return c.Service.Keys(c.Caller, *p)
	}),
}, {
	ID: "revokeKey", Route: "DELETE /v1/keys/{id}", Command: "key.delete", Needs: account.SelfService, Summary: "Revoke an API key",
	Handler: does(func(c *Call, p *KeyRef, _ *none) error { return c.Service.RevokeKey(c, c.Caller, p.Key) }),
}}
