// Package command performs the command action: a program or a shell line, in the sandbox.
package command

import (
	"context"
	"runtime"
	"strings"

	"github.com/belfry/belfry/adapters/internal/action"
	"github.com/belfry/belfry/adapters/internal/action/sandbox"
)

// Runner runs commands.
type Runner struct{ box *sandbox.Sandbox }

// New returns a Runner whose commands run in box.
func New(box *sandbox.Sandbox) *Runner { return &Runner{box: box} }

// Run performs one attempt.
func (r *Runner) Run(ctx context.Context, job *action.Job) action.Result {
	command := job.Action.Command
	argv := command.Argv
	if strings.TrimSpace(command.Shell) != "" { // a blank line counts as none, as when the task was checked
		// Without "--" a line that begins with a dash would be read as options.
		argv = []string{shell(), "-c", "--", command.Shell}
	}
	if len(argv) == 0 {
		return action.Result{Outcome: action.Failed, Reason: "the command has neither shell nor argv"}
	}
	return r.box.Run(ctx, job, sandbox.Program{Argv: argv, Env: command.Env, Dir: command.Dir, Stdin: command.Stdin})
}

// shell does not depend on PATH, which a task may set, except on Windows, where
// an sh such as Git's must be installed.
func shell() string {
	if runtime.GOOS == "windows" {
		return "sh"
	}
	return "/bin/sh"
}
