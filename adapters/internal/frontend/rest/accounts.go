package rest

import (
	"net/http"
	"reflect"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/service"
)

type userPath struct {
	User string `path:"user" doc:"The user's address or number, or me." example:"me"`
}

func (r *Router) accountRoutes() {
	const tag = "Users"
	svc := r.service
	handleJSON(r, operation{
		route: "POST /v1/users", id: "createUser", tag: tag, summary: "Add a user", status: http.StatusCreated, open: true,
		about:   "With an admin's token; or with none, as a member, on a server started with --open-registration.",
		example: `{"email": "ana@example.com", "password": "a long password", "role": "operator"}`,
	}, func(c call, _ *struct{}, given api.NewUser) (*reply[api.User], error) {
		if c.Caller == nil {
			return answer(svc.Register(c, given, "rest", c.request.RemoteAddr))
		}
		return answer(svc.CreateUser(c, c.Caller, given))
	})
	handle(r, operation{route: "GET /v1/users", id: "listUsers", tag: tag, summary: "List users"},
		func(c call, p *service.Paging) (*reply[api.Page[api.User]], error) {
			return answer(svc.Users(c.Caller, *p))
		})
	handle(r, operation{route: "GET /v1/users/{user}", id: "getUser", tag: tag, summary: "Get a user"},
		func(c call, in *userPath) (*reply[api.User], error) { return answer(svc.User(c.Caller, in.User)) })
	handleJSON(r, operation{route: "PATCH /v1/users/{user}", id: "patchUser", tag: tag, summary: "Change a user's role, password or limits, or disable them", example: `{"disabled": true}`},
		func(c call, in *userPath, given api.UserPatch) (*reply[api.User], error) {
			return answer(svc.PatchUser(c, c.Caller, in.User, given))
		})
	handle(r, operation{route: "DELETE /v1/users/{user}", id: "deleteUser", tag: tag, summary: "Remove a user who has no unfinished task"},
		func(c call, in *userPath) (*struct{}, error) { return nothing(svc.DeleteUser(c, c.Caller, in.User)) })
	handleJSON(r, operation{
		route: "POST /v1/login", id: "login", tag: tag, summary: "Trade a password for a token that lasts 24 hours", open: true,
		example: `{"email": "ana@example.com", "password": "a long password"}`,
	}, func(c call, _ *struct{}, given api.Credentials) (*reply[api.Login], error) {
		return answer(svc.Login(c, given, c.request.RemoteAddr))
	})
	handle(r, operation{
		route: "POST /v1/keys", id: "createKey", tag: tag, summary: "Make an API key", status: http.StatusCreated,
		body: reflect.TypeFor[api.NewKey](), about: "Its token is shown this once.", example: `{"name": "deploy script"}`,
	}, func(c call, _ *struct{}) (_ *reply[api.Key], err error) {
		var given api.NewKey
		if c.request.ContentLength != 0 { // every field is optional, and so is the body
			if given, err = decode[api.NewKey](c); err != nil {
				return nil, err
			}
		}
		return answer(svc.CreateKey(c, c.Caller, given))
	})
	handle(r, operation{route: "GET /v1/keys", id: "listKeys", tag: tag, summary: "List API keys"},
		func(c call, p *service.Paging) (*reply[api.Page[api.Key]], error) {
			return answer(svc.Keys(c.Caller, *p))
		})
	handle(r, operation{route: "DELETE /v1/keys/{id}", id: "revokeKey", tag: tag, summary: "Revoke an API key"},
		func(c call, in *struct {
			ID string `path:"id" doc:"The key's id."`
		}) (*struct{}, error) {
			return nothing(svc.RevokeKey(c, c.Caller, in.ID))
		})
}
