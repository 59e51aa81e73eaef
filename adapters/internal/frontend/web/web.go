// Package web is the console: pages rendered on the server, under /ui. It
// translates between forms and the service, and holds no rule of its own.
package web

import (
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"

	"github.com/rs/zerolog"

	"github.com/belfry/belfry/adapters/internal/service"
	"github.com/belfry/belfry/domain/problem"
)

//go:embed static templates
var files embed.FS

const (
	home     = "/ui"
	pageSize = 50
	// maxForm holds the largest task, with every byte percent-encoded.
	maxForm = 1 << 20
	policy  = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

// Console serves everything under /ui.
type Console struct {
	service  *service.Service
	sessions *service.Sessions
	version  string
	// assets changes with the embedded files, so browsers may keep those for ever.
	assets  string
	log     zerolog.Logger
	mux     *http.ServeMux
	origins http.CrossOriginProtection
}

// New makes the console.
func New(svc *service.Service, version string, log zerolog.Logger) *Console {
	c := &Console{
		service: svc, sessions: service.NewSessions(svc, "console"), version: version, assets: assetsDigest(), log: log, mux: http.NewServeMux(),
	}
	c.mux.HandleFunc("GET /ui/static/{file}", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "max-age=31536000, immutable")
		http.ServeFileFS(w, r, files, "static/"+r.PathValue("file"))
	})
	c.sessionRoutes()
	c.handle("GET /ui", c.overview)
	c.handle("GET /ui/{$}", c.overview)
	c.taskRoutes()
	c.formRoutes()
	c.runRoutes()
	c.catalogRoutes()
	c.calendarRoutes()
	c.accountRoutes()
	c.handle("GET /ui/audit", c.audit)
	c.handle("/ui/", func(*request) error { return problem.New(problem.NotFound, "there is no such page") })
	return c
}

func assetsDigest() string {
	sum := sha256.New()
	names, _ := fs.Glob(files, "static/*") // embedded files cannot fail
	for _, name := range names {
		data, _ := files.ReadFile(name)
		sum.Write(data)
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:6])
}

func (c *Console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", policy)
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	c.mux.ServeHTTP(w, r)
}

// open adds a route that needs no session.
func (c *Console) open(pattern string, handler func(*request) error) {
	c.mux.HandleFunc(pattern, func(w http.ResponseWriter, in *http.Request) {
		r := &request{Context: in.Context(), console: c, in: in, out: w}
		if c.origins.Check(in) != nil {
			r.refuse(problem.New(problem.Forbidden, "this request came from another site").Try("open the console and try again there"))
		} else if err := handler(r); err != nil {
			r.refuse(err)
		}
	})
}

// handle adds a route for those who are logged in.
func (c *Console) handle(pattern string, handler func(*request) error) {
	c.open(pattern, func(r *request) (err error) {
		r.Caller, err = c.sessions.Resume(r, r.cookie(sessionCookie))
		if errors.Is(err, problem.Unauthenticated) && r.in.Method == http.MethodGet && !r.scripted() {
			return r.redirect("/ui/login?next=" + url.QueryEscape(r.in.URL.RequestURI()))
		} else if err != nil {
			return err
		}
		if err := c.service.Admit(r, r.Caller); err != nil {
			return err
		}
		if r.in.Method == http.MethodPost {
			r.Owner = r.query("owner")
			if err := r.readForm(); err != nil {
				return err
			}
			r.Reason = r.field("reason")
		}
		return handler(r)
	})
}
