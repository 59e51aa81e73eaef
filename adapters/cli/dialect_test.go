package cli_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/belfry/belfry/adapters/server/servertest"
)

// TestDialects needs a task that only an earlier release could store, so its server runs in this process.
func TestDialects(t *testing.T) {
	t.Parallel()
	binary := servertest.Binary(t)
	s := servertest.Start(t)
	s.Set(time.Date(2131, 3, 3, 0, 0, 0, 0, time.UTC)) // a Saturday
	s.StoreCron("old", "0 45 7 ? * 2-6")
	testscript.Run(t, testscript.Params{
		Files: []string{"testdata/dialect.txtar"},
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", filepath.Dir(binary)+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("BELFRY_URL", s.Base)
			env.Setenv("BELFRY_TOKEN", s.Token)
			env.Setenv("TZ", "UTC")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}
