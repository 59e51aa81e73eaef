package server

import "github.com/belfry/belfry/adapters/rest"

// CompatFlags is the settings of the compatible routes.
type CompatFlags struct{}

func (s *Server) addCompat(*rest.Router) error { return nil }
