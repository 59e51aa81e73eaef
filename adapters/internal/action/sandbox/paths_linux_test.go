package sandbox

import (
	"os"
	"strings"
	"testing"
)

func TestAnOptionalPathThatCannotBeGrantedIsSkipped(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"namespaces", "landlock"} {
		t.Run(mode, func(t *testing.T) {
			f := setUp(t, mode, func(base string, cfg *Config) {
				cfg.Paths = []string{
					base + "/none:optional", base + "/rw:optional:rw", base + "/var/data:rw:optional", base + "/ro:optional",
				}
			})
			skipped := f.box.Skipped()
			if len(skipped) != 2 || !strings.Contains(skipped[0].Error(), "/none") || !strings.Contains(skipped[1].Error(), "data folder") {
				t.Errorf("skipped %v", skipped)
			}
			f.succeeds("cat $B/ro/input > $B/rw/copy")
			f.fails("echo > $B/ro/input")
			f.fails("cat $B/var/data/admin.token")
		})
	}
}

func TestLandlockSkipsAnOptionalPathThatHoldsTheDataFolder(t *testing.T) {
	t.Parallel()
	f := setUp(t, "landlock", func(base string, cfg *Config) { cfg.Paths = []string{base + "/var:optional"} })
	if skipped := f.box.Skipped(); len(skipped) != 1 {
		t.Errorf("skipped %v", skipped)
	}
	f.fails("cat $B/var/tls.key")
}

func TestARemovedPathFailsNoOtherJob(t *testing.T) {
	whenIsolated(t, func(f *fixture) {
		f.must(os.RemoveAll(f.base + "/ro"))
		f.succeeds("cat $B/rw/old")
	})
}

func TestAJobKnowsItsUserAndShell(t *testing.T) {
	inEachMode(t, func(f *fixture) {
		f.succeeds(`test "$USER" = "$(id -un 2>/dev/null | grep -v '^[0-9]' || echo belfry)" -a "$LOGNAME" = "$USER" -a "$SHELL" = /bin/sh`)
	})
}
