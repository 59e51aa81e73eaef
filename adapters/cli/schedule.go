package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/client"
	"github.com/belfry/belfry/adapters/internal/files/jobpath"
	"github.com/belfry/belfry/adapters/internal/files/taskfile"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/task"
)

type scheduleCommand struct {
	File          string   `arg:"" help:"A runnable jar."`
	Args          []string `arg:"" optional:"" help:"The jar's arguments, after --."`
	Name          string   `placeholder:"NAME" help:"The task's name. The file's by default."`
	Replace       bool     `help:"Replace a task of that name that is set up otherwise."`
	scheduleFlags `group:"When"`
	processFlags  `group:"Process"`
	policyFlags   `group:"Policy"`
	remote
}

func (*scheduleCommand) Help() string {
	return help("Run it again with a new build to upload a new version and keep the task. "+
		"For commands, HTTP calls and NATS messages, see 'belfry task create'.",
		"belfry schedule report.jar --every 5s",
		"belfry schedule report.jar --cron '0 9 * * MON' --jvm-arg -Xmx1g -- --weekly",
		"belfry schedule billing.jar --cron '0 18 LW * *' --calendar holidays --roll previous")
}

func (c *scheduleCommand) Run(ctx context.Context) error {
	times, err := c.spec()
	if err != nil {
		return err
	}
	jarName := taskfile.NameAfter(c.File)
	spec := c.task(cmp.Or(c.Name, jarName), times, c.jar(jarName, c.Args))
	server, err := c.connect()
	if err != nil {
		return err
	}
	// A new version changes what other tasks run, so all that can be refused is refused before the upload.
	old, err := server.Task(ctx, spec.Name)
	var changes []api.Difference
	var previous *schedule.Spec
	if err == nil {
		previous, changes = &old.Schedule, changesTo(old.Spec, spec)
	} else if !errors.Is(err, problem.NotFound) {
		return err
	}
	if err := newChecker(server).check(ctx, spec, previous, jarName); err != nil {
		return err
	}
	if len(changes) > 0 && !c.Replace {
		note("There is already a task %s. This would change:", spec.Name)
		printChanges(note, changes)
		return errors.New("nothing was changed; add --replace to change it, or --name for a second task")
	}
	jar, err := upload(ctx, server, c.File, jarName)
	if err != nil {
		return err
	}
	saved, err := server.PutTask(ctx, spec.Name, api.Task{Spec: spec, Version: old.Version})
	if err != nil {
		return fmt.Errorf("the jar was uploaded, but the task was not saved: %w", err)
	}
	defer warnOfPaths(spec.Action)
	return c.show(saved, func() {
		sayUploaded(jar)
		switch {
		case previous == nil:
			sayScheduled(ctx, server, "Scheduled", saved)
		case len(changes) == 0:
			sayScheduled(ctx, server, "Kept", saved)
		default:
			sayScheduled(ctx, server, "Changed", saved, changes...)
		}
		say("Follow it with: belfry logs -f %s", saved.Name)
	})
}

// sayScheduled says when a task that was just saved will run.
func sayScheduled(ctx context.Context, server *client.Client, verb string, t api.Task, changes ...api.Difference) {
	say("%s %s: %s", verb, titleOf(t), inWords(ctx, server, t))
	printChanges(say, changes)
	switch {
	case t.Status == task.Paused:
		say("It stays paused until: belfry task resume %s", titleOf(t))
	case !t.NextRunAt.IsZero():
		say("Next run: %s", whenAndHowFar(t.NextRunAt))
	}
	if t.Warning != "" {
		note("%s", t.Warning)
	}
}

// inWords describes a task's schedule, with its zone.
func inWords(ctx context.Context, server *client.Client, t api.Task) string {
	times, err := server.Occurrences(ctx, t.ID, time.Now().UTC().Format(time.RFC3339), 1)
	if err != nil {
		return withZone(briefSchedule(t.Schedule), t.Schedule.Timezone) // the task is shown all the same
	}
	return withZone(times.Description, t.Schedule.Timezone)
}

func withZone(words, zone string) string {
	if strings.Contains(words, zone) {
		return words
	}
	return words + " (" + zone + ")"
}

// warnOfPaths names what a sandboxed job will not see.
func warnOfPaths(action task.Action) {
	needs := jobpath.Needs{}
	needs.Add(action)
	if len(needs) > 0 {
		note("%s", grantAdvice(needs))
	}
	var args []string
	if action.Jar != nil {
		args = action.Jar.Args
	} else if action.Command != nil {
		args = action.Command.Argv
	}
	for _, arg := range args {
		arg = arg[strings.IndexByte(arg, '=')+1:]
		if info, err := os.Stat(arg); err == nil && !filepath.IsAbs(arg) && (!info.IsDir() || strings.Contains(arg, "/")) {
			full, _ := filepath.Abs(arg) // Stat has found the working folder
			note("The job does not work in this folder. If %s is a path, write it in full, and start the server with: %s",
				arg, task.ShellWords("--job-path", full))
		}
	}
}

func grantAdvice(needs jobpath.Needs) string {
	var flags []string
	for _, grant := range needs.Grants() {
		flags = append(flags, "--job-path", grant)
	}
	return "Jobs see only the paths that the server grants (add :rw to those that are written). It needs: " + task.ShellWords(flags...)
}
