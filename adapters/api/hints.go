package api

import (
	"cmp"
	"strings"

	"github.com/belfry/belfry/domain/problem"
)

// The interfaces, as an Event's Via names them.
const (
	ViaREST    = "rest"
	ViaNATS    = "nats"
	ViaCLI     = "cli"
	ViaConsole = "console"
)

// wording is what each interface says. Where one is empty, the general words stand.
type wording struct{ rest, nats, cli, console string }

func (w wording) in(via string) string {
	switch via {
	case ViaREST:
		return w.rest
	case ViaNATS:
		return w.nats
	case ViaCLI:
		return w.cli
	case ViaConsole:
		return w.console
	}
	return ""
}

// hints words each step. {name} stands for the object's name.
var hints = map[problem.Step]wording{
	problem.UploadJar: {
		rest: "upload it with PUT /v1/jars/{name}", nats: "upload it over REST, with PUT /v1/jars/{name}",
		cli: "upload it with 'belfry jar upload FILE --name {name}'", console: "upload it on the Jars page",
	},
	problem.AddSecret: {
		rest: "add it with PUT /v1/secrets/{name}", nats: "add it with belfry.cmd.secret.put",
		cli: "add it with 'belfry secret set {name}'", console: "add it on the Secrets page",
	},
	problem.AddCalendar: {
		rest: "an admin adds one with PUT /v1/calendars/{name}", nats: "an admin adds one with belfry.cmd.calendar.put",
		cli: "an admin adds one with 'belfry calendar set'", console: "an admin adds one on the Calendars page",
	},
	problem.ReplaceTask: {
		rest: "replace it with PUT /v1/tasks/{name}", nats: "replace it with belfry.cmd.task.put",
		cli: "change it with 'belfry task edit {name}' or 'belfry apply'",
	},
	problem.RenameTask: {rest: "rename a task with PATCH", nats: "rename a task with belfry.cmd.task.patch"},
	problem.RunNow: {
		rest: "run it now with POST /v1/tasks/{task}/run", nats: "run it now with belfry.cmd.task.run",
		cli: "run it now with 'belfry task run'",
	},
	problem.BackfillAll: {
		rest: "start the range later, or set again to run every time in it",
		nats: "start the range later, or set again to run every time in it",
		cli:  "start the range later, or add --again to run every time in it",
	},
	problem.BackfillAgain: {
		rest: "to run it once more, backfill it with again", nats: "to run it once more, backfill it with again",
		cli: "to run it once more, use 'belfry task backfill --again'",
	},
	problem.NameOwner: {
		rest:    "to reach another user's task by name, add owner=",
		nats:    "to reach another user's task by name, add the header Belfry-Owner",
		cli:     "to reach another user's task by name, add --owner",
		console: "look for it in the list of tasks",
	},
	problem.CheckSpelling: {
		rest: "check its spelling against /docs", nats: "check its spelling against /docs", cli: "check its spelling and its indent",
	},
	problem.SendToken: {
		rest: "send Authorization: Bearer TOKEN; the admin's is in admin.token in the data folder",
		nats: "send Authorization: Bearer TOKEN; the admin's is in admin.token in the data folder",
		cli:  "give one with --token; the admin's is in admin.token in the data folder",
	},
	problem.SendVersion: {rest: `send its ETag as If-Match, such as "3"`, nats: "send its version as If-Match, such as 3"},
	problem.Resend: {
		rest: "send it again; with an Idempotency-Key that is always safe",
		nats: "send it again; with an Idempotency-Key that is always safe",
	},
	problem.KeepCursor: {rest: "pass the value of next unchanged"},
}

// reasonInput is what the interfaces without headers call Belfry-Reason.
var reasonInput = wording{cli: "--reason", console: "reason"}

// ProblemVia renders any error in the words of one interface.
func ProblemVia(via string, err error) *Problem {
	p, refusal := ProblemOf(err), problem.From(err)
	if hint := hints[problem.Step(p.Hint)].in(via); hint != "" {
		p.Hint = strings.ReplaceAll(hint, "{name}", refusal.Object)
	}
	if p.Location == "Belfry-Reason" {
		p.Location = cmp.Or(reasonInput.in(via), p.Location)
	}
	return p
}
