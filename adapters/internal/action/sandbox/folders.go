package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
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

// homes knows which tasks' folders are in use.
type homes struct {
	mu    sync.Mutex
	inUse map[string]*homeUse
}

type homeUse struct {
	users int
	// unwanted has the last user remove the folder.
	unwanted bool
}

// useHome keeps a task's folder from being removed, until leave is called.
func (s *Sandbox) useHome(folder string) (leave func()) {
	h := &s.homes
	h.mu.Lock()
	defer h.mu.Unlock()
	use := cmp.Or(h.inUse[folder], new(homeUse))
	use.users++
	h.inUse[folder] = use
	return sync.OnceFunc(func() {
		h.mu.Lock()
		use.users--
		last := use.users == 0
		if last {
			delete(h.inUse, folder)
		}
		h.mu.Unlock()
		if last && use.unwanted {
			_ = s.RemoveFolder(folder) // the next sweep tries again, and says why not
		}
	})
}

// Folders names the tasks' folders.
func (s *Sandbox) Folders() (names []string, err error) {
	entries, err := os.ReadDir(s.tasksDir())
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

// RemoveFolder removes the folder of a task that is gone, as soon as no job uses it.
func (s *Sandbox) RemoveFolder(folder string) error {
	s.homes.mu.Lock()
	use := s.homes.inUse[folder]
	if use != nil {
		use.unwanted = true
	}
	s.homes.mu.Unlock()
	if use != nil {
		return nil
	}
	home := filepath.Join(s.tasksDir(), folder)
	s.guard.forget(home)
	return removeTree(home)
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
