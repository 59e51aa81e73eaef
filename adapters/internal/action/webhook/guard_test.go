package webhook

import (
	"net/netip"
	"strings"
	"testing"
)

// These are verdicts only. Nothing is dialled.
func TestGuard(t *testing.T) {
	t.Parallel()
	const nobody, privateOnly, everyone = 0, 1, 2
	for _, c := range []struct {
		allow, addresses string
		who              int
	}{
		{"", "93.184.216.34 2606:4700::1 ::ffff:93.184.216.34", everyone},
		{"", "127.0.0.1 10.1.2.3 172.16.0.1 192.168.1.1 100.64.0.1 0.0.0.0 224.0.0.1 255.255.255.255", privateOnly},
		{"", ":: ::1 ::1%lo fd12::1 ff02::1 ::ffff:127.0.0.1", privateOnly},
		{"", "::10.0.0.1 64:ff9b::10.0.0.1 2002:7f00:1:: 2001::1 2002:7f00:1::%eth0", privateOnly},
		{"", "169.254.169.254 169.254.0.1 fe80::1 fe80::1%eth0 fd00:ec2::254 100.100.100.200 168.63.129.16", nobody},
		{"", "::ffff:169.254.169.254 64:ff9b::169.254.169.254 2002:a9fe:a9fe::1 ::169.254.169.254", nobody},
		{"10.1.0.0/16", "10.1.2.3 ::ffff:10.1.2.3", everyone},
		{"10.1.0.0/16", "10.2.0.1", privateOnly},
		{"169.254.1.0/24", "169.254.1.1", everyone},
		{"169.254.1.0/24", "169.254.169.254", nobody},
		{"0.0.0.0/0", "127.0.0.1", everyone},
		{"0.0.0.0/0", "169.254.169.254 100.100.100.200", nobody},
	} {
		var allow []netip.Prefix
		if c.allow != "" {
			allow = append(allow, netip.MustParsePrefix(c.allow))
		}
		for address := range strings.FieldsSeq(c.addresses) {
			for private, want := range map[bool]bool{false: c.who == everyone, true: c.who != nobody} {
				err := NewGuard(allow).Check(netip.MustParseAddr(address), private)
				if (err == nil) != want || err != nil && !strings.Contains(err.Error(), "--allow-target") {
					t.Errorf("%s, private %v, allowing %q: got %v", address, private, c.allow, err)
				}
			}
		}
	}
	if NewGuard(nil).Check(netip.Addr{}, true) == nil {
		t.Error("the zero address passed")
	}
}
