package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"
	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/client"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/task"
)

type taskCreate struct {
	Name          string   `arg:"" help:"The task's name."`
	Args          []string `arg:"" optional:"" help:"After --: a program and its arguments, or the arguments of --jar."`
	actionFlags   `group:"Action"`
	scheduleFlags `group:"When"`
	policyFlags   `group:"Policy"`
	remote
}

func (*taskCreate) Help() string {
	return help("",
		"belfry task create tidy --cron @daily --shell 'find . -mtime +7 -delete'",
		"belfry task create dump --cron '0 3 * * *' -e 'PGPASSWORD=${secret:db}' -- pg_dump -f shop.sql shop",
		"belfry task create remind --in 2h --http https://example.com/hooks/remind --body 'call back'")
}

func (c *taskCreate) build(flags []*kong.Flag) (task.Spec, error) {
	times, timesErr := c.spec()
	action, actionErr := c.action(c.Args, flags)
	return c.task(c.Name, times, action), cmp.Or(timesErr, actionErr)
}

func (c *taskCreate) Run(ctx context.Context, line *kong.Context) error {
	spec, err := c.build(line.Flags())
	if err != nil {
		return err
	}
	server, err := c.connect()
	if err != nil {
		return err
	}
	t, err := server.CreateTask(ctx, api.Task{Spec: spec})
	if err != nil {
		return err
	}
	defer warnOfPaths(spec.Action)
	return c.show(t, func() { sayScheduled(ctx, server, "Scheduled", t) })
}

type taskEdit struct {
	Task          string   `arg:"" help:"The task's name or id."`
	Name          string   `placeholder:"NAME" help:"A new name."`
	GiveTo        string   `placeholder:"USER" help:"For admins: a new owner."`
	Unset         []string `placeholder:"FIELD" help:"Remove a field, such as jitter or labels.team. Repeatable."`
	Patch         string   `placeholder:"JSON" help:"A JSON merge patch, such as one for the action."`
	scheduleFlags `group:"When"`
	policyFlags   `group:"Policy"`
	remote
}

func (*taskEdit) Help() string {
	return help("What is not named stays as it is: the zone, the used count and a pause too.",
		"belfry task edit report --cron '0 10 * * MON' --unset jitter",
		`belfry task edit report --patch '{"action": {"jar": {"args": ["--monthly"]}}}'`)
}

func (c *taskEdit) Run(ctx context.Context, server *client.Client) error {
	patch, err := c.patch()
	if err != nil {
		return err
	}
	before, err := server.Task(ctx, c.Task)
	if err != nil {
		return err
	}
	after, err := server.PatchTask(ctx, before.ID, patch)
	if err != nil {
		return err
	}
	return c.show(after, func() {
		changes := api.Diff(&api.Task{Spec: before.Spec, Owner: before.Owner}, &api.Task{Spec: after.Spec, Owner: after.Owner})
		if len(changes) == 0 {
			say("Nothing changed in %s.", titleOf(after))
			return
		}
		sayScheduled(ctx, server, "Changed", after, changes...)
	})
}

func (c *taskEdit) patch() (json.RawMessage, error) {
	times, err := c.given()
	if err != nil {
		return nil, err
	}
	patch, err := json.Marshal(api.Task{Spec: c.task(c.Name, times, task.Action{}), Owner: c.GiveTo})
	if err == nil && c.Notify == "" && len(c.NotifyOn) > 0 {
		patch, err = jsonpatch.MergePatch(patch, []byte(`{"notify": {"url": null}}`)) // an empty URL would replace the task's
	}
	if err != nil {
		return nil, err
	}
	layers := []string{cmp.Or(c.Patch, "{}")}
	if c.OnlyUnanswered != nil && !*c.OnlyUnanswered { // a task's JSON leaves false out
		layers = append(layers, `{"retry": {"only_unanswered": null}}`)
	}
	for _, field := range c.Unset {
		parts, layer := strings.Split(field, "."), "null"
		if parts[0] == "labels" { // a label's name may hold dots
			parts = strings.SplitN(field, ".", 2)
		}
		for _, name := range slices.Backward(parts) {
			layer = "{" + strconv.Quote(name) + ":" + layer + "}"
		}
		if api.Decode([]byte(layer), new(api.Task)) != nil {
			return nil, problem.Field("--unset", "a task has no field %q", field).Try("name it as in a task file, such as retry.max_backoff")
		}
		layers = append(layers, layer)
	}
	for _, layer := range layers {
		if err := api.Decode([]byte(layer), new(api.Task)); err != nil {
			return nil, err
		}
		if patch, err = jsonpatch.MergeMergePatches(patch, []byte(layer)); err != nil {
			return nil, fmt.Errorf("--patch: %w", err)
		}
	}
	return patch, nil
}
