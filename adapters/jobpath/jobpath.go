// Package jobpath guesses which host paths a job will need, from the paths that
// its action names. A job sees no others unless the server grants them with --job-path.
package jobpath

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/belfry/belfry/domain/task"
)

// everyJob is what the sandbox shows without being asked.
var everyJob = []string{"/usr", "/bin", "/sbin", "/lib", "/lib64", "/dev", "/proc", "/sys", "/tmp"}

// absolute finds a path that is a whole word, an option's value or a list's entry, but no part of a URL.
var absolute = regexp.MustCompile(`(?:^|[=:])(/[^/:][^:]*)`)

// Needs holds paths, and for each whether it is known to be written.
type Needs map[string]bool

// Add notes the paths that an action names.
func (n Needs) Add(a task.Action) {
	switch {
	case a.Jar != nil:
		n.process(a.Jar.Dir, a.Jar.Env, slices.Concat(a.Jar.JVMArgs, a.Jar.Args))
	case a.Command != nil:
		argv, line := a.Command.Argv, a.Command.Shell
		if len(argv) == 3 && argv[1] == "-c" {
			argv, line = argv[:1], argv[2]
		}
		n.process(a.Command.Dir, a.Command.Env, argv)
		n.shell(line)
	}
}

func (n Needs) process(dir string, env task.Env, words []string) {
	n.note(dir, true)
	for _, word := range slices.AppendSeq(slices.Clone(words), maps.Values(env)) {
		n.word(word)
	}
}

func (n Needs) word(text string) {
	for _, found := range absolute.FindAllStringSubmatch(text, -1) {
		n.note(found[1], false)
	}
}

func (n Needs) shell(line string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return // the shell will say what is wrong
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Redirect:
			if slices.Contains([]syntax.RedirOperator{syntax.RdrOut, syntax.AppOut, syntax.RdrAll, syntax.AppAll}, node.Op) {
				n.note(path.Dir(known(node.Word.Parts)), true)
			}
		case *syntax.Word:
			n.word(known(node.Parts))
		}
		return true
	})
}

// known is a word with a $ for each part that only the shell can work out.
func known(parts []syntax.WordPart) (text string) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text += part.Value
		case *syntax.SglQuoted:
			text += part.Value
		case *syntax.DblQuoted:
			text += known(part.Parts)
		default:
			text += "$"
		}
	}
	return text
}

func (n Needs) note(name string, written bool) {
	if varies := strings.IndexAny(name, "$*?[{"); varies >= 0 {
		name = path.Dir(name[:varies])
	}
	if name = path.Clean(name); path.IsAbs(name) && name != "/" && !slices.ContainsFunc(everyJob, func(parent string) bool { return within(name, parent) }) {
		n[name] = n[name] || written
	}
}

func within(name, parent string) bool { return strings.HasPrefix(name+"/", parent+"/") }

// Grants lists values of --job-path, without those that another covers.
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
			grants = append(grants, name+":rw")
		default:
			grants = append(grants, name)
		}
	}
	return grants
}
