package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"

	"github.com/belfry/belfry/adapters/natsapi"
	"github.com/belfry/belfry/streams/broker"
)

// NATSFlags is the settings of the NATS interface.
type NATSFlags struct {
	NATSListen Address `name:"nats-listen" placeholder:"HOST:PORT" help:"Open the embedded NATS server to clients, who connect with an API key as their token."`

	// natsURL is where the clients were let in, and tlsErr why they cannot be.
	natsURL string
	tlsErr  error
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
func (s *Server) NATSURL() string { return s.cfg.natsURL }

func (s *Server) admitNATSClients(where *broker.Config) {
	addr := s.cfg.NATSListen.tcp
	if addr == nil {
		return
	}
	if where.Clients.Port = addr.Port; addr.IP != nil {
		where.Clients.Host = addr.IP.String()
	}
	if s.cfg.TLSCert != "" {
		cert, err := tls.LoadX509KeyPair(s.cfg.TLSCert, s.cfg.TLSKey)
		where.Clients.TLS, s.cfg.tlsErr = &tls.Config{Certificates: []tls.Certificate{cert}, MinVersion: tls.VersionTLS12}, err
	}
}

func (s *Server) serveNATS(context.Context) (err error) {
	addr := s.cfg.NATSListen.tcp
	switch {
	case addr != nil && !s.Log.Embedded():
		return errors.New("--nats-listen opens the embedded server; with --nats-url, clients connect to those servers")
	case addr != nil && !s.cfg.has(roleAPI):
		return errors.New("--nats-listen needs the api role")
	case s.cfg.tlsErr != nil:
		return fmt.Errorf("--tls-cert and --tls-key: %w", s.cfg.tlsErr)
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
	if s.cfg.natsURL, err = s.Log.Listen(commands); err != nil {
		return err
	}
	if s.cfg.TLSCert == "" && !addr.IP.IsLoopback() {
		s.cfg.Logger.Warn().Msg("NATS clients' tokens cross the network in clear: use --tls-cert and --tls-key")
	}
	s.cfg.Logger.Info().Str("url", s.cfg.natsURL).Msg("NATS clients may connect")
	return nil
}
