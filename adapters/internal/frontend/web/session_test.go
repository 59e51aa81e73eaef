package web_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/server/servertest"
)

func TestALinkWorksOnceAndBriefly(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	stranger, path := visitor{t: t, base: s.Base}, link(s.Client)
	stranger.do("HEAD", path, "")
	first := stranger.do("GET", path, "")
	cookie, err := http.ParseSetCookie(first.Header.Get("Set-Cookie"))
	if err != nil || !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || first.Header.Get("Location") != "/ui" {
		t.Fatalf("the link answered %+v", first)
	}
	says(t, stranger.must(http.StatusUnauthorized, stranger.do("GET", path, "")), "has been used")

	path = link(s.Client)
	_, ticket, _ := strings.Cut(path, "=")
	for _, token := range []string{ticket, cookie.Value} {
		servertest.Client{T: t, Base: s.Base, Token: token}.Must(http.StatusUnauthorized, "GET", "/v1/tasks", "")
	}
	if (visitor{t, s.Base, cookie.Name + "=" + ticket}).loggedIn() {
		t.Error("a ticket served as a session")
	}
	s.Advance(6 * time.Minute)
	stranger.must(http.StatusUnauthorized, stranger.do("GET", path, ""))
	servertest.Client{T: t, Base: s.Base}.Must(http.StatusUnauthorized, "POST", "/v1/console/link", "")
}

func TestWhatEndsASession(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	for name, end := range map[string]func(v visitor, email string){
		"logout": func(v visitor, _ string) { v.post(http.StatusSeeOther, "/ui/logout") },
		"revoked-key": func(_ visitor, email string) {
			key := servertest.Call[api.Page[api.Key]](s.Client, "GET", "/v1/keys?owner="+email, "").Items[0]
			s.Must(http.StatusNoContent, "DELETE", "/v1/keys/"+key.ID, "")
		},
		"new-password": func(v visitor, _ string) {
			v.post(http.StatusSeeOther, "/ui/account", "current_password", "password", "password", "another one")
		},
		"disabled": func(_ visitor, email string) {
			s.Must(http.StatusOK, "PATCH", "/v1/users/"+email, `{"disabled": true}`)
		},
		"a-day": func(visitor, string) { s.Advance(25 * time.Hour) },
	} {
		email := name + "@example.com"
		v := enter(s.As(email, "member"))
		if !v.loggedIn() {
			t.Fatal("the link did not log in")
		}
		end(v, email)
		if v.loggedIn() {
			t.Errorf("the session outlived: %s", name)
		}
	}
}

func TestLoginLeadsOnlyToOurPages(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.As("member@example.com", "member")
	for next, want := range map[string]string{
		"/ui/tasks?q=a": "/ui/tasks?q=a", "": "/ui", "//example.com/": "/ui", "https://example.com/ui/runs": "/ui/runs",
		`/ui/../\example.com`: "/ui",
	} {
		form := url.Values{"email": {" Member@Example.com"}, "password": {"password"}, "next": {next}}
		if got := (visitor{t: t, base: s.Base}).do("POST", "/ui/login", form.Encode()).Header.Get("Location"); got != want {
			t.Errorf("next=%s led to %q, want %q", next, got, want)
		}
	}
}

func TestOtherSitesCannotAct(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	v, path := enter(s.Client), "/ui/tasks/"+s.Create(idle("target")).ID+"/delete"
	for _, header := range [][]string{{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "https://example.com"}} {
		v.must(http.StatusForbidden, v.do("POST", path, "", header...))
		v.must(http.StatusForbidden, v.do("POST", "/ui/login", "", header...))
	}
	v.must(http.StatusNotFound, v.do("GET", path, ""))
	s.Must(http.StatusOK, "GET", "/v1/tasks/target", "")
	v.must(http.StatusSeeOther, v.do("POST", path, "", "Sec-Fetch-Site", "same-origin"))
	s.Must(http.StatusNotFound, "GET", "/v1/tasks/target", "")
}

func TestRestartRevivesNoSessionAndNoLink(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	stays, leaves, used := enter(s.Client), enter(s.Client), link(s.Client)
	leaves.post(http.StatusSeeOther, "/ui/logout")
	stays.must(http.StatusSeeOther, visitor{t: t, base: s.Base}.do("GET", used, ""))
	s.Restart()
	stays.base, leaves.base = s.Base, s.Base
	if !stays.loggedIn() || leaves.loggedIn() {
		t.Error("a restart has changed who is logged in")
	}
	stays.must(http.StatusUnauthorized, visitor{t: t, base: s.Base}.do("GET", used, ""))
}
