package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/client"
	"github.com/belfry/belfry/domain/task"
)

// actionFlags spell any action.
type actionFlags struct {
	Shell  string   `xor:"action" placeholder:"LINE" help:"Run this line with sh -c."`
	Jar    string   `xor:"action" placeholder:"NAME" help:"Run this uploaded jar."`
	HTTP   string   `xor:"action" name:"http" placeholder:"URL" help:"Call this URL."`
	NATS   string   `xor:"action" name:"nats" placeholder:"SUBJECT" help:"Publish on this subject, under belfry.out."`
	Method string   `short:"X" placeholder:"METHOD" help:"The request's method. POST by default."`
	Header []string `short:"H" sep:"none" placeholder:"NAME:VALUE" help:"A header of the request or the message. Repeatable."`
	Body   string   `placeholder:"TEXT" help:"The request's body, the message's data or the command's input."`
	processFlags
}

// action refuses a flag that the chosen kind of action would drop.
func (f *actionFlags) action(args []string) (a task.Action, err error) {
	var headers task.Headers
	if len(f.Header) > 0 {
		headers = task.Headers{}
	}
	for _, header := range f.Header {
		name, value, ok := strings.Cut(header, ":")
		if !ok {
			return a, usage("--header is written 'Name: value'")
		}
		headers[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	var takes []string
	switch {
	case f.Jar != "":
		a, takes = f.jar(f.Jar, args), []string{"arguments", "--jvm-arg", "--env", "--dir"}
	case f.HTTP != "":
		a.HTTP, takes = &task.HTTPAction{URL: f.HTTP, Method: f.Method, Headers: headers, Body: f.Body}, []string{"--method", "--header", "--body"}
	case f.NATS != "":
		a.NATS, takes = &task.NATSAction{Subject: f.NATS, Headers: headers, Data: f.Body}, []string{"--header", "--body"}
	case f.Shell != "":
		a.Command, takes = &task.CommandAction{Shell: f.Shell, Env: f.Env, Dir: f.Dir, Stdin: f.Body}, []string{"--env", "--dir", "--body"}
	case len(args) > 0:
		a.Command, takes = &task.CommandAction{Argv: args, Env: f.Env, Dir: f.Dir, Stdin: f.Body}, []string{"arguments", "--env", "--dir", "--body"}
	default:
		return a, usage("say what to do, with --shell, --jar, --http, --nats or a program after --")
	}
	for flag, given := range map[string]bool{
		"arguments": len(args) > 0, "--jvm-arg": len(f.JVMArg) > 0, "--env": len(f.Env) > 0, "--dir": f.Dir != "",
		"--method": f.Method != "", "--header": headers != nil, "--body": f.Body != "",
	} {
		if given && !slices.Contains(takes, flag) {
			return a, usage("this kind of action takes no " + flag)
		}
	}
	return a, nil
}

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

func (c *taskCreate) Run(ctx context.Context) error {
	times, timesErr := c.spec()
	action, actionErr := c.action(c.Args)
	server, err := c.connect()
	if err = cmp.Or(timesErr, actionErr, err); err != nil {
		return err
	}
	t, err := server.CreateTask(ctx, api.Task{Spec: c.task(c.Name, times, action)})
	if err != nil {
		return err
	}
	defer warnOfPaths(action)
	return c.show(t, func() { sayScheduled(ctx, server, "Scheduled", t) })
}

type taskEdit struct {
	Task          string   `arg:"" help:"The task's name or id."`
	Name          string   `placeholder:"NAME" help:"A new name."`
	GiveTo        string   `placeholder:"USER" help:"For admins: a new owner."`
	Unset         []string `placeholder:"FIELD" help:"Remove a field, such as jitter or labels.team. Repeatable."`
	Patch         string   `placeholder:"JSON" help:"A JSON merge patch, for the action and other fields that have no flag."`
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
	if err != nil {
		return nil, err
	}
	layers := []string{cmp.Or(c.Patch, "{}")}
	for _, field := range c.Unset {
		parts, layer := strings.Split(field, "."), "null"
		if parts[0] == "labels" { // a label's name may hold dots
			parts = strings.SplitN(field, ".", 2)
		}
		for _, name := range slices.Backward(parts) {
			layer = "{" + strconv.Quote(name) + ":" + layer + "}"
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
