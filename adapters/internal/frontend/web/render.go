package web

import (
	"bytes"
	"html/template"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/schedule"
)

// viewer is who a page is for. Templates reach it as view.
type viewer struct {
	// User is nil before a login.
	User            *account.User
	Now             time.Time
	Zone            *time.Location
	Theme, Notice   string
	Restored        bool
	Version, Assets string

	request *request
}

// painter is a set of templates whose functions are bound to one viewer at a
// time, so that a nested template can write a time in the viewer's zone.
type painter struct {
	viewer
	templates *template.Template
}

var painters = sync.Pool{New: func() any {
	p := new(painter)
	p.templates = template.Must(template.New("").Funcs(template.FuncMap{
		"view": func() *viewer { return &p.viewer },
		"when": p.when, "exact": p.exact, "ago": p.ago, "localReason": p.localReason, "link": p.link, "took": p.took,
		"count": count, "plural": plural, "size": size, "words": words, "sentence": sentence, "short": short, "join": strings.Join,
		"title": title, "runTitle": runTitle, "describe": func(t api.Task) string { return p.request.Describe(t.ID) },
		"strip": strip, "lag": lag, "settings": settings,
		"sizeLimit": api.SizeLimit,
		"subject":   p.subject, "diff": diff, "lay": lay, "weekdays": weekdays, "input": input, "list": func(items ...string) []string {
			return items
		},
	}).ParseFS(files, "templates/*.html"))
	return p
}}

// zone is the browser's, once its script has said so, and until then the server's.
func (r *request) zone() *time.Location {
	name := r.cookie(zoneCookie)
	loc, err := schedule.ParseZone(name)
	if err != nil || name == "" {
		return r.console.service.Zone()
	}
	return loc
}

func (r *request) show(page string, data any) error { return r.render(http.StatusOK, page, data) }

func (r *request) render(status int, page string, data any) error {
	text, err := r.paint(page, data)
	if err != nil {
		return err
	}
	r.out.Header().Set("Content-Type", "text/html; charset=utf-8")
	r.out.WriteHeader(status)
	_, _ = text.WriteTo(r.out) // the browser has gone
	return nil
}

func (r *request) paint(page string, data any) (*bytes.Buffer, error) {
	p := painters.Get().(*painter)
	defer func() {
		p.viewer = viewer{} // it holds a whole state
		painters.Put(p)
	}()
	p.viewer = viewer{
		Now: r.console.service.Now(), Zone: r.zone(), Theme: r.cookie(themeCookie),
		Version: r.console.version, Assets: r.console.assets, request: r,
	}
	if r.Caller != nil {
		p.User, p.Restored = r.User, r.Restored()
	}
	if notice := r.cookie(noticeCookie); notice != "" && !r.scripted() {
		p.Notice = notice
		r.setCookie(noticeCookie, "", forget)
	}
	text := new(bytes.Buffer)
	return text, p.templates.ExecuteTemplate(text, page, data)
}

// Query is a parameter of the page's address.
func (v *viewer) Query(name string) string { return v.request.query(name) }

// Admin reports whether to offer what only an admin may do. The service decides.
func (v *viewer) Admin() bool { return v.User.Role == account.Admin }

// section is an entry of the menu.
type section struct {
	Name, Path string
	Current    bool
}

// Sections is the menu, without the pages that the role would be refused.
func (v *viewer) Sections() []section {
	names := []string{"Tasks", "Runs", "Jars", "Calendars", "Queues", "Secrets", "Keys", "Users", "Audit", "Cluster"}
	here, role := strings.TrimSuffix(v.request.in.URL.Path, "/"), v.User.Role
	all := []section{{"Overview", home, here == home}}
	for _, name := range names {
		if !role.ReadsAll() && (name == "Users" || name == "Cluster" || name == "Jars" && !role.Operates()) {
			continue
		}
		path := "/ui/" + strings.ToLower(name)
		all = append(all, section{name, path, strings.HasPrefix(here, path)})
	}
	return all
}

// link is this page with one parameter changed, from the start of its list.
func (v *viewer) link(name, value string) string {
	query := v.request.in.URL.Query()
	query.Del("cursor")
	query.Set(name, value)
	if value == "" {
		query.Del(name)
	}
	return strings.TrimSuffix(v.request.in.URL.EscapedPath()+"?"+query.Encode(), "?")
}
