package crontab

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/belfry/belfry/adapters/internal/files/jobpath"
	"github.com/belfry/belfry/adapters/internal/files/shellscan"
	"github.com/belfry/belfry/domain/task"
)

var (
	// givesUp and sharesLock match the options of flock, lockf and setlock.
	givesUp     = regexp.MustCompile(`^(-[a-z]*n[a-z]*|--nb|--nonblock(ing)?)$`)
	waitsAWhile = regexp.MustCompile(`^(-[a-z]*[wt][\d.]*|--(wait|timeout)(=.*)?)$`)
	sharesLock  = regexp.MustCompile(`^(-[a-z]*s[a-z]*|--shared)$`)
	descriptor  = regexp.MustCompile(`^\d+$`)
)

func isLocker(program string) bool {
	return program == "flock" || program == "lockf" || program == "setlock"
}

// keepApart turns a line's guard against a second copy of itself into the overlap
// policy. A run sees neither the /tmp nor the processes of another.
func (r *reader) keepApart(line *Line, spec *task.Spec, steps []shellscan.Step) {
	for i, step := range steps {
		switch program := step.Program(); {
		case isLocker(program) && len(step.Operands) > 0:
			r.lock(line, spec, step)
		case program == "run-one":
			spec.Overlap = task.OverlapSkip
			line.note("run-one cannot see another run, so overlap: skip does its work")
		case (program == "pgrep" || program == "pidof" || program == "ps") && guards(line.Text, steps[i+1:]):
			spec.Overlap = task.OverlapSkip
			line.note("overlap: skip keeps it from starting while an earlier run is going")
		}
	}
}

var conditional = regexp.MustCompile(`\|\||&&|\bif\s`)

// guards reports whether a look at the processes decides about the steps that follow.
func guards(text string, following []shellscan.Step) bool {
	return conditional.MatchString(text) && slices.ContainsFunc(following, func(s shellscan.Step) bool { return s.Program() != "" })
}

func (r *reader) lock(line *Line, spec *task.Spec, step shellscan.Step) {
	program, file := step.Program(), step.Resolve(step.Operands[0])
	has := func(option *regexp.Regexp) bool { return slices.ContainsFunc(step.Words[1:], option.MatchString) }
	switch {
	case program == "flock" && has(sharesLock):
	case has(givesUp):
		spec.Overlap = task.OverlapSkip
		line.note("%s becomes overlap: skip", program)
	case has(waitsAWhile):
		spec.Overlap = task.OverlapSkip
		line.note("%s becomes overlap: skip, which does not wait for an earlier run; overlap: queue waits with no limit", program)
	default:
		spec.Overlap = task.OverlapQueue
		line.note("%s becomes overlap: queue", program)
	}
	onHost := path.IsAbs(file) && !jobpath.Within(file, privateFolders...)
	if onHost || descriptor.MatchString(file) {
		return
	}
	if first := r.locks[file]; first != 0 && first != line.Number {
		line.note("it shares the lock %s with line %d, but each task has its own; "+
			"to keep the two apart, move the lock to a granted folder", file, first)
	} else {
		r.locks[file] = line.Number
	}
}

// locksIn lists the lock files that lie directly in a private folder, where they can be made and do no harm.
func locksIn(steps []shellscan.Step) (files []string) {
	for _, step := range steps {
		if isLocker(step.Program()) && len(step.Operands) > 0 && !strings.HasSuffix(step.Operands[0], "/") &&
			slices.Contains(privateFolders, path.Dir(step.Operands[0])) {
			files = append(files, step.Operands[0])
		}
	}
	return files
}
