package crontab

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/belfry/belfry/adapters/taskfile"
	"github.com/belfry/belfry/domain/task"
)

var (
	// wrappers say nothing of what a job is, so it is named after a later word.
	wrappers = strings.Fields(". [ bash cd chronic command env exec export flock ionice java nice node nohup perl php python python3 ruby sh sleep source sudo test timeout")
	// skipsAll are the wrappers whose arguments are no program either.
	skipsAll = strings.Fields(". [ cd command export sleep source test")
	usesHome = regexp.MustCompile(`(^|[\s=>])~|\$\{?HOME\b`)
)

// act fills in the action for a command as the crontab spells it, and returns a name for it.
func (r *reader) act(line *Line, action *task.Action, text string) (name string, err error) {
	command, stdin, piped := splitPercent(text)
	script, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	switch {
	case (err != nil || strings.HasSuffix(command, "+")) && piped:
		return "", errors.New(`cron ends the command at its first %, which leaves it broken; write \% for a percent sign`)
	case err != nil:
		return "", fmt.Errorf("a shell cannot read its command: %w", err)
	case len(script.Stmts) == 0:
		return "", errors.New("it has no command")
	case strings.HasSuffix(command, `\`):
		return "", errors.New(`it ends with \, but a crontab's line cannot go on in the next`)
	case piped:
		line.Notes = append(line.Notes, "as in cron, the text after % is the command's input")
	}
	home := r.env["HOME"]
	if !piped && r.asJar(line, action, script) {
		action.Jar.Dir = home
		return action.Jar.Name, nil
	}
	action.Command = &task.CommandAction{Shell: command, Env: r.variables(), Dir: home, Stdin: stdin}
	if shell := r.env["SHELL"]; shell != "" && path.Base(shell) != "sh" {
		action.Command.Shell, action.Command.Argv = "", []string{shell, "-c", command}
	}
	first := firstWord(script)
	if home == "" && (usesHome.MatchString(command) || strings.Contains(first, "/") && !path.IsAbs(first)) {
		line.Notes = append(line.Notes, "it leans on the user's home, but a job's home and working folder are its task's own; write the paths in full")
	}
	if slices.ContainsFunc(script.Stmts, func(s *syntax.Stmt) bool { return s.Background }) {
		line.Notes = append(line.Notes, "what it starts with & is ended when the command ends")
	}
	return taskfile.NameAfter(cmp.Or(programOf(script), first)), nil
}

// splitPercent applies cron's rule: the first % ends the command, each later one
// is a line break in its input, and \% is a percent sign.
func splitPercent(text string) (command, stdin string, piped bool) {
	text = strings.NewReplacer(`\\`, `\\`, `\%`, "%", "%", "\n").Replace(text)
	command, stdin, piped = strings.Cut(text, "\n")
	if stdin != "" && !strings.HasSuffix(stdin, "\n") {
		stdin += "\n"
	}
	return strings.TrimSpace(command), stdin, piped
}

// asJar converts a line that is only java, options, -jar, a file and arguments,
// with nothing for a shell to do but throw the output away.
func (r *reader) asJar(line *Line, action *task.Action, script *syntax.File) bool {
	stmt := script.Stmts[0]
	call, simple := stmt.Cmd.(*syntax.CallExpr)
	if !simple || len(script.Stmts) > 1 || stmt.Negated || stmt.Background || slices.ContainsFunc(stmt.Redirs, keepsOutput) {
		return false
	}
	env, words := r.variables(), make([]string, len(call.Args))
	for i, word := range call.Args {
		if words[i], simple = literal(word); !simple {
			return false
		}
	}
	for _, assign := range call.Assigns {
		if env[assign.Name.Value], simple = literal(assign.Value); !simple {
			return false
		}
	}
	at := slices.Index(words, "-jar")
	if at < 1 || at == len(words)-1 || path.Base(words[0]) != "java" || strings.HasPrefix(words[at+1], "-") ||
		slices.ContainsFunc(words[1:at], func(option string) bool { return !strings.HasPrefix(option, "-") }) {
		return false
	}
	if line.Jar = words[at+1]; r.jarNames[line.Jar] == "" {
		r.jarNames[line.Jar] = claim(r.jars, taskfile.NameAfter(line.Jar))
	}
	if words[0] != "java" && words[0] != "/usr/bin/java" {
		line.Notes = append(line.Notes, "it will run with the server's Java, not "+words[0])
	}
	action.Jar = &task.JarAction{Name: r.jarNames[line.Jar], JVMArgs: words[1:at], Args: words[at+2:], Env: env}
	return true
}

func keepsOutput(r *syntax.Redirect) bool {
	return r.Word.Lit() != "/dev/null" && (r.Op != syntax.DplOut || r.Word.Lit() != "1")
}

// literal returns a word's text if a shell would do no more than take its quotes off.
func literal(word *syntax.Word) (text string, ok bool) {
	if word == nil {
		return "", true
	}
	for _, part := range word.Parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text, ok = text+part.Value, !strings.ContainsAny(part.Value, `\*?[{~`)
		case *syntax.SglQuoted:
			text, ok = text+part.Value, !part.Dollar
		case *syntax.DblQuoted:
			inner := (&syntax.Word{Parts: part.Parts}).Lit()
			text, ok = text+inner, !part.Dollar && (inner != "" || len(part.Parts) == 0) && !strings.Contains(inner, `\`)
		default:
			ok = false
		}
		if !ok {
			return "", false
		}
	}
	return text, true
}

// calls lists the simple commands of a script as words. Of a word that the shell works out, only the last part is kept.
func calls(script *syntax.File) (all [][]string) {
	syntax.Walk(script, func(node syntax.Node) bool {
		call, ok := node.(*syntax.CallExpr)
		if ok && len(call.Args) > 0 {
			words := make([]string, len(call.Args))
			for i, word := range call.Args {
				if words[i], _ = literal(word); words[i] == "" {
					words[i] = (&syntax.Word{Parts: word.Parts[len(word.Parts)-1:]}).Lit()
				}
			}
			all = append(all, words)
		}
		return !ok
	})
	return all
}

func firstWord(script *syntax.File) string {
	if all := calls(script); len(all) > 0 {
		return all[0][0]
	}
	return ""
}

// programOf returns the word that says most about what a script does.
func programOf(script *syntax.File) string {
	for _, words := range calls(script) {
		if slices.Contains(skipsAll, path.Base(words[0])) {
			continue
		}
		for _, word := range words {
			if word != "" && !strings.ContainsAny(word[:1], "-0123456789") && !strings.ContainsAny(word, "= ") &&
				path.Ext(word) != ".lock" && !slices.Contains(wrappers, path.Base(word)) {
				return word
			}
		}
	}
	return ""
}
