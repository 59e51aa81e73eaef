package sandbox

import (
	"strings"
	"testing"

	"github.com/belfry/belfry/adapters/internal/action"
)

func TestTheSandboxIsBlamedOnlyOnEvidence(t *testing.T) {
	const hidden, readOnly = "does not show", "granted read-only"
	inEachMode(t, func(f *fixture) {
		for script, want := range map[string]string{
			"exit 3":                        "",
			"cat missing":                   "",
			"cat $HOME/missing":             "",
			"cat $TMPDIR/missing":           "",
			"cat $B/rw/missing":             "",
			"cat $B/ro/missing":             "",
			"/usr/bin/no-such-program":      "",
			"no-such-program":               "",
			"echo wrote /srv/report; false": "",
			"echo 'GET http://host/a/b: not found'; false":                          "",
			"echo 'GET /a/b gave 404 Not Found'; false":                             "",
			"cat /var/belfry-test/input":                                            hidden,
			"seq 100000; cat /var/belfry-test/input":                                hidden,
			"/var/belfry-test/script":                                               hidden,
			"echo >/var/belfry-test/output":                                         hidden,
			"echo 'java.nio.file.NoSuchFileException: /srv/in.csv'; false":          hidden,
			`echo "[Errno 2] No such file or directory: '/srv/in.csv'" >&2; exit 1`: hidden,
			"touch $B/ro/new && false":                                              readOnly,
		} {
			if f.mode == "off" {
				want = ""
			}
			result, output := f.run(f.Context(), action.Job{}, script)
			blamed := strings.Contains(result.Reason, "--job-path")
			namesPath := strings.Contains(result.Reason, "/")
			if result.Outcome != action.Failed || blamed != (want != "") || !strings.Contains(result.Reason, want) || namesPath {
				f.Errorf("%s: got %q for %q, want %q", script, result.Reason, output[max(0, len(output)-200):], want)
			}
		}
	})
}
