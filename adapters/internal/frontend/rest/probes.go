package rest

import (
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/belfry/belfry/adapters/internal/service"
	"github.com/belfry/belfry/domain/problem"
)

// Probes adds what every node serves, whatever its roles: health, readiness and
// metrics. The node is ready while every check passes; anyone may read what a
// failed one says. mayScrape judges a token for the metrics.
func Probes(mux *http.ServeMux, checks []func() error, metrics http.Handler, mayScrape func(r *http.Request, token string) error) {
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		var reasons []string
		for _, check := range checks {
			if err := check(); err != nil {
				reasons = append(reasons, reasonOf(err))
			}
		}
		if len(reasons) > 0 {
			WriteProblem(w, problem.New(problem.Unavailable, "%s", strings.Join(reasons, "; ")))
			return
		}
		_, _ = io.WriteString(w, "ready\n")
	})
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
		if err := mayScrape(r, service.Bearer(r.Header.Get("Authorization"))); err != nil {
			WriteProblem(w, err)
			return
		}
		metrics.ServeHTTP(w, r)
	})
}

// reasonOf leaves out a problem's hint, which would run into the next reason.
func reasonOf(err error) string {
	if p, ok := errors.AsType[*problem.Error](err); ok {
		return p.Message
	}
	return err.Error()
}
