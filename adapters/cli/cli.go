// Package cli is the belfry command.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
)

type commands struct {
	Schedule scheduleCommand `cmd:"" group:"Scheduling" help:"Upload a jar and schedule it, in one step."`
	Preview  previewCommand  `cmd:"" group:"Scheduling" help:"Show a schedule in words and in times. Needs no server."`
	Apply    applyCommand    `cmd:"" group:"Scheduling" help:"Make the tasks match a YAML file."`
	Export   exportCommand   `cmd:"" group:"Scheduling" help:"Print tasks as the YAML that apply reads."`
	Import   importCommands  `cmd:"" group:"Scheduling" help:"Convert a crontab into that YAML."`

	Logs    logsCommand    `cmd:"" group:"Watching" help:"Print or follow the output of a task or a run."`
	Why     whyCommand     `cmd:"" group:"Watching" help:"Say what happened to a task at a time, and why."`
	Status  statusCommand  `cmd:"" group:"Watching" help:"Show the nodes, the leader and the queues."`
	Console consoleCommand `cmd:"" group:"Watching" help:"Print a link that logs you in to the web console."`

	Task     taskCommands     `cmd:"" group:"Managing" help:"List, create, edit, pause and run tasks."`
	Runs     runCommands      `cmd:"" group:"Managing" name:"run" help:"List, cancel and retry runs."`
	Jar      jarCommands      `cmd:"" group:"Managing" help:"Upload jars and list their versions."`
	Calendar calendarCommands `cmd:"" group:"Managing" help:"Keep calendars of days off."`
	Queue    queueCommands    `cmd:"" group:"Managing" help:"Limit and pause queues."`
	Secret   secretCommands   `cmd:"" group:"Managing" help:"Keep values that tasks use and nobody reads."`
	User     userCommands     `cmd:"" group:"Managing" help:"Add and change users, and log in."`
	Key      keyCommands      `cmd:"" group:"Managing" help:"Make and revoke API keys."`

	Serve   serveCommand   `cmd:"" group:"Server" help:"Run the server."`
	Audit   auditCommands  `cmd:"" group:"Server" help:"Read and check the history of changes."`
	Backup  backupCommand  `cmd:"" group:"Server" help:"Copy a running server's data into one file."`
	Restore restoreCommand `cmd:"" group:"Server" help:"Put a backup into an empty data folder or cluster."`
	Release releaseCommand `cmd:"" group:"Server" help:"Let a restored server start runs."`

	Completion completionCommand `cmd:"" help:"Print the script that completes commands in a shell."`
	Complete   completeCommand   `cmd:"" name:"__complete" hidden:""`
	Version    versionCommand    `cmd:"" help:"Print the version."`
}

// Exit codes, beside a job's own.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitInterrupted = 130
)

// exitCode ends the command with that code, once it has said why.
type exitCode int

func (e exitCode) Error() string { return fmt.Sprint("exit code ", int(e)) }

// Main runs the command line and returns its exit code.
func Main(args []string) int {
	parser := newParser()
	chosen, err := parser.Parse(commandFirst(parser.Model.Node, args))
	if misuse, ok := errors.AsType[*kong.ParseError](err); ok {
		note("belfry: %v", err)
		note("See '%s --help'.", fullName(misuse.Context))
		return exitUsage
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	if err == nil {
		chosen.BindTo(ctx, (*context.Context)(nil))
		err = chosen.Run()
	}
	code, said := errors.AsType[exitCode](err)
	switch {
	case err == nil:
		return 0
	case said:
		return int(code)
	case ctx.Err() != nil && (errors.Is(err, context.Canceled) || errors.Is(err, context.Cause(ctx))):
		return exitInterrupted
	}
	note("belfry: %s", explain(err))
	if _, misused := errors.AsType[usage](err); misused {
		return exitUsage
	}
	return exitFailed
}

func newParser() *kong.Kong {
	return kong.Must(&commands{},
		kong.Name("belfry"),
		kong.Description("Belfry runs jars, HTTP calls and commands on calendar schedules. "+
			"To begin, start 'belfry serve', and then see 'belfry schedule --help'."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true, WrapUpperBound: 110}),
		kong.Help(printHelp), kong.WithHyphenPrefixedParameters(true), // as in --jvm-arg -Xmx1g
		kong.PostBuild(limitEnvironment), kong.DefaultEnvars("BELFRY"),
		kong.TypeMapper(reflect.TypeFor[time.Duration](), kong.MapperFunc(durationFlag)),
	)
}

// limitEnvironment leaves variables to serve's flags, to those that say where
// the data is, and to those that name one. Otherwise a variable that was meant
// for the server, or that a job inherits, would change what a command does.
func limitEnvironment(k *kong.Kong) error {
	return kong.Visit(k.Model.Node, func(v kong.Visitable, next kong.Next) error {
		if node, ok := v.(*kong.Node); ok && node.Name != "serve" {
			for _, f := range node.Flags {
				if len(f.Envs) == 0 && f.Name != "help" && !strings.HasPrefix(f.Name, "nats-") &&
					!slices.Contains([]string{"data-dir", "replicas", "secret-key"}, f.Name) {
					f.Envs = []string{"-"}
				}
			}
		}
		return next(nil)
	})
}

// commandFirst moves the words of the command before any flags, so that
// "belfry --url URL task list" works although each command has flags of its
// own. With no command, or with "help", it asks for help.
func commandFirst(node *kong.Node, args []string) []string {
	var words, flags []string
	for len(args) > 0 && len(node.Children) > 0 && args[0] != "--" {
		arg := args[0]
		child := childOf(node, arg)
		switch args = args[1:]; {
		case child != nil:
			node, words = child, append(words, arg)
		case arg == "help":
			flags = append(flags, "--help")
		case arg == "--version":
			return []string{"version"}
		case !strings.HasPrefix(arg, "-"):
			return append(words, arg)
		case len(args) > 0 && takesValue(node, arg):
			flags, args = append(flags, arg, args[0]), args[1:]
		default:
			flags = append(flags, arg)
		}
	}
	if len(node.Children) > 0 && len(flags)+len(args) == 0 {
		flags = []string{"--help"}
	}
	return slices.Concat(words, flags, args)
}

func childOf(node *kong.Node, name string) *kong.Node {
	for _, child := range node.Children {
		if child.Name == name || slices.Contains(child.Aliases, name) {
			return child
		}
	}
	return nil
}

func takesValue(node *kong.Node, flag string) bool {
	return slices.ContainsFunc(node.Flags, func(f *kong.Flag) bool { return "--"+f.Name == flag && !f.IsBool() }) ||
		slices.ContainsFunc(node.Children, func(n *kong.Node) bool { return takesValue(n, flag) })
}

func fullName(c *kong.Context) string {
	name := ""
	for n := c.Selected(); n != nil && n.Parent != nil; n = n.Parent {
		name = " " + n.Name + name
	}
	return "belfry" + name
}

// usage is a mistake in the command line that the parser could not see.
type usage string

func (u usage) Error() string { return string(u) }
