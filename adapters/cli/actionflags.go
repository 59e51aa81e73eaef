package cli

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/belfry/belfry/domain/task"
)

// actionFlags spell any action. The tag "for" names the kinds that take a flag.
type actionFlags struct {
	Shell string `xor:"action" placeholder:"LINE" help:"Run this line with sh -c."`
	Jar   string `xor:"action" placeholder:"NAME" help:"Run this uploaded jar."`
	HTTP  string `xor:"action" name:"http" placeholder:"URL" help:"Call this URL."`
	NATS  string `xor:"action" name:"nats" placeholder:"SUBJECT" help:"Publish on this subject, under belfry.out."`

	Method string   `for:"http" short:"X" placeholder:"METHOD" help:"The request's method. POST by default."`
	Header []string `for:"http,nats" short:"H" sep:"none" placeholder:"NAME:VALUE" help:"A header of the request or message. Repeatable."`
	Body   string   `for:"http,nats,command" placeholder:"TEXT" help:"The request's body, the message's data or the command's input."`

	JSONBody        string `for:"http" name:"json-body" placeholder:"JSON" help:"The request's body, sent as application/json."`
	SigningSecret   string `for:"http" placeholder:"NAME" help:"Sign each request with this secret, as Standard Webhooks describes."`
	FollowRedirects bool   `for:"http" help:"Follow up to 10 redirects."`
	SuccessBelow    int    `for:"http" placeholder:"STATUS" help:"A status from 200 to just below this succeeds. 300 by default."`
	Digest          string `for:"jar" placeholder:"DIGEST" help:"Pin this version of the jar. Without it each run takes the newest."`
	processFlags
}

// processFlags spell how a jar or a command starts.
type processFlags struct {
	JVMArg    options `for:"jar" name:"jvm-arg" placeholder:"ARG" help:"An argument for the JVM, such as -Xmx1g. Repeatable."`
	ColdStart bool    `for:"jar" help:"Start the JVM at the due time, not shortly before it."`

	Env task.Env `for:"jar,command" short:"e" mapsep:"none" placeholder:"NAME=VALUE" help:"An environment variable, which may name a secret. Repeatable."`
	Dir string   `for:"jar,command" placeholder:"DIR" help:"The working folder, inside a --job-path of the server. By default one of the task's own."`
}

// options is a repeatable flag whose values start with a hyphen, which kong refuses in a plain list.
type options []string

func (o *options) Decode(ctx *kong.DecodeContext) error {
	var value string
	err := ctx.Scan.PopValueInto("argument", &value)
	*o = append(*o, value)
	return err
}

func (f *processFlags) jar(name string, args []string) task.Action {
	return task.Action{Jar: &task.JarAction{Name: name, Args: args, JVMArgs: f.JVMArg, Env: f.Env, Dir: f.Dir, ColdStart: f.ColdStart}}
}

// action refuses a flag that the chosen kind of action would drop.
func (f *actionFlags) action(args []string, flags []*kong.Flag) (a task.Action, err error) {
	headers := task.Headers{}
	for _, header := range f.Header {
		name, value, ok := strings.Cut(header, ":")
		if !ok {
			return a, usage("--header is written 'Name: value'")
		}
		headers[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	switch {
	case f.JSONBody != "" && !json.Valid([]byte(f.JSONBody)):
		return a, usage("--json-body is not JSON; for other text use --body")
	case f.Jar != "":
		a = f.jar(f.Jar, args)
		a.Jar.Digest = f.Digest
	case f.HTTP+f.NATS+f.Shell != "" && len(args) > 0:
		return a, usage("this kind of action takes no arguments")
	case f.HTTP != "":
		a.HTTP = &task.HTTPAction{
			URL: f.HTTP, Method: f.Method, Headers: headers, Body: f.Body, JSON: json.RawMessage(f.JSONBody),
			SigningSecret: f.SigningSecret, FollowRedirects: f.FollowRedirects, SuccessBelow: f.SuccessBelow,
		}
	case f.NATS != "":
		a.NATS = &task.NATSAction{Subject: f.NATS, Headers: headers, Data: f.Body}
	case f.Shell != "" || len(args) > 0:
		a.Command = &task.CommandAction{Shell: f.Shell, Argv: args, Env: f.Env, Dir: f.Dir, Stdin: f.Body}
	default:
		return a, usage("say what to do, with --shell, --jar, --http, --nats or a program after --")
	}
	for _, flag := range flags {
		kinds := flag.Tag.Get("for")
		if kinds != "" && !flag.Target.IsZero() && !slices.Contains(strings.Split(kinds, ","), string(a.Kind())) {
			return a, usage("this kind of action takes no --" + flag.Name)
		}
	}
	return a, nil
}
