package webhook

import (
	"fmt"
	"net/netip"
	"slices"

	"code.dny.dev/ssrf"
)

// metadata lists the ranges in which clouds hand out a machine's credentials.
var metadata = []netip.Prefix{
	netip.MustParsePrefix("169.254.0.0/16"),     // link-local: most clouds
	netip.MustParsePrefix("fe80::/10"),          // link-local
	netip.MustParsePrefix("fd00:ec2::/32"),      // AWS
	netip.MustParsePrefix("fd20:ce::254/128"),   // Google
	netip.MustParsePrefix("168.63.129.16/32"),   // Azure
	netip.MustParsePrefix("100.100.100.200/32"), // Alibaba
	netip.MustParsePrefix("192.0.0.192/32"),     // Oracle
}

// carriers are IPv6 ranges that lead to the IPv4 address held at an offset.
var carriers = []struct {
	prefix netip.Prefix
	offset int
}{
	{ssrf.IPv6NAT64Prefix, 12},
	{netip.MustParsePrefix("64:ff9b:1::/48"), 12},
	{netip.MustParsePrefix("::/96"), 12},
	{netip.MustParsePrefix("2002::/16"), 2},
}

// Guard decides which addresses a request may reach.
type Guard struct {
	allow   []netip.Prefix
	special *ssrf.Guardian
}

// NewGuard returns a Guard that opens the ranges of --allow-target to everyone.
func NewGuard(allow []netip.Prefix) *Guard {
	return &Guard{allow: slices.Clone(allow), special: ssrf.New()}
}

// refusedError is the guard's verdict against an address.
type refusedError struct {
	addr netip.Addr
	kind string
}

func (e *refusedError) Error() string {
	return fmt.Sprintf("%s is a %s address, refused unless --allow-target names it", e.addr, e.kind)
}

// Check returns nil if a job may connect to addr. A private job may reach
// private, loopback and other special ranges. A link-local or metadata address
// needs an allowed range inside its own: 0.0.0.0/0 does not open it.
func (g *Guard) Check(addr netip.Addr, private bool) error {
	// A prefix contains no address that has a zone.
	addr = addr.WithZone("").Unmap()
	if !addr.IsValid() {
		return &refusedError{addr, "malformed"}
	}
	target := destination(addr)
	for _, closed := range metadata {
		if !closed.Contains(target) {
			continue
		}
		if g.allows(target, closed.Bits()) {
			return nil
		}
		return &refusedError{addr, "link-local or cloud metadata"}
	}
	if private || g.allows(addr, 0) || g.special.SafeAddr(addr) == nil {
		return nil
	}
	return &refusedError{addr, "private or reserved"}
}

func (g *Guard) allows(addr netip.Addr, minBits int) bool {
	return slices.ContainsFunc(g.allow, func(p netip.Prefix) bool { return p.Bits() >= minBits && p.Contains(addr) })
}

// destination is the IPv4 address that addr carries, or else addr.
func destination(addr netip.Addr) netip.Addr {
	for _, c := range carriers {
		if c.prefix.Contains(addr) {
			bytes := addr.As16()
			return netip.AddrFrom4([4]byte(bytes[c.offset:]))
		}
	}
	return addr
}
