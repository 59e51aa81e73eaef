// Package shellscan works out, without running a shell line, which programs it
// starts and which files it redirects.
package shellscan

import (
	"maps"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Unknown stands in a word for each part that only a running shell can work out.
const Unknown = "$"

// These bound a line whose variables hold themselves.
const (
	maxNesting = 3
	maxValue   = 4096
)

// Step is one program's start, or the redirections of one statement.
type Step struct {
	// Words are the program and its arguments. A wrapper such as nice is a step
	// of its own, and the command that it starts is the next.
	Words []string
	// Operands are the arguments that are not options.
	Operands []string
	// Reads and Writes are the files of redirections.
	Reads, Writes []string
	// Dir is where the last cd went, or empty if there was none.
	Dir string
}

// Program is the name of the step's program, with no folder.
func (s Step) Program() string {
	if len(s.Words) == 0 {
		return ""
	}
	return path.Base(s.Words[0])
}

// Resolve reads a path from the step's folder.
func (s Step) Resolve(name string) string {
	if s.Dir == "" || name == "" || strings.ContainsAny(name[:1], "/~"+Unknown) {
		return name
	}
	return path.Join(s.Dir, name)
}

type scanner struct {
	variables map[string]string
	steps     []Step
	dir       string
	nesting   int
}

func newScanner(env map[string]string) *scanner {
	s := &scanner{variables: map[string]string{}}
	maps.Copy(s.variables, env)
	return s
}

// Line lists the steps of a shell line in the order written. One that does not parse has none.
func Line(line string, env map[string]string) []Step {
	s := newScanner(env)
	s.line(line)
	return s.steps
}

// Argv lists the steps of a program that is started with no shell, though it may be one.
func Argv(argv []string, env map[string]string) []Step {
	s := newScanner(env)
	s.command(argv)
	return s.steps
}

func (s *scanner) line(line string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil || s.nesting > maxNesting {
		return
	}
	s.nesting++
	defer func() { s.nesting-- }()
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Redirect:
			s.redirect(node)
		case *syntax.Assign:
			if node.Name != nil && node.Value != nil {
				s.assign(node.Name.Value, s.word(node.Value))
			}
		case *syntax.CallExpr:
			s.command(s.words(node.Args))
		case *syntax.WordIter:
			s.steps = append(s.steps, Step{Words: append([]string{"for"}, s.words(node.Items)...), Dir: s.dir})
		case *syntax.UnaryTest:
			if word, ok := node.X.(*syntax.Word); ok {
				s.command([]string{"[[", s.word(word)})
			}
		}
		return true
	})
}

// assign also records the value as a step, since a program may open the path that it holds.
func (s *scanner) assign(name, value string) {
	if len(value) > maxValue {
		value = Unknown
	}
	s.variables[name] = value
	s.steps = append(s.steps, Step{Words: []string{"export", name + "=" + value}, Dir: s.dir})
}

func (s *scanner) redirect(r *syntax.Redirect) {
	switch r.Op {
	case syntax.RdrOut, syntax.AppOut, syntax.RdrAll, syntax.AppAll, syntax.RdrClob, syntax.RdrInOut:
		s.steps = append(s.steps, Step{Writes: []string{s.word(r.Word)}, Dir: s.dir})
	case syntax.RdrIn:
		s.steps = append(s.steps, Step{Reads: []string{s.word(r.Word)}, Dir: s.dir})
	}
}

func (s *scanner) command(words []string) {
	for len(words) > 0 {
		step, inner := unwrap(words)
		step.Dir = s.dir
		s.steps = append(s.steps, step)
		if step.Program() == "cd" {
			s.dir = step.Resolve(append(slices.Clip(step.Operands), "~")[0])
		}
		if script, ok := step.Script(); ok {
			s.line(script)
			return
		}
		words = inner
	}
}

func (s *scanner) words(args []*syntax.Word) (words []string) {
	for _, arg := range args {
		if _, unquoted := arg.Parts[0].(*syntax.ParamExp); unquoted && len(arg.Parts) == 1 {
			words = append(words, strings.Fields(s.word(arg))...)
		} else {
			words = append(words, s.word(arg))
		}
	}
	return words
}

func (s *scanner) word(word *syntax.Word) string {
	text, home := s.parts(word.Parts), s.variables["HOME"]
	if home != "" && strings.HasPrefix(text+"/", "~/") {
		return home + text[1:]
	}
	return text
}

func (s *scanner) parts(parts []syntax.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(strings.ReplaceAll(part.Value, `\`, ""))
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(s.parts(part.Parts))
		case *syntax.ParamExp:
			text.WriteString(s.variable(part))
		default:
			text.WriteString(Unknown)
		}
	}
	return text.String()
}

func (s *scanner) variable(p *syntax.ParamExp) string {
	if p.Param == nil || p.Excl || p.Length || p.Index != nil || p.Slice != nil || p.Repl != nil || p.Exp != nil {
		return Unknown
	}
	value, set := s.variables[p.Param.Value]
	if !set && p.Param.Value == "HOME" {
		return "~"
	}
	if !set || len(value) > maxValue {
		return Unknown
	}
	return value
}
