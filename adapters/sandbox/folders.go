package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

func (s *Sandbox) tasksDir() string { return filepath.Join(s.workDir, "tasks") }
func (s *Sandbox) runsDir() string  { return filepath.Join(s.workDir, "runs") }

func (s *Sandbox) makeWorkDir(path string) error {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return err
	}
	dir, err := resolve(path)
	if err != nil {
		return err
	}
	s.workDir = dir.Path
	// These are left by a crash. One that resists is no reason not to start.
	_ = removeTree(s.runsDir())
	return errors.Join(os.MkdirAll(s.tasksDir(), 0o700), os.MkdirAll(s.runsDir(), 0o700))
}

// makeHome returns a task's lasting folder, which follows the task to a new owner.
func (s *Sandbox) makeHome(folder string, uid int) (string, error) {
	if !filepath.IsLocal(folder) || filepath.Base(folder) != folder || folder == "." {
		return "", fmt.Errorf("%q cannot name a task's folder", folder)
	}
	home := filepath.Join(s.tasksDir(), folder)
	if err := os.MkdirAll(home, 0o700); err != nil {
		return "", err
	}
	return home, handOver(home, uid)
}

// Sweep removes the tasks' folders for whose names keep is false.
func (s *Sandbox) Sweep(keep func(folder string) bool) error {
	entries, err := os.ReadDir(s.tasksDir())
	for _, entry := range entries {
		if !keep(entry.Name()) {
			err = errors.Join(err, removeTree(filepath.Join(s.tasksDir(), entry.Name())))
		}
	}
	return err
}

// removeTree also removes folders that a job made read-only, as Go's module cache does.
func removeTree(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	_ = os.Chmod(path, 0o700)
	root, err := os.OpenRoot(path)
	if err != nil {
		return err
	}
	// What cannot be unlocked makes the last step fail, which says why.
	_ = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = root.Chmod(name, 0o700)
		}
		return nil
	})
	_ = root.Close()
	return os.RemoveAll(path)
}
