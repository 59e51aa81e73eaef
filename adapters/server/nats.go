package server

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/belfry/belfry/adapters/internal/frontend/natsapi"
	"github.com/belfry/belfry/streams/broker"
)

// NATSFlags is the settings of the NATS interface.
type NATSFlags struct {
	NATSListen Address `name:"nats-listen" placeholder:"HOST:PORT" help:"Open the embedded NATS server to clients, who connect with an API key as their token."`
}

// Address is a place to listen.
type Address struct{ tcp *net.TCPAddr }

// UnmarshalText reads 127.0.0.1:4222 or :4222.
func (a *Address) UnmarshalText(text []byte) (err error) {
	if len(text) == 0 {
		return nil
	}
	if a.tcp, err = net.ResolveTCPAddr("tcp", string(text)); err != nil {
		return fmt.Errorf("%q is not a host and a port, such as 127.0.0.1:4222", text)
	}
	return nil
}

// NATSURL is where NATS clients connect, or "" without --nats-listen.
func (s *Server) NATSURL() string { return s.natsURL }

func (s *Server) admitNATSClients(where *broker.Config) {
	addr := s.cfg.NATSListen.tcp
	if addr == nil {
		return
	}
	where.Clients.Port = addr.Port
	if addr.IP != nil {
		where.Clients.Host = addr.IP.String()
	}
	where.Clients.TLS = s.tls.Clone()
}

func (s *Server) serveNATS(context.Context) (err error) {
	addr := s.cfg.NATSListen.tcp
	switch {
	case addr != nil && !s.Log.Embedded():
		return errors.New("--nats-listen opens the embedded server; with --nats-url, clients connect to those servers")
	case addr != nil && !s.cfg.has(roleAPI):
		return errors.New("--nats-listen needs the api role")
	case !s.cfg.has(roleAPI), addr == nil && s.Log.Embedded():
		return nil
	}
	commands := natsapi.New(s.Service, s.Log.Conn, s.cfg.Logger)
	s.onStop(commands.Close)
	if addr == nil {
		stop, err := commands.Attach(s.Log.Conn, "")
		if err == nil {
			s.onStop(stop)
		}
		return err
	}
	if s.natsURL, err = s.Log.Listen(commands); err != nil {
		return err
	}
	if s.cfg.TLSCert == "" && !addr.IP.IsLoopback() {
		s.cfg.Logger.Warn().Msg("NATS clients' tokens cross the network in clear: use --tls-cert and --tls-key")
	}
	s.cfg.Logger.Info().Str("url", s.natsURL).Msg("NATS clients may connect")
	return nil
}
