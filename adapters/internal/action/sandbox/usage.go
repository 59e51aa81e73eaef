package sandbox

import (
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"time"

	"github.com/belfry/belfry/adapters/internal/node/datadir"
)

// walkBatch is how many entries of a folder are held in memory at once.
const walkBatch = 1024

// fileID tells files apart on a host. It is zero where the system does not say.
type fileID struct{ device, inode uint64 }

// file is what one file takes of the disk.
type file struct {
	id      fileID
	bytes   int64
	changed time.Time
}

// usage is what a task's files take of the disk.
type usage struct {
	total datadir.Amount
	// recent counts only the files that have changed lately.
	recent datadir.Amount
}

func (u *usage) add(f file, since time.Time) {
	u.total[datadir.Bytes] += f.bytes
	u.total[datadir.Inodes]++
	if !f.changed.Before(since) {
		u.recent[datadir.Bytes] += f.bytes
		u.recent[datadir.Inodes]++
	}
}

// measure adds up a task's folder, its runs' temporary folders, and the files
// that they hold open elsewhere on that disk. It stops early once enough says so.
func measure(home string, runs []*watchedRun, since time.Time, enough func(usage) bool) (u usage) {
	dirs, open := []string{home}, map[fileID]file{}
	for _, run := range runs {
		dirs = append(dirs, run.dir)
		for _, f := range openFiles(run.supervisor, home, run.began) {
			open[f.id] = f
		}
	}
	for _, dir := range dirs {
		root, err := os.OpenRoot(dir)
		if err != nil {
			continue // its run has ended
		}
		for _, info := range walk(root) {
			f := fileOf(info)
			delete(open, f.id)
			u.add(f, since)
			if u.total[datadir.Inodes]%walkBatch == 0 && enough(u) {
				break
			}
		}
		_ = root.Close()
	}
	for _, f := range open {
		u.add(f, since)
	}
	return u
}

// walk yields all that lies under root, folders before their content. A job may
// be changing it, so what cannot be read is passed over.
func walk(root *os.Root) iter.Seq2[string, fs.FileInfo] {
	return func(yield func(string, fs.FileInfo) bool) {
		for pending := []string{"."}; len(pending) > 0; {
			name := pending[len(pending)-1]
			pending = pending[:len(pending)-1]
			dir, err := root.OpenFile(name, openFolder, 0)
			if err != nil {
				continue
			}
			for err == nil {
				var batch []fs.FileInfo
				batch, err = dir.Readdir(walkBatch)
				for _, info := range batch {
					path := filepath.Join(name, info.Name())
					if !yield(path, info) {
						_ = dir.Close()
						return
					}
					if info.IsDir() {
						pending = append(pending, path)
					}
				}
			}
			_ = dir.Close()
		}
	}
}

// releaseUnwritten gives back the space that files changed since a time have
// claimed and not written to. They read as before.
func releaseUnwritten(home string, since time.Time) {
	root, err := os.OpenRoot(home)
	if err != nil {
		return
	}
	defer func() { _ = root.Close() }()
	for path, info := range walk(root) {
		if f := fileOf(info); info.Mode().IsRegular() && f.bytes > 0 && !f.changed.Before(since) {
			punchHoles(root, path)
		}
	}
}

// removeLargest removes the largest file made since a time, if that frees at least so many bytes. It reports whether it did.
func removeLargest(home string, since time.Time, least int64) bool {
	root, err := os.OpenRoot(home)
	if err != nil {
		return false
	}
	defer func() { _ = root.Close() }()
	largest := ""
	for path, info := range walk(root) {
		if size := fileOf(info).bytes; size >= least && info.Mode().IsRegular() && madeSince(filepath.Join(home, path), since) {
			largest, least = path, size
		}
	}
	return largest != "" && root.Remove(largest) == nil
}
