package crontab

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/belfry/belfry/adapters/internal/files/shellscan"
	"github.com/belfry/belfry/adapters/internal/files/taskfile"
)

// preparations are programs that say nothing of what a job is, and nor do their arguments.
var preparations = strings.Fields(". [ [[ cd command export for pgrep pidof sleep source test trap")

// nameOf names a job after the word that says most about what it does.
func nameOf(steps []shellscan.Step) string {
	first := ""
	for _, step := range steps {
		program := step.Program()
		first = cmp.Or(first, program)
		if _, isShell := step.Script(); isShell || shellscan.IsWrapper(program) || slices.Contains(preparations, program) {
			continue
		}
		for _, word := range step.Words {
			if isTelling(word) {
				return taskfile.NameAfter(word)
			}
		}
	}
	return taskfile.NameAfter(first)
}

// isTelling passes over options, numbers, text and interpreters.
func isTelling(word string) bool {
	if word == "" || word == shellscan.Unknown || strings.ContainsAny(word[:1], "-0123456789") || strings.ContainsAny(word, "= ") {
		return false
	}
	return path.Base(word) != "java" && !shellscan.IsInterpreter(path.Base(word))
}

// names holds those that are taken, each with the last number that was tried after it.
type names map[string]int

// claim returns name, or name with the first number that makes it new.
func (n names) claim(name string) string {
	free := name
	for n[free] > 0 {
		n[name]++
		free = fmt.Sprint(name, "-", n[name])
	}
	n[free] = 1
	return free
}
