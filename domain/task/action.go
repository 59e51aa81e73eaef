package task

import "encoding/json"

// Action is what a task does. Exactly one field is set.
type Action struct {
	Jar     *JarAction     `json:"jar,omitempty" doc:"Run an uploaded jar with java -jar."`
	Command *CommandAction `json:"command,omitempty" doc:"Run a program or a shell line."`
	HTTP    *HTTPAction    `json:"http,omitempty" doc:"Make an HTTP request."`
	NATS    *NATSAction    `json:"nats,omitempty" doc:"Publish a NATS message."`
}

// Env holds environment variables by name.
type Env map[string]string

// Headers holds header values by name.
type Headers map[string]string

// JarAction runs a jar in a fresh JVM. It succeeds on exit code 0.
type JarAction struct {
	Name      string   `json:"name" doc:"The name that the jar was uploaded under." example:"billing"`
	Digest    string   `json:"digest,omitempty" doc:"Pins one version. Without it each run takes the newest."`
	Args      []string `json:"args,omitempty" doc:"Arguments for the jar's main method."`
	JVMArgs   []string `json:"jvm_args,omitempty" doc:"Arguments for the JVM, such as -Xmx1g."`
	Env       Env      `json:"env,omitempty" doc:"Environment variables. Values may hold ${secret:name}."`
	Dir       string   `json:"dir,omitempty" doc:"The working folder, inside a path granted with --job-path. By default a folder of the task's own."`
	ColdStart bool     `json:"cold_start,omitempty" doc:"Start the JVM at the due time, not shortly before it."`
}

// CommandAction runs a program. It succeeds on exit code 0.
type CommandAction struct {
	Shell string   `json:"shell,omitempty" doc:"A line for sh -c." example:"date >> seen.txt"`
	Argv  []string `json:"argv,omitempty" doc:"A program and its arguments, with no shell."`
	Env   Env      `json:"env,omitempty" doc:"Environment variables. Values may hold ${secret:name}."`
	Dir   string   `json:"dir,omitempty" doc:"The working folder, inside a path granted with --job-path. By default a folder of the task's own."`
	Stdin string   `json:"stdin,omitempty" doc:"Text for standard input."`
}

// HTTPAction makes one request for each attempt.
type HTTPAction struct {
	URL             string          `json:"url" doc:"An http or https URL. It may hold ${secret:name}." example:"https://example.com/hooks/remind"`
	Method          string          `json:"method,omitempty" doc:"POST by default."`
	Headers         Headers         `json:"headers,omitempty" doc:"Values may hold ${secret:name}."`
	Body            string          `json:"body,omitempty" doc:"The body as text. It may hold ${secret:name}."`
	JSON            json.RawMessage `json:"json,omitempty" doc:"The body as any JSON value, sent as application/json."`
	SigningSecret   string          `json:"signing_secret,omitempty" doc:"The name of a secret that signs each request, as Standard Webhooks describes."`
	FollowRedirects bool            `json:"follow_redirects,omitempty" doc:"Follow up to 10 redirects."`
	SuccessBelow    int             `json:"success_below,omitempty" doc:"A status from 200 up to, but not including, this one succeeds. 300 by default."`
}

// NATSAction publishes one message for each attempt.
type NATSAction struct {
	Subject string  `json:"subject" doc:"A subject under belfry.out." example:"belfry.out.invoices.due"`
	Headers Headers `json:"headers,omitempty" doc:"Values may hold ${secret:name}."`
	Data    string  `json:"data,omitempty" doc:"The message's text. It may hold ${secret:name}."`
}
