package task

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/belfry/belfry/domain/problem"
)

// KindCommand is the kind of a CommandAction.
const KindCommand Kind = "command"

// CommandAction runs a program. It succeeds on exit code 0.
type CommandAction struct {
	Shell string   `json:"shell,omitempty" verbatim:"true" doc:"A line for sh -c." example:"date >> seen.txt"`
	Argv  []string `json:"argv,omitempty" doc:"A program and its arguments, with no shell."`
	Env   Env      `json:"env,omitempty" doc:"Environment variables. Values may hold ${secret:name}."`
	Dir   string   `json:"dir,omitempty" doc:"The working folder, inside a path granted with --job-path. By default a folder of the task's own."`
	Stdin string   `json:"stdin,omitempty" verbatim:"true" doc:"Text for standard input."`
}

func (*CommandAction) kind() Kind     { return KindCommand }
func (*CommandAction) class() Class   { return Commands }
func (*CommandAction) target() string { return "" }

func (c *CommandAction) summary() string { return "$ " + cmp.Or(c.Shell, ShellWords(c.Argv...)) }

func (c *CommandAction) check() error {
	if (strings.TrimSpace(c.Shell) == "") == (len(c.Argv) == 0 || c.Argv[0] == "") {
		return problem.Field("action.command", "give exactly one of shell and argv")
	}
	return cmp.Or(checkArgs("action.command.shell", c.Shell), checkArgs("action.command.argv", c.Argv...),
		checkProcess("action.command", c.Env, c.Dir))
}

func (c *CommandAction) withSecrets(value secretValue) Action {
	filled := *c
	filled.Env, filled.Stdin = mapValues(c.Env, value.fill), value.fill(c.Stdin)
	return Action{Command: &filled}
}

func (c *CommandAction) redacted() Action {
	return Action{Command: &CommandAction{
		Dir: c.Dir, Shell: hide(c.Shell), Argv: hideAll(c.Argv), Env: mapValues(c.Env, hide), Stdin: hide(c.Stdin),
	}}
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// ShellWords joins words so that they can be pasted into a shell.
func ShellWords(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if !plainWord.MatchString(word) {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		quoted[i] = word
	}
	return strings.Join(quoted, " ")
}
