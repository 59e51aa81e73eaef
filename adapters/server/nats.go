package server

import (
	"context"

	"github.com/belfry/belfry/streams/broker"
)

// NATSFlags is the settings of the NATS interface.
type NATSFlags struct{}

func (s *Server) admitNATSClients(*broker.Config) {}

func (s *Server) serveNATS(context.Context) error { return nil }
