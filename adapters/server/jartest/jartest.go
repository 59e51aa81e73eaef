// Package jartest builds real jars for tests.
package jartest

import (
	"archive/zip"
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// RequireJDK returns the real path of java. Without a JDK it skips the test, or
// fails it if CI is set, so that a broken build machine cannot pass by skipping.
func RequireJDK(t testing.TB) string {
	t.Helper()
	javac := "javac"
	if home := os.Getenv("JAVA_HOME"); home != "" {
		javac = filepath.Join(home, "bin", javac)
	}
	javac, err := exec.LookPath(javac)
	if err == nil {
		javac, err = filepath.EvalSymlinks(javac)
	}
	if err != nil {
		stop := t.Skipf
		if os.Getenv("CI") != "" {
			stop = t.Fatalf
		}
		stop("this test needs a JDK, such as Debian's default-jdk-headless: %v", err)
	}
	return filepath.Join(filepath.Dir(javac), "java"+filepath.Ext(javac))
}

type program struct{ mainClass, source string }

// built saves a test binary from compiling the same program twice.
var built = struct {
	sync.Mutex
	jars map[program][]byte
}{jars: map[program][]byte{}}

// Build compiles the source of mainClass and returns a runnable jar.
func Build(t testing.TB, mainClass, source string) []byte {
	t.Helper()
	javac := filepath.Join(filepath.Dir(RequireJDK(t)), "javac")
	built.Lock()
	defer built.Unlock()
	key := program{mainClass, source}
	if built.jars[key] == nil {
		jar, err := key.build(javac, t.TempDir())
		if err != nil {
			t.Fatalf("build %s: %v", mainClass, err)
		}
		built.jars[key] = jar
	}
	return bytes.Clone(built.jars[key])
}

func (p program) build(javac, dir string) ([]byte, error) {
	file := filepath.Join(dir, p.mainClass[strings.LastIndex(p.mainClass, ".")+1:]+".java")
	classes := filepath.Join(dir, "classes")
	if err := errors.Join(os.WriteFile(file, []byte(p.source), 0o600), os.Mkdir(classes, 0o700)); err != nil {
		return nil, err
	}
	// The -J options only make the compiler itself start sooner.
	compile := exec.Command(javac, "-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", "-encoding", "UTF-8", "-d", classes, file)
	if output, err := compile.CombinedOutput(); err != nil {
		return nil, errors.Join(err, errors.New(string(output)))
	}
	var jar bytes.Buffer
	w := zip.NewWriter(&jar)
	manifest, err := w.Create("META-INF/MANIFEST.MF")
	if err != nil {
		return nil, err
	}
	_, err = manifest.Write([]byte("Manifest-Version: 1.0\nMain-Class: " + p.mainClass + "\n"))
	if err := errors.Join(err, w.AddFS(os.DirFS(classes)), w.Close()); err != nil {
		return nil, err
	}
	return jar.Bytes(), nil
}
