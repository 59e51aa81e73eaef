package rest

import (
	"io"
	"net/http"

	"github.com/belfry/belfry/adapters/service"
	"github.com/belfry/belfry/domain/problem"
)

// Probes adds what every node serves, whatever its roles: health, readiness and
// metrics. mayScrape judges a token for the last.
func Probes(mux *http.ServeMux, ready func() bool, metrics http.Handler, mayScrape func(r *http.Request, token string) error) {
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !ready() {
			WriteProblem(w, problem.New(problem.Unavailable, "this node cannot take commands right now"))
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
