package cli_test

import (
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belfry/belfry/adapters/server/servertest"
)

func TestAnUnknownAuthorityIsTrustedOnlyWithCACert(t *testing.T) {
	t.Parallel()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"items": [{"name": "mail"}]}`)
	}))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "ca.pem")
	servertest.Check(t, os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	list := func(flags ...string) (string, error) {
		args := append([]string{"queue", "list", "--url", server.URL, "--token", "any"}, flags...)
		output, err := exec.CommandContext(t.Context(), servertest.Binary(t), args...).CombinedOutput()
		return string(output), err
	}
	if output, err := list(); err == nil || !strings.Contains(output, "--ca-cert") {
		t.Errorf("without the flag: %v: %s", err, output)
	}
	if output, err := list("--ca-cert", file); err != nil || !strings.Contains(output, "mail") {
		t.Errorf("with the flag: %v: %s", err, output)
	}
}
