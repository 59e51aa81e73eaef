package server

import (
	"errors"
	"fmt"

	"github.com/belfry/belfry/domain/clock"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/task"
)

// readiness lists what /readyz checks.
func (s *Server) readiness() []func() error {
	return []func() error{s.space, s.takesCommands, s.Node.Stuck, s.Keeper.Stuck}
}

func (s *Server) takesCommands() error {
	if !s.Node.Ready() || s.stopping.Load() {
		return errors.New("this node cannot take commands right now")
	}
	return nil
}

// problems says what keeps the node from being ready, and what is wrong with its clock.
func (s *Server) problems() (all []string) {
	for _, check := range s.readiness() {
		if err := check(); err != nil {
			all = append(all, problem.From(err).Message)
		}
	}
	state, reading, _ := s.Node.Dated()
	if reading.Ahead != 0 {
		all = append(all, clock.Doubt(reading.Ahead))
	}
	if jump := state.Jump; !state.Corrected && task.At(reading.Now) < jump.From {
		all = append(all, fmt.Sprintf("the clock jumped back from %s to %s; tasks that have run since that time wait until it has caught up",
			jump.From, jump.To))
	}
	return all
}
