//go:build unix

package command_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/belfry/belfry/adapters/internal/action"
	"github.com/belfry/belfry/adapters/internal/action/command"
	"github.com/belfry/belfry/adapters/internal/action/sandbox"
	"github.com/belfry/belfry/domain/task"
)

func TestMain(m *testing.M) {
	sandbox.Supervise()
	goleak.VerifyTestMain(m)
}

func TestCommands(t *testing.T) {
	data := t.TempDir()
	box, err := sandbox.New(sandbox.Config{DataDir: data, WorkDir: filepath.Join(data, "work")})
	if err != nil {
		t.Fatal(err)
	}
	t.Log(box.Describe())
	type cmd = task.CommandAction
	for name, c := range map[string]struct {
		command        cmd
		output, reason string
	}{
		"both streams in order": {cmd{Shell: "echo 1; echo 2 >&2; echo 3 >/dev/stdout"}, "1\n2\n3\n", ""},
		"arguments stay text":   {cmd{Argv: []string{"printf", "%s|", "$HOME; *", "", "é"}}, "$HOME; *||é|", ""},
		"a blank shell line":    {cmd{Shell: " \n", Argv: []string{"echo", "ran"}}, "ran\n", ""},
		"input":                 {cmd{Argv: []string{"cat"}, Stdin: "a\x00b"}, "a\x00b", ""},
		"unread input":          {cmd{Shell: "true", Stdin: strings.Repeat("x", 200<<10)}, "", ""},
		"its own PATH":          {cmd{Shell: "echo $PATH", Env: task.Env{"PATH": "/none"}}, "/none\n", ""},
		"the run's variables win": {
			cmd{Shell: "echo $BELFRY_TASK_ID $BELFRY_RUN_ID $BELFRY_SCHEDULED_AT $BELFRY_ATTEMPT", Env: task.Env{"BELFRY_ATTEMPT": "9"}},
			"task run 2030-01-02T03:04:05Z 2\n", "",
		},
		"exit code": {cmd{Shell: "exit 3"}, "", "exit code 3"},
		"signal":    {cmd{Shell: "kill -9 $$"}, "", "exit code 137"},
		"unknown program": {
			cmd{Argv: []string{"/no/such"}}, "belfry: fork/exec /no/such: no such file or directory\n", "the program was not found",
		},
		"bad variable":   {cmd{Shell: "true", Env: task.Env{"A=B": "c"}}, "", "the environment variable"},
		"missing dir":    {cmd{Shell: "true", Dir: filepath.Join(os.TempDir(), "no", "such")}, "", "dir is not"},
		"nothing to run": {cmd{}, "", "the command has neither"},
	} {
		t.Run(name, func(t *testing.T) {
			var output strings.Builder
			result := command.New(box).Run(t.Context(), &action.Job{
				TaskID: "task", RunID: "run", Attempt: 2, ScheduledAt: time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC),
				Admin: true, Action: task.Action{Command: &c.command}, Output: &output,
			})
			if (result.Outcome == action.Succeeded) != (c.reason == "") || !strings.HasPrefix(result.Reason, c.reason) {
				t.Errorf("got %+v, want the reason %q", result, c.reason)
			}
			if output.String() != c.output {
				t.Errorf("output %q, want %q", output.String(), c.output)
			}
		})
	}
}
