package compat

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/belfry/belfry/domain/problem"
)

// Anonymous says which requests need no token.
type Anonymous struct {
	From []netip.Prefix
	// Hosts are the domain names under which they may reach the server.
	Hosts []string
}

// check refuses a stranger, and anyone who may be borrowing an allowed address:
// a web page in a browser there, or a task that this server runs for a member.
func (a Anonymous) check(r *http.Request) error {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr) // an invalid address is in no range
	from := peer.Addr().WithZone("").Unmap()
	if !slices.ContainsFunc(a.From, func(p netip.Prefix) bool { return p.Contains(from) }) {
		return problem.New(problem.Unauthenticated, "this needs a token").
			Try("send Authorization: Bearer TOKEN, or start the server with --anonymous-from %s", from)
	}
	switch host := (&url.URL{Host: r.Host}).Hostname(); {
	case crossSite(r):
		return problem.New(problem.Forbidden, "a request from another site's page needs a token")
	case r.Header.Get("Belfry-Run-Id") != "":
		return problem.New(problem.Forbidden, "a request made by a task needs a token")
	case !a.knows(host):
		return problem.New(problem.Forbidden, "a request to the host %.260q needs a token, since a web page could have pointed that name here",
			host).
			Try("if the name is yours, give it to --anonymous-host")
	}
	return nil
}

func crossSite(r *http.Request) bool {
	site, origin := r.Header.Get("Sec-Fetch-Site"), r.Header.Get("Origin")
	return site != "" && site != "none" && site != "same-origin" ||
		origin != "" && origin != "http://"+r.Host && origin != "https://"+r.Host
}

// knows takes any address, and any name without a dot, such as localhost or a
// container's: nobody outside can serve those from their own DNS.
func (a Anonymous) knows(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil || !strings.Contains(host, ".") ||
		slices.ContainsFunc(a.Hosts, func(name string) bool { return strings.EqualFold(name, host) })
}
