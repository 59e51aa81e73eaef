package server

import (
	"github.com/belfry/belfry/adapters/rest"
	"github.com/belfry/belfry/adapters/web"
)

func (s *Server) addConsole(router *rest.Router) {
	console := web.New(s.Service, s.cfg.Version, s.cfg.Logger)
	router.Mux.Handle("/ui", console)
	router.Mux.Handle("/ui/", console)
	router.AddConsoleLink(console.Link)
}
