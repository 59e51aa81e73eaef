package server

import "errors"

// readiness lists what /readyz checks.
func (s *Server) readiness() []func() error {
	return []func() error{s.space, s.takesCommands}
}

func (s *Server) takesCommands() error {
	if !s.Node.Ready() || s.stopping.Load() {
		return errors.New("this node cannot take commands right now")
	}
	return nil
}
