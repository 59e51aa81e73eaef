package sandbox

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// tailSize is how much of a job's last output is searched for why it failed.
const tailSize = 8 << 10

// tail keeps the end of what is written to it.
type tail struct{ text []byte }

func (t *tail) Write(p []byte) (int, error) {
	if len(t.text) > tailSize {
		t.text = append(t.text[:0], t.text[len(t.text)-tailSize:]...)
	}
	t.text = append(t.text, p[max(0, len(p)-tailSize):]...)
	return len(p), nil
}

var (
	// unreachable matches how the C library, shells and the JVM say that a path cannot be had.
	unreachable = regexp.MustCompile(`(?i)no such file|permission denied|directory nonexistent|can't cd to|\S: not found$|` +
		`NoSuchFileException|AccessDeniedException`)
	readOnly = regexp.MustCompile(`(?i)read-only file system`)
	// absolutePath leaves out the path of a URL.
	absolutePath = regexp.MustCompile(`(?:^|[\s'"‘“(=])(/[^\s'"’”:,()]+)`)
)

// blame says how the sandbox may have failed a job, if its output complains of
// a path that it is kept from. It does not look at the host, and names no path:
// a reason must not tell what exists there, nor hold output.
func (p *plan) blame(output string) string {
	if p.Isolation == none {
		return ""
	}
	for line := range strings.Lines(output) {
		line = strings.TrimSpace(line)
		denied, unwritable := unreachable.MatchString(line), readOnly.MatchString(line)
		if !denied && !unwritable {
			continue
		}
		for _, match := range absolutePath.FindAllStringSubmatch(line, -1) {
			m, shown := p.mountOf(filepath.Clean(match[1]))
			switch {
			case !shown:
				return "its output complains of a path that the sandbox does not show; grant it with --job-path"
			case !m.Writable && slices.Contains(p.Grants, m) && (unwritable || p.deniesWritesAs(line)):
				return "its output complains of a path that is granted read-only; add :rw to its --job-path"
			}
		}
	}
	return ""
}

// deniesWritesAs reports whether a line has Landlock's word for a path that is read-only.
func (p *plan) deniesWritesAs(line string) bool {
	return p.Isolation == landlockOnly && strings.Contains(strings.ToLower(line), "permission denied")
}

// mountOf returns the innermost of the mounts through which the job sees a path.
func (p *plan) mountOf(path string) (found mount, ok bool) {
	made := []mount{{Path: p.Temp}, {Path: "/proc"}, {Path: "/dev"}}
	if p.Isolation == namespaces {
		made = append(made, mount{Path: "/tmp"})
	}
	for _, m := range slices.Concat(made, systemMounts(), p.Grants, p.Own) {
		if (within(path, m.Path) || m.Alias != "" && within(path, m.Alias)) && len(m.Path) >= len(found.Path) {
			found, ok = m, true
		}
	}
	return found, ok
}
