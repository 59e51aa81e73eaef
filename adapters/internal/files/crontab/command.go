package crontab

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/belfry/belfry/adapters/internal/files/shellscan"
	"github.com/belfry/belfry/adapters/internal/files/textfile"
	"github.com/belfry/belfry/domain/task"
)

var (
	errDamaged = errors.New("it has a byte that is not UTF-8; save the file as UTF-8")
	usesUser   = regexp.MustCompile(`\$\{?(USER|LOGNAME)\b`)
)

// act fills in the action for a command as the crontab spells it, and returns a name for it.
func (r *reader) act(line *Line, spec *task.Spec, user, text string) (name string, err error) {
	command, stdin, piped := splitPercent(text)
	script, err := parse(command)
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
		line.note("as in cron, the text after %% is the command's input")
	}
	if end := script.End().Offset(); textfile.Damaged(command[end:]) {
		command = command[:end] // only a comment is lost
	}
	if textfile.Damaged(command + stdin) {
		return "", errDamaged
	}
	if strings.ContainsAny(command[:script.End().Offset()], "\u00a0“”") {
		line.note("it has a no-break space or a curly quote, which a shell takes for a letter")
	}
	env := r.environment(line, user, command)
	shell := env["SHELL"]
	plainShell := shell == "" || path.Base(shell) == "sh"
	command = rewrite(line, command, script, plainShell)
	if script, err = parse(command); err != nil {
		return "", fmt.Errorf("a shell cannot read its command: %w", err)
	}
	steps := shellscan.Line(command, env)
	if piped || !r.asJar(line, &spec.Action, script, env) {
		spec.Action.Command = &task.CommandAction{Shell: command, Env: env, Dir: env["HOME"], Stdin: stdin}
		if !plainShell {
			spec.Action.Command.Shell, spec.Action.Command.Argv = "", []string{shell, "-c", command}
		}
	}
	r.keepApart(line, spec, steps)
	notePrograms(line, steps, env, plainShell)
	notePaths(line, spec.Action, steps)
	if env["HOME"] == "" {
		noteHome(line, command, steps)
	}
	if jar := spec.Action.Jar; jar != nil {
		return jar.Name, nil
	}
	return nameOf(steps), nil
}

func parse(command string) (*syntax.File, error) {
	return syntax.NewParser().Parse(strings.NewReader(command), "")
}

// environment returns a job's own copy of the variables.
func (r *reader) environment(line *Line, user, command string) task.Env {
	env := maps.Clone(r.env)
	for name, value := range env {
		env[name] = containerOutput.ReplaceAllString(value, runOutput)
	}
	for _, found := range usesUser.FindAllStringSubmatch(command, -1) {
		switch name := found[1]; {
		case env[name] != "":
		case user != "":
			env[name] = user
		default:
			line.note("$%s is the sandbox's user, not the crontab's; set it above this line", name)
		}
	}
	return env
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
