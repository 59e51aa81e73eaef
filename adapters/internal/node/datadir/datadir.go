// Package datadir is the data folder: its place, its lock, and the small files in it.
package datadir

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/gofrs/flock"
)

// The files in the folder.
const (
	TokenFile = "admin.token"
	KeyFile   = "secret.key"
	// URLFile holds the running server's address, so that the command line finds it.
	URLFile = "server.url"
	// logFile names the log that the folder has been used with.
	logFile = "log.id"
)

const minSecret = 32

// Find returns the folder that was given, or else belfry in the user's data folder.
func Find(given string) (string, error) {
	if given != "" {
		return given, nil
	}
	base, err := os.UserHomeDir()
	switch xdg := os.Getenv("XDG_DATA_HOME"); {
	case filepath.IsAbs(xdg):
		base, err = xdg, nil
	case runtime.GOOS == "windows":
		base, err = os.UserCacheDir() // %LocalAppData%, which does not roam
	case runtime.GOOS == "darwin":
		base, err = os.UserConfigDir()
	default:
		base = filepath.Join(base, ".local", "share")
	}
	if err != nil {
		return "", fmt.Errorf("find the user's data folder: %w; name one with --data-dir", err)
	}
	return filepath.Join(base, "belfry"), nil
}

// Folder is a data folder that this process has locked.
type Folder struct {
	path string
	lock *flock.Flock
}

// Open makes the folder if it is missing, and locks it against a second server.
func Open(path string) (*Folder, error) {
	f := &Folder{path, flock.New(filepath.Join(path, "lock"))}
	if err := cmp.Or(os.MkdirAll(path, 0o700), os.Chmod(path, 0o700)); err != nil {
		return nil, fmt.Errorf("--data-dir: %w", err)
	}
	if locked, err := f.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("--data-dir: %w", err)
	} else if !locked {
		return nil, fmt.Errorf("--data-dir: %s is locked: another Belfry is using it", path)
	}
	// On a full disk, what is emptied at each start has to go before anything is written.
	_ = os.RemoveAll(f.JarCache()) // the jars' runner says why not
	err := cmp.Or(os.RemoveAll(f.Temp()), os.Mkdir(f.Temp(), 0o700))
	if err != nil && f.DropBallast() {
		err = os.Mkdir(f.Temp(), 0o700)
	}
	if err != nil {
		f.Close()
		return nil, fmt.Errorf("--data-dir: %w", err)
	}
	return f, nil
}

// Close unlocks the folder.
func (f *Folder) Close() {
	_ = os.Remove(filepath.Join(f.path, URLFile)) // it may never have been written
	_ = f.lock.Unlock()                           // exiting unlocks it too
}

// Temp is a folder that is emptied at each start.
func (f *Folder) Temp() string { return filepath.Join(f.path, "tmp") }

// Work holds each task's own folder.
func (f *Folder) Work() string { return filepath.Join(f.path, "work") }

// JarCache holds copies of the jars that this node has run.
func (f *Folder) JarCache() string { return filepath.Join(f.path, "jars") }

// Announce records the server's address.
func (f *Folder) Announce(url string) error { return f.Write(URLFile, url) }

// LogID reports whether a server has started from this folder, and with which log.
// A key, a token or a lock does not show that: they are there before the log is.
func (f *Folder) LogID() (id string, used bool, err error) {
	id, err = Read(f.path, logFile)
	if !errors.Is(err, fs.ErrNotExist) {
		return id, true, err
	}
	// Logs of formats 1 and 2 have no id. An executor made its folder once it had one of them open.
	_, err = os.Stat(f.Work())
	return "", err == nil, nil
}

// KeepLogID marks the folder as used with a log.
func (f *Folder) KeepLogID(id string) error { return f.Write(logFile, id) }

// Secret returns a flag's value or else a file's, which it makes if it is missing.
func (f *Folder) Secret(flag, given, file string) (string, error) {
	given = strings.TrimSpace(given)
	if given == "" {
		var err error
		if given, err = Read(f.path, file); errors.Is(err, fs.ErrNotExist) {
			given = rand.Text() + rand.Text()
			err = f.Write(file, given)
		}
		flag = filepath.Join(f.path, file)
		if err != nil {
			return "", err
		}
	}
	if len(given) < minSecret {
		return "", fmt.Errorf("%s must have %d characters or more", flag, minSecret)
	}
	return given, nil
}

// Read returns the one line in a file of a data folder.
func Read(folder, file string) (string, error) {
	text, err := os.ReadFile(filepath.Join(folder, file))
	return strings.TrimSpace(strings.TrimPrefix(string(text), "\uFEFF")), err
}

// Write stores one line in a file, whole or not at all, and on disk.
func (f *Folder) Write(file, line string) error {
	temp, err := os.CreateTemp(f.Temp(), file)
	if err != nil {
		return err
	}
	_, err = temp.WriteString(line + "\n")
	if err = errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return Replace(temp.Name(), filepath.Join(f.path, file))
}

// Replace renames a file, and puts the new name on disk.
func Replace(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	if dir, err := os.Open(filepath.Dir(to)); err == nil {
		_ = dir.Sync() // Windows cannot sync a folder
		_ = dir.Close()
	}
	return nil
}
