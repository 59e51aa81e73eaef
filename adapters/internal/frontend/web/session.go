package web

import (
	"errors"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/service"
	"github.com/belfry/belfry/domain/problem"
)

// The script sets the zone and the theme.
const (
	sessionCookie = "belfry_session"
	noticeCookie  = "belfry_notice"
	zoneCookie    = "belfry_zone"
	themeCookie   = "belfry_theme"

	noticeLife = time.Minute
	forget     = -time.Second
)

// Link makes a link that logs the caller in.
func (c *Console) Link(caller *service.Caller) (api.ConsoleLink, error) {
	ticket, err := c.sessions.Ticket(caller)
	return api.ConsoleLink{Path: "/ui/enter?ticket=" + ticket.Token, ExpiresAt: ticket.ExpiresAt}, err
}

func (c *Console) sessionRoutes() {
	c.open("GET /ui/login", func(r *request) error { return r.show("login", nil) })
	c.open("POST /ui/login", func(r *request) error {
		if err := r.readForm(); err != nil {
			return err
		}
		session, err := c.sessions.Login(r, api.Credentials{Email: r.field("email"), Password: r.text("password")}, r.in.RemoteAddr)
		if err != nil {
			return err
		}
		return r.enter(session, r.field("next"))
	})
	c.open("HEAD /ui/enter", func(*request) error { return nil }) // a link checker must not use the link up
	c.open("GET /ui/enter", func(r *request) error {
		session, err := c.sessions.Redeem(r, r.query("ticket"))
		if errors.Is(err, problem.Unauthenticated) {
			return r.render(http.StatusUnauthorized, "login", "This link has been used or has expired. Run belfry console for a new one.")
		} else if err != nil {
			return err
		}
		return r.enter(session, home)
	})
	c.open("POST /ui/logout", func(r *request) error {
		if err := c.sessions.End(r, r.cookie(sessionCookie)); err != nil {
			return err
		}
		r.setCookie(sessionCookie, "", forget)
		return r.redirect("/ui/login")
	})
}

// enter starts a session, and goes on to next if that is one of our pages.
func (r *request) enter(session api.Login, next string) error {
	r.setCookie(sessionCookie, session.Token, session.ExpiresAt.Sub(r.console.service.Now()))
	if u, err := url.Parse(next); err == nil && strings.HasPrefix(path.Clean(u.Path), "/ui/") {
		return r.redirect((&url.URL{Path: path.Clean(u.Path), RawQuery: u.Query().Encode()}).String())
	}
	return r.redirect(home)
}

func (r *request) cookie(name string) string {
	c, err := r.in.Cookie(name)
	if err != nil {
		return ""
	}
	value, _ := url.QueryUnescape(c.Value) // a broken one counts as none
	return value
}

func (r *request) setCookie(name, value string, life time.Duration) {
	http.SetCookie(r.out, &http.Cookie{
		Name: name, Value: value, Path: home, MaxAge: int(life / time.Second), HttpOnly: true,
		// Lax, so that a link in an alert opens its page. No GET changes anything.
		SameSite: http.SameSiteLaxMode, Secure: r.in.TLS != nil || r.in.Header.Get("X-Forwarded-Proto") == "https",
	})
}
