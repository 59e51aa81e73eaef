//go:build unix

package jar

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/belfry/belfry/adapters/server/jartest"
)

func TestCache(t *testing.T) {
	t.Parallel()
	first, second, damaged := digestOf([]byte("first")), digestOf([]byte("second")), digestOf([]byte("whole"))
	blobs := map[string]string{first: "first", second: "second", damaged: "who"}
	var fetches atomic.Int32
	c := &cache{dir: t.TempDir(), limit: 8, jars: map[string]*cachedJar{}}
	c.fetch = func(_ context.Context, digest string, w io.Writer) error {
		fetches.Add(1)
		_, err := io.WriteString(w, blobs[digest])
		return err
	}
	use := func(digest string) error {
		jar, err := c.acquire(t.Context(), digest)
		if err == nil {
			c.release(jar)
		}
		return err
	}
	var users sync.WaitGroup
	for range 20 {
		users.Go(func() {
			if err := use(first); err != nil {
				t.Error(err)
			}
		})
	}
	users.Wait()
	if fetches.Load() != 1 {
		t.Errorf("fetched %d times", fetches.Load())
	}
	if use(damaged) == nil || use("sha256:../../x") == nil {
		t.Error("a damaged jar or a bad digest was accepted")
	}
	inUse, err := c.acquire(t.Context(), first)
	if err := errors.Join(err, use(second)); err != nil {
		t.Fatal(err)
	}
	if files, _ := filepath.Glob(c.dir + "/*"); len(files) != 1 || files[0] != inUse.path {
		t.Errorf("over its limit, the cache holds %v, want only the jar in use", files)
	}
	c.space = func() error { return errors.New("the disk is nearly full") }
	c.release(inUse)
	if files, _ := filepath.Glob(c.dir + "/*"); len(files) != 0 {
		t.Errorf("on a full disk, the cache holds %v", files)
	}
}

func TestAJobsClassListIsNotTrusted(t *testing.T) {
	t.Parallel()
	outside := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(outside, []byte(strings.Repeat("x\n", maxList)), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		plant func(path string) error
		size  int
	}{
		"link": {func(path string) error { return os.Symlink(outside, path) }, 0},
		"pipe": {func(path string) error { return syscall.Mkfifo(path, 0o600) }, 0},
		"huge": {func(path string) error { return os.Link(outside, path) }, maxList},
	} {
		scratch := t.TempDir()
		if err := c.plant(filepath.Join(scratch, loadedFile)); err != nil {
			t.Fatal(err)
		}
		if got := len(readDump(scratch)); got != c.size {
			t.Errorf("%s: read %d bytes", name, got)
		}
	}
}

func TestFindJava(t *testing.T) {
	java, shims, empty := jartest.RequireJDK(t), t.TempDir(), t.TempDir()
	if err := os.WriteFile(shims+"/java", []byte("#!/bin/sh\nexec '"+java+"' \"$@\"\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ flag, home, path, failure string }{
		{java, empty, empty, ""},
		{homeOf(java), empty, empty, ""},
		{"", homeOf(java), empty, ""},
		{"", "", shims, ""},
		{empty, homeOf(java), shims, "--java " + empty},
		{"", empty, shims, "JAVA_HOME " + empty},
		{"", "", empty, ErrNoJava.Error()},
	} {
		t.Setenv("JAVA_HOME", c.home)
		t.Setenv("PATH", c.path)
		got, err := FindJava(c.flag)
		if c.failure == "" && got != java || c.failure != "" && (err == nil || !strings.HasPrefix(err.Error(), c.failure)) ||
			errors.Is(err, ErrNoJava) != (c.failure == ErrNoJava.Error()) {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}
