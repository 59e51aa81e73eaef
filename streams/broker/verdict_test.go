package broker

import (
	"slices"
	"testing"
)

func TestVersions(t *testing.T) {
	for version, fit := range map[string]bool{
		"1.14.0": false, "2.9.25": false, "2.11.17": false, "": false, "2.12.0": true, "2.15.0-preview.1": true, "3.0.0": true,
	} {
		if err := checkVersions(map[string]string{"a": "2.15.3", "b": version}); (err == nil) != fit {
			t.Errorf("%q: got %v", version, err)
		}
	}
}

func TestServersThatAreDownMustBeTooFewToAcknowledge(t *testing.T) {
	for _, c := range []struct {
		heard, size, replicas int
		starts                bool
	}{
		{3, 3, 3, true}, {2, 3, 3, true}, {1, 3, 3, false}, {2, 3, 1, false},
		{4, 5, 3, true}, {3, 5, 3, false}, {3, 5, 5, true}, {0, 1, 1, false},
	} {
		all := settings{servers: slices.Repeat([]serverSettings{{syncs: true}}, c.heard), size: c.size}
		if err := all.check(c.replicas, false); (err == nil) != c.starts || all.check(c.replicas, true) != nil {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
