package cli_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/text/encoding/unicode"

	"github.com/belfry/belfry/adapters/server/jartest"
	"github.com/belfry/belfry/adapters/server/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

const greeter = `public class Greeter {
	public static void main(String[] args) {
		System.out.println("hello " + String.join("|", args) + " " + System.getProperty("mood"));
	}
}`

// TestScripts runs the real binary as a person would. A script starts the real server with "serve".
func TestScripts(t *testing.T) {
	files, err := filepath.Glob("testdata/script/*.txtar")
	if err != nil || len(files) == 0 {
		t.Fatalf("no scripts: %v", err)
	}
	servertest.Require(t, "sh", "the scripts' jobs need a POSIX shell")
	binary := servertest.Binary(t)
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txtar"), func(t *testing.T) {
			t.Parallel()
			if strings.Contains(file, "jar") {
				jartest.RequireJDK(t)
			}
			s := &script{t: t}
			testscript.Run(t, testscript.Params{
				Files: []string{file},
				Setup: func(env *testscript.Env) error {
					env.Setenv("PATH", filepath.Dir(binary)+string(os.PathListSeparator)+env.Getenv("PATH"))
					env.Setenv("BELFRY_DATA_DIR", filepath.Join(env.WorkDir, "no-server"))
					env.Setenv("TZ", "Asia/Tokyo")
					return os.CopyFS(env.WorkDir, os.DirFS("testdata/files"))
				},
				Cmds: map[string]func(*testscript.TestScript, bool, []string){
					"serve": s.serve, "restart": s.restart, "greeter": s.greeter,
					"exits": exits, "await": await, "capture": capture, "windows": windows,
				},
			})
		})
	}
}

type script struct {
	t      *testing.T
	server *servertest.Process
}

func (s *script) serve(ts *testscript.TestScript, _ bool, flags []string) {
	s.server = servertest.Serve(s.t, flags...)
	ts.Setenv("BELFRY_DATA_DIR", s.server.Dir)
	ts.Setenv("SERVER", s.server.Base)
}

func (s *script) restart(*testscript.TestScript, bool, []string) {
	s.server.Kill()
	s.server.Start()
}

// greeter FILE builds a jar.
func (s *script) greeter(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), jartest.Build(s.t, "Greeter", greeter), 0o600))
}

// exits CODE PROGRAM ARGS runs a program that has to exit with that code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want the exit code %s", err, args[0])
	}
}

// await PATTERN PROGRAM ARGS runs a program until its output matches.
func await(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[0])
	if !servertest.Soon(func() bool { return ts.Exec(args[1], args[2:]...) == nil && pattern.MatchString(ts.ReadFile("stdout")) }) {
		ts.Fatalf("the output never matched %s", pattern)
	}
}

// capture NAME PATTERN sets a variable to the pattern's group in the last output.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	found := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if found == nil {
		ts.Fatalf("the output does not match %s", args[1])
	}
	ts.Setenv(args[0], found[1])
}

// windows FILE saves a file again as Notepad does, in FILE.notepad, and as PowerShell's > does, in FILE.powershell.
func windows(ts *testscript.TestScript, _ bool, args []string) {
	text := strings.ReplaceAll(strings.TrimSuffix(ts.ReadFile(args[0]), "\n"), "\n", "\r\n")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text + "\r\n")
	ts.Check(errors.Join(err,
		os.WriteFile(ts.MkAbs(args[0]+".notepad"), []byte("\uFEFF"+text), 0o600),
		os.WriteFile(ts.MkAbs(args[0]+".powershell"), []byte(wide), 0o600)))
}
