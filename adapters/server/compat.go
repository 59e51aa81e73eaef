package server

import (
	"github.com/belfry/belfry/adapters/internal/frontend/compat"
	"github.com/belfry/belfry/adapters/internal/frontend/compat/chronotask"
	"github.com/belfry/belfry/adapters/internal/frontend/compat/createevent"
	"github.com/belfry/belfry/adapters/internal/frontend/compat/ticktock"
	"github.com/belfry/belfry/adapters/internal/frontend/rest"
)

// CompatFlags is the settings of the compatible routes.
type CompatFlags struct {
	AnonymousFrom []CIDR            `placeholder:"CIDR" help:"Addresses that may use the Tick-Tock and event routes without a token, as an operator. They can run any code."`
	AnonymousHost []string          `placeholder:"NAME" help:"A domain name under which those addresses reach this server."`
	EventBaseURL  string            `name:"event-base-url" env:"BELFRY_EVENT_BASE_URL,BASE_URL" placeholder:"URL" help:"Events from /scheduler/create-event go to URL/events/TYPE/."`
	EventRoute    map[string]string `placeholder:"TYPE=URL" help:"Where the events of one type go instead."`
}

func (s *Server) addCompat(router *rest.Router) error {
	site := compat.Site{
		Router: router, Service: s.Service, Log: s.cfg.Logger,
		Anonymous: compat.Anonymous{From: prefixes(s.cfg.AnonymousFrom), Hosts: s.cfg.AnonymousHost},
	}
	chronotask.Add(site)
	ticktock.Add(site)
	return createevent.Add(site, createevent.Routes{Base: s.cfg.EventBaseURL, ByType: s.cfg.EventRoute})
}
