package server

import (
	"context"
	"crypto/tls"
	"fmt"
	"log"
	"net"
	"net/http"
	"time"

	"github.com/belfry/belfry/adapters/internal/frontend/operation"
	"github.com/belfry/belfry/adapters/internal/frontend/rest"
	"github.com/belfry/belfry/adapters/internal/frontend/web"
)

// listen takes the port first, so that a clash is known before a long replay.
func (s *Server) listen(context.Context) (err error) {
	if s.listener, err = net.Listen("tcp", s.cfg.Listen); err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	s.onStop(func() { _ = s.listener.Close() }) // the HTTP server has closed it, if it got that far
	scheme, addr := "http", *s.listener.Addr().(*net.TCPAddr)
	if addr.IP.IsUnspecified() {
		addr.IP = net.IPv4(127, 0, 0, 1)
	}
	if s.cfg.TLSCert != "" {
		cert, err := tls.LoadX509KeyPair(s.cfg.TLSCert, s.cfg.TLSKey)
		if err != nil {
			return fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		scheme = "https"
		s.tls = &tls.Config{Certificates: []tls.Certificate{cert}, MinVersion: tls.VersionTLS12}
		s.listener = tls.NewListener(s.listener, s.tls)
	} else if !s.listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		s.cfg.Logger.Warn().Msg("tokens cross the network in clear: use --tls-cert and --tls-key, or a proxy that does TLS")
	}
	s.URL = scheme + "://" + addr.String()
	return nil
}

// routes returns the front ends that speak HTTP.
func (s *Server) routes() (*http.ServeMux, error) {
	if !s.cfg.has(roleAPI) {
		return http.NewServeMux(), nil
	}
	console := web.New(s.Service, s.cfg.Version, s.cfg.Logger)
	router := rest.New(&operation.Backend{Service: s.Service, Log: s.cfg.Logger, ConsoleLink: console.Link}, s.cfg.Version)
	router.Mux.Handle("/ui", console)
	router.Mux.Handle("/ui/", console)
	return router.Mux, s.addCompat(router)
}

func (s *Server) serve(context.Context) error {
	mux, err := s.routes()
	if err != nil {
		return err
	}
	rest.Probes(mux, s.readiness(),
		s.metrics.Handler(s.Node, func() bool { return s.space() != nil }),
		func(r *http.Request, token string) error { return s.Service.MayScrape(r.Context(), token) })

	requests, endRequests := context.WithCancel(context.Background())
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header()["X-Content-Type-Options"] = noSniff
			mux.ServeHTTP(w, r)
		}),
		BaseContext: func(net.Listener) context.Context { return requests },
		// Uploads and streams move their own deadlines.
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, WriteTimeout: 2 * time.Minute, IdleTimeout: 2 * time.Minute,
		MaxHeaderBytes: 64 << 10, ErrorLog: log.New(s.cfg.Logger, "", 0),
	}
	s.background(func(context.Context) error { return server.Serve(s.listener) })
	s.onStop(func() {
		// Ordinary requests get a moment to finish. Streams never would.
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		err := server.Shutdown(ctx)
		endRequests()
		if err != nil {
			_ = server.Close()
		}
	})
	return nil
}

var noSniff = []string{"nosniff"}
