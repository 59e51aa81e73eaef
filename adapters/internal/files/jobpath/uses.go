package jobpath

import (
	"maps"
	"path"
	"regexp"
	"slices"

	"github.com/belfry/belfry/adapters/internal/files/shellscan"
	"github.com/belfry/belfry/domain/task"
)

// Access is what a job does with a path.
type Access uint8

// The kinds of access.
const (
	Read Access = iota
	// Run starts a program or a script, which is likely to load what lies beside it.
	Run
	// Write changes a file that exists, or what is in a folder.
	Write
	// Create makes or removes the path, which changes the folder that holds it.
	Create
)

// Use is an absolute path that a job names.
type Use struct {
	Path   string
	Access Access
}

var (
	// absolute finds a path that is a whole word, an option's value or a list's entry, but no part of a URL.
	absolute = regexp.MustCompile(`(?:^|[=:])(/[^/:][^:]*)`)
	// remote is another host's path, as scp and rsync write it, or a URL.
	remote     = regexp.MustCompile(`^[\w.@-]+:|://`)
	tarCreates = regexp.MustCompile(`^-?[a-zA-Z]*c[a-zA-Z]*f$`)
)

type uses []Use

// Uses lists the absolute paths that an action names.
func Uses(a task.Action) []Use {
	var u uses
	switch {
	case a.Jar != nil:
		u.process(a.Jar.Dir, a.Jar.Env)
		u.words(slices.Concat(a.Jar.JVMArgs, a.Jar.Args))
	case a.Command != nil:
		u.process(a.Command.Dir, a.Command.Env)
		for _, step := range Steps(a.Command) {
			u.step(step)
		}
	}
	return u
}

// Steps lists what a command starts.
func Steps(c *task.CommandAction) []shellscan.Step {
	return append(shellscan.Line(c.Shell, c.Env), shellscan.Argv(c.Argv, c.Env)...)
}

func (u *uses) process(dir string, env task.Env) {
	u.add(Write, dir)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		u.words([]string{env[name]})
	}
}

func (u *uses) add(access Access, name string) {
	if path.IsAbs(name) {
		*u = append(*u, Use{path.Clean(name), access})
	}
}

func (u *uses) words(words []string) {
	for _, word := range words {
		if remote.MatchString(word) {
			continue
		}
		for _, found := range absolute.FindAllStringSubmatch(word, -1) {
			u.add(Read, found[1])
		}
	}
}

func (u *uses) step(s shellscan.Step) {
	u.words(s.Reads)
	u.words(pathWords(s))
	u.add(Run, s.Resolve(s.Executable()))
	access, changed := changes(s)
	for _, name := range changed {
		u.add(access, s.Resolve(name))
	}
}

// pathWords leaves out the arguments that are text, a pattern or a script, however much they look like paths.
func pathWords(s shellscan.Step) []string {
	script, isShell := s.Script()
	switch program := s.Program(); {
	case program == "echo" || program == "printf" || program == "ssh":
		return s.Words[:1]
	case isShell:
		return without(s.Words, script)
	case len(s.Operands) > 0 && (program == "sed" || program == "awk" || program == "grep"):
		return without(s.Words, s.Operands[0])
	}
	return s.Words
}

func without(words []string, word string) []string {
	return slices.DeleteFunc(slices.Clone(words), func(w string) bool { return w == word })
}

// changes lists what a redirection or a well-known program writes.
func changes(s shellscan.Step) (Access, []string) {
	if len(s.Operands) == 0 {
		return Create, s.Writes
	}
	switch s.Program() {
	case "flock", "lockf", "setlock", "gzip", "mkdir", "mv", "rm", "rmdir", "tee", "touch", "truncate":
		return Create, s.Operands
	case "chmod", "chown":
		return Write, s.Operands[1:]
	case "cp", "rsync", "scp":
		target := s.Operands[len(s.Operands)-1:]
		if remote.MatchString(target[0]) {
			return Read, nil
		} else if path.Ext(target[0]) == "" {
			return Write, target
		}
		return Create, target
	case "find":
		if slices.Contains(s.Words, "-delete") || slices.ContainsFunc(s.Words, func(w string) bool { return path.Base(w) == "rm" }) {
			return Write, s.Operands[:1]
		}
	case "tar":
		return Create, valueOf(s.Words, tarCreates.MatchString)
	case "curl":
		return Create, valueOf(s.Words, func(w string) bool { return w == "-o" || w == "--output" })
	case "wget":
		return Create, valueOf(s.Words, func(w string) bool { return w == "-O" || w == "-qO" })
	}
	return Read, nil
}

// valueOf returns the word after an option, if there is one.
func valueOf(words []string, isOption func(string) bool) []string {
	at := slices.IndexFunc(words, isOption)
	if at < 0 || at == len(words)-1 {
		return nil
	}
	return words[at+1 : at+2]
}
