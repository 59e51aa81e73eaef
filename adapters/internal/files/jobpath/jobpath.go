// Package jobpath guesses which host paths a job will need, from the paths that
// its action names. A job sees no others unless the server grants them with --job-path.
package jobpath

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/belfry/belfry/domain/task"
)

var (
	// readable is what the sandbox shows without being asked.
	readable = []string{"/usr", "/bin", "/sbin", "/lib", "/lib64"}
	// private is what each run has its own of.
	private = []string{"/dev", "/proc", "/tmp"}
	// entryFolders hold the scripts of an application that lies in their parent.
	entryFolders = []string{"bin", "public", "script", "scripts"}
	// tooWide are folders that are not offered whole for the sake of one entry.
	tooWide = regexp.MustCompile(`^/(bin|etc|home|(home|Users)/[^/]+|lib|opt|root|sbin|srv|usr|usr/(local/)?s?bin|var)?$`)
	// runtime finds the folder of a JDK, a virtual environment or the like, whose programs do not start without the rest of it.
	runtime = regexp.MustCompile(`^(/.+)/bin/(?:java|python[\d.]*|node|ruby|activate)$|` +
		`^(/.*(?:jdk|jre|java|venv|virtualenv|conda|nvm).*)/bin(?:/[^/]+)?$`)
)

// Needs holds paths, and for each whether it is known to be written.
type Needs map[string]bool

// Add notes the paths that an action names.
func (n Needs) Add(a task.Action) {
	for _, use := range Uses(a) {
		name, written := use.grant(), use.Access == Write || use.Access == Create
		if name == "/" || Within(name, private...) || !written && Within(name, readable...) {
			continue
		}
		n[name] = n[name] || written
	}
}

// grant is the path to show a job for this use.
func (u Use) grant() string {
	// A comma would split the flag's value.
	if varies := strings.IndexAny(u.Path, "$*?[{,"); varies >= 0 {
		return path.Dir(u.Path[:varies])
	}
	wider := u.Path
	switch found := runtime.FindStringSubmatch(u.Path); {
	case u.Access == Write:
	case u.Access == Create:
		wider = path.Dir(u.Path)
	case found != nil:
		wider = found[1] + found[2]
	case u.Access == Run:
		wider = path.Dir(u.Path)
		if slices.Contains(entryFolders, path.Base(wider)) && !tooWide.MatchString(path.Dir(wider)) {
			wider = path.Dir(wider)
		}
	}
	// A file that is yet to be made cannot be granted, so a home is offered whole for it.
	if tooWide.MatchString(wider) && (u.Access != Create || !isHome(wider)) {
		return u.Path
	}
	return wider
}

func isHome(name string) bool {
	return name == "/root" || path.Dir(name) == "/home" || path.Dir(name) == "/Users"
}

// Within reports whether name is one of the parents or lies under one.
func Within(name string, parents ...string) bool {
	return slices.ContainsFunc(parents, func(parent string) bool { return strings.HasPrefix(name+"/", parent+"/") })
}

// Grants lists values of --job-path, without those that another covers. Each is
// optional: it is a guess, perhaps made on another host, and must not stop the server.
func (n Needs) Grants() (grants []string) {
	for _, name := range slices.Sorted(maps.Keys(n)) {
		covered := false
		for parent := path.Dir(name); parent != "/"; parent = path.Dir(parent) {
			written, needed := n[parent]
			covered = covered || needed && (written || !n[name])
		}
		switch {
		case covered:
		case n[name]:
			grants = append(grants, name+":rw:optional")
		default:
			grants = append(grants, name+":optional")
		}
	}
	return grants
}
