package rest

import (
	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/service"
)

// AddConsoleLink adds the route that hands out the console's login links.
func (r *Router) AddConsoleLink(link func(*service.Caller) (api.ConsoleLink, error)) {
	handle(r, operation{
		route: "POST /v1/console/link", id: "createConsoleLink", tag: "Server", summary: "Make a link that logs you in to the console",
		about: "It lasts 5 minutes and works once. If you ask with an API key, revoking the key ends the session too.",
	}, func(c call, _ *struct{}) (*reply[api.ConsoleLink], error) { return answer(link(c.Caller)) })
}
