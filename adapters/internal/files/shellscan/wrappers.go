package shellscan

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// wrapper describes the arguments of a program that starts another.
type wrapper struct {
	// valued lists the options that take the next word as their value.
	valued string
	// operands is how many words lie between the options and the command.
	operands int
}

var wrappers = map[string]wrapper{
	"chronic": {}, "cronic": {}, "exec": {}, "nohup": {}, "run-one": {}, "setsid": {}, "time": {},
	"doas":    {valued: "-u"},
	"env":     {valued: "-u -C"},
	"flock":   {valued: "-w -E --wait --timeout --conflict-exit-code", operands: 1},
	"ionice":  {valued: "-c -n"},
	"lockf":   {valued: "-t", operands: 1},
	"nice":    {valued: "-n"},
	"setlock": {operands: 1},
	"stdbuf":  {valued: "-i -o -e"},
	"sudo":    {valued: "-u -g"},
	"timeout": {valued: "-s -k --signal --kill-after", operands: 1},
	"xargs":   {valued: "-I -n -P -d -L"},
}

var (
	shells       = []string{"sh", "bash", "dash", "ash", "ksh", "zsh", "su"}
	scriptOption = regexp.MustCompile(`^(-[a-z]*c|--command)$`)
	interpreter  = regexp.MustCompile(`^((ba|da|z)?sh|node|perl|php[\d.]*|python[\d.]*|ruby|Rscript)$`)
	// takesCode is an interpreter's option that is followed by code, a module or a setting, and not by a file.
	takesCode = regexp.MustCompile(`^-[a-z]*[cdemr]$`)
)

// IsWrapper reports whether a program's job is to start the command in its arguments.
func IsWrapper(program string) bool {
	_, ok := wrappers[program]
	return ok
}

// unwrap splits off the command that a wrapper starts, if the first word is one.
func unwrap(words []string) (step Step, inner []string) {
	program := path.Base(words[0])
	w, wraps := wrappers[program]
	for i := 1; i < len(words); i++ {
		word := words[i]
		switch {
		case program == "flock" && len(step.Operands) == 1 && scriptOption.MatchString(word):
			step.Words = words[:i]
			return step, slices.Concat([]string{"sh", "-c"}, words[i+1:])
		case strings.HasPrefix(word, "-"):
			if takesValue(word, w.valued) {
				i++
			}
		case wraps && len(step.Operands) == w.operands && !strings.Contains(word, "="):
			step.Words = words[:i]
			return step, words[i:]
		case !wraps || len(step.Operands) < w.operands:
			step.Operands = append(step.Operands, word)
		}
	}
	step.Words = words
	return step, nil
}

// takesValue also knows a valued option at the end of a cluster, as in -xw.
func takesValue(option, valued string) bool {
	if !strings.HasPrefix(option, "--") {
		option = "-" + option[len(option)-1:]
	}
	return slices.Contains(strings.Fields(valued), option)
}

// IsInterpreter reports whether a program's job is to run the file in its arguments.
func IsInterpreter(program string) bool { return interpreter.MatchString(program) }

// Executable is the file that a step runs: an interpreter's script, or a program
// that is named by its path. It is empty for a program that PATH finds.
func (s Step) Executable() string {
	if IsInterpreter(s.Program()) && len(s.Operands) > 0 {
		options := s.Words[:slices.Index(s.Words, s.Operands[0])]
		if !slices.ContainsFunc(options, takesCode.MatchString) {
			return s.Operands[0]
		}
	}
	if len(s.Words) > 0 && strings.Contains(s.Words[0], "/") {
		return s.Words[0]
	}
	return ""
}

// Script returns the line that a shell is given with -c.
func (s Step) Script() (string, bool) {
	at := slices.IndexFunc(s.Words, scriptOption.MatchString)
	if !slices.Contains(shells, s.Program()) || at < 0 || at == len(s.Words)-1 {
		return "", false
	}
	return s.Words[at+1], true
}
