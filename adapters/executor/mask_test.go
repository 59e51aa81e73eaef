package executor

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMaskingDoesNotDependOnHowOutputIsSplit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secret := rapid.StringMatching(`[ab]{2,5}`)
		m := newMasker(map[string]string{"x": secret.Draw(t, "x"), "y": secret.Draw(t, "y")})
		parts := rapid.SliceOf(rapid.StringMatching(`[abc]{0,4}`)).Draw(t, "parts")
		var out strings.Builder
		w := &maskWriter{masker: m, to: &out}
		for _, part := range parts {
			_, _ = w.Write([]byte(part))
		}
		if w.flush(); out.String() != m.text(strings.Join(parts, "")) {
			t.Fatalf("got %q, want %q", out.String(), m.text(strings.Join(parts, "")))
		}
	})
}

func TestBodyIsCutByCharacters(t *testing.T) {
	if got := cut(strings.Repeat("é", keptBody+1)); got != strings.Repeat("é", keptBody) {
		t.Errorf("%d bytes are kept", len(got))
	}
	if got := cut("a\xffb"); got != "a\uFFFDb" {
		t.Errorf("got %q", got)
	}
}
