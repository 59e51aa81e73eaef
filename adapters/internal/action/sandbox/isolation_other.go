//go:build !linux

package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"

	"github.com/belfry/belfry/domain/account"
)

// supervisorBinary copies this binary, so that after an upgrade on disk the
// supervisors still speak this executor's protocol.
func supervisorBinary(workDir string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	code, err := os.ReadFile(self)
	if err != nil {
		return "", err
	}
	path := filepath.Join(workDir, supervisorName+filepath.Ext(self))
	// macOS kills a program whose file was rewritten in place.
	_ = os.Remove(path)
	return path, os.WriteFile(path, code, 0o700)
}

func (s *Sandbox) chooseIsolation(isolation) error {
	s.lack = errors.New("there is none on " + runtime.GOOS)
	return nil
}

// Without isolation a job keeps the server's user, and there is nothing to build.

func (*Sandbox) uidOf(account.ID) (int, error) { return 0, nil }
func handOver(string, int) error               { return nil }
func systemMounts() []mount                    { return nil }
func isolate(*plan) error                      { return nil }
func rehearse(*plan) error                     { return nil }
