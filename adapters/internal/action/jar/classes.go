package jar

import (
	"bytes"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"

	"github.com/belfry/belfry/adapters/internal/action"
)

const (
	// These files lie in a held JVM's scratch folder: what to load, and what was loaded.
	preloadFile = "preload"
	loadedFile  = "loaded"
	// maxList bounds one list of classes, at some 15,000 names, and maxLists all of them.
	maxList  = 1 << 20
	maxLists = 32 << 20
	// maxGuessed is the most classes that a jar may have for all to be preloaded on a guess.
	maxGuessed = 3000
)

// contents is what holding needs to know of a jar.
type contents struct {
	manifest Manifest
	// classes is what to preload before any run has shown what is used.
	classes []byte
}

func readContents(path string) (contents, error) {
	file, err := os.Open(path)
	if err != nil {
		return contents{}, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return contents{}, err
	}
	archive, err := openArchive(file, info.Size())
	if err != nil {
		return contents{}, err
	}
	manifest, err := readManifest(archive)
	if err != nil {
		return contents{}, err
	}
	classes := appendClass(nil, manifest.MainClass)
	onlyMain, count := len(classes), 0
	for _, entry := range archive.File {
		name, isClass := strings.CutSuffix(entry.Name, ".class")
		if !isClass {
			continue
		}
		count++
		if count > maxGuessed || len(classes) > maxList {
			return contents{manifest, bytes.Clone(classes[:onlyMain])}, nil
		}
		classes = appendClass(classes, name)
	}
	return contents{manifest, classes}, nil
}

func appendClass(list []byte, name string) []byte {
	return append(append(list, strings.ReplaceAll(name, "/", ".")...), '\n')
}

type classKey struct{ taskID, digest string }

// classLists remembers which classes each task's last run loaded. A job writes
// its own list, so a list is bounded and never serves another task.
type classLists struct {
	mu    sync.Mutex
	lists map[classKey][]byte
	size  int
}

func (c *classLists) recall(job *action.Job) []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.lists[classKey{job.TaskID, job.JarDigest}]
}

// learn reads the list that a finished JVM left in scratch.
func (c *classLists) learn(job *action.Job, scratch string) {
	var list []byte
	for line := range strings.Lines(readDump(scratch)) {
		// A line is a name and maybe details, a #comment, or an @directive.
		if name, _, _ := strings.Cut(strings.TrimSpace(line), " "); name != "" && name[0] != '#' && name[0] != '@' {
			list = appendClass(list, name)
		}
	}
	if list == nil {
		return
	}
	key := classKey{job.TaskID, job.JarDigest}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.size += len(list) - len(c.lists[key])
	c.lists[key] = list
	// Any list may go: its task has one slower start, and learns it again.
	for other, forgotten := range c.lists {
		if c.size <= maxLists {
			break
		}
		c.size -= len(forgotten)
		delete(c.lists, other)
	}
}

// readDump allows for a job that has put a link or a pipe in the file's place.
func readDump(scratch string) string {
	root, err := os.OpenRoot(scratch)
	if err != nil {
		return ""
	}
	defer func() { _ = root.Close() }()
	file, err := root.OpenFile(loadedFile, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	dump, _ := io.ReadAll(io.LimitReader(file, maxList))
	return string(dump)
}
