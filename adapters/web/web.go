// Package web is the console: pages rendered on the server, under /ui. It
// translates between forms and the service, and holds no rule of its own.
package web

import (
	"context"
	"crypto/sha256"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/rs/zerolog"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/service"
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
	c := &Console{service: svc, sessions: service.NewSessions(svc, "console"), version: version, assets: assetsDigest(), log: log, mux: http.NewServeMux()}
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

// request is one visit. Caller is nil until it is known who visits.
type request struct {
	context.Context
	*service.Caller
	console *Console
	in      *http.Request
	out     http.ResponseWriter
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

// readForm leaves a multipart body for its handler to stream.
func (r *request) readForm() error {
	if strings.HasPrefix(r.in.Header.Get("Content-Type"), "multipart/") {
		return nil
	}
	r.in.Body = http.MaxBytesReader(r.out, r.in.Body, maxForm)
	err := r.in.ParseForm()
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return problem.New(problem.TooLarge, "a form may hold 1 MiB")
	} else if err != nil {
		return problem.New(problem.Malformed, "the form could not be read")
	}
	return nil
}

func (r *request) query(name string) string { return strings.TrimSpace(r.in.URL.Query().Get(name)) }

// text is a field as it was typed. Browsers send each line break as CRLF.
func (r *request) text(name string) string { return unixLines(r.in.PostForm.Get(name)) }

func (r *request) field(name string) string { return strings.TrimSpace(r.text(name)) }

func (r *request) path(name string) string { return r.in.PathValue(name) }

func (r *request) paging() service.Paging {
	return service.Paging{Cursor: r.query("cursor"), Limit: pageSize}
}

// scripted reports whether our script asks. It keeps the page, and all that was
// typed into it, and shows a refusal beside the field.
func (r *request) scripted() bool { return r.in.Header.Get("Accept") == "application/json" }

// outcome tells the script what came of a form.
type outcome struct {
	Location string `json:"location,omitempty"`
	// Value is what the form made: a jar's name, or a token that is shown only once.
	Value string `json:"value,omitempty"`
}

func (r *request) answer(o outcome) error {
	r.out.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(r.out).Encode(o)
}

func (r *request) redirect(to string) error {
	if r.scripted() {
		return r.answer(outcome{Location: to})
	}
	http.Redirect(r.out, r.in, to, http.StatusSeeOther)
	return nil
}

// done ends an action: unless it failed, the next page opens with a notice.
func (r *request) done(err error, to, format string, args ...any) error {
	if err != nil {
		return err
	}
	r.setCookie(noticeCookie, url.QueryEscape(fmt.Sprintf(format, args...)), noticeLife)
	return r.redirect(to)
}

func (r *request) refuse(err error) {
	err = service.Refusal(err)
	p := api.ProblemOf(err)
	if p.Status == http.StatusInternalServerError && r.Err() == nil {
		r.console.log.Error().Err(err).Str("path", r.in.URL.Path).Msg("a console request failed")
	}
	maps.Copy(r.out.Header(), p.GetHeaders())
	if r.scripted() {
		r.out.Header().Set("Content-Type", p.ContentType(""))
		r.out.WriteHeader(p.Status)
		_ = json.NewEncoder(r.out).Encode(p) // the browser has gone
	} else if r.render(p.Status, "refusal", p) != nil {
		http.Error(r.out, p.Error(), p.Status)
	}
}

// aside splits off a refusal of the visitor's input, which a page shows in place.
func aside(err error) (*api.Problem, error) {
	if errors.Is(err, problem.Invalid) || errors.Is(err, problem.NotFound) || errors.Is(err, problem.Conflict) {
		return api.ProblemOf(err), nil
	}
	return nil, err
}
