package server

import "github.com/belfry/belfry/adapters/rest"

func (s *Server) addConsole(*rest.Router) error { return nil }
