package textfile_test

import (
	"testing"

	"github.com/belfry/belfry/adapters/internal/files/textfile"
)

func TestDecode(t *testing.T) {
	for _, c := range []struct {
		name, data, want string
		damaged          bool
	}{
		{"empty", "", "", false},
		{"UTF-8", "café", "café", false},
		{"UTF-8 with a mark", "\xef\xbb\xbfcafé", "café", false},
		{"UTF-16, little end first", "\xff\xfea\x00\xe9\x00", "aé", false},
		{"UTF-16, big end first", "\xfe\xff\x00a\x00\xe9", "aé", false},
		{"UTF-16, cut short", "\xff\xfea\x00b", "a\uFFFD", true},
		{"Latin-1", "caf\xe9 noir", "caf\uFFFD noir", true},
		{"Latin-1 after a mark", "\xef\xbb\xbfcaf\xe9", "caf\uFFFD", true},
	} {
		if got := textfile.Decode([]byte(c.data)); got != c.want || textfile.Damaged(got) != c.damaged {
			t.Errorf("%s: got %q, want %q with damage %v", c.name, got, c.want, c.damaged)
		}
	}
}
