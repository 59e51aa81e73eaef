package web

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/belfry/belfry/domain/task"
)

// draft is a task as the form holds it: every kind of schedule and action side
// by side, and the choice between them.
type draft struct {
	task.Spec
	// when and does name the chosen kinds.
	when, does string
	jar        task.JarAction
	command    task.CommandAction
	http       task.HTTPAction
	nats       task.NATSAction
	retry      task.Retry
	notify     task.Notify
}

func draftOf(spec task.Spec) *draft {
	d := &draft{Spec: spec, when: "cron", does: "jar", retry: *cmp.Or(spec.Retry, new(task.Retry)), notify: *cmp.Or(spec.Notify, new(task.Notify))}
	for kind, rule := range d.rules() {
		if *rule != "" {
			d.when = kind
		}
	}
	switch a := spec.Action; {
	case a.Jar != nil:
		d.jar = *a.Jar
	case a.Command != nil:
		d.does, d.command = "command", *a.Command
	case a.HTTP != nil:
		d.does, d.http = "http", *a.HTTP
	case a.NATS != nil:
		d.does, d.nats = "nats", *a.NATS
	}
	return d
}

func (d *draft) rules() map[string]*string {
	s := &d.Schedule
	return map[string]*string{"at": &s.At, "every": &s.Every, "after_finish": &s.AfterFinish, "cron": &s.Cron, "rrule": &s.RRule}
}

func (d *draft) bindings() []binding {
	s := &d.Schedule
	all := []binding{
		bindWord("name", &d.Name), bindText("description", &d.Description), bindWord("when", &d.when), bindWord("does", &d.does),

		bindWord("schedule.dialect", &s.Dialect),
		bindWord("schedule.timezone", &s.Timezone), bindWord("schedule.start", &s.Start), bindWord("schedule.end", &s.End),
		bindNumber("schedule.count", (*int)(&s.Count)), bindWord("schedule.calendar", &s.Calendar), bindWord("schedule.roll", &s.Roll),
		bindLines("schedule.only", &s.Only, writeDayRule, readDayRule), bindLines("schedule.except", &s.Except, writeDayRule, readDayRule),

		bindWord("action.jar.name", &d.jar.Name), bindWord("action.jar.digest", &d.jar.Digest), bindArgs("action.jar.args", &d.jar.Args),
		bindArgs("action.jar.jvm_args", &d.jar.JVMArgs), bindPairs("action.jar.env", &d.jar.Env, "="), bindWord("action.jar.dir", &d.jar.Dir),

		bindText("action.command.shell", &d.command.Shell), bindArgs("action.command.argv", &d.command.Argv),
		bindPairs("action.command.env", &d.command.Env, "="), bindWord("action.command.dir", &d.command.Dir), bindText("action.command.stdin", &d.command.Stdin),

		bindWord("action.http.url", &d.http.URL), bindWord("action.http.method", &d.http.Method), bindPairs("action.http.headers", &d.http.Headers, ": "),
		bindText("action.http.body", &d.http.Body), bindJSON("action.http.json", &d.http.JSON), bindWord("action.http.signing_secret", &d.http.SigningSecret),

		bindWord("action.nats.subject", &d.nats.Subject), bindPairs("action.nats.headers", &d.nats.Headers, ": "), bindText("action.nats.data", &d.nats.Data),

		bindWord("timeout", &d.Timeout), bindNumber("retry.max_attempts", (*int)(&d.retry.MaxAttempts)), bindWord("retry.backoff", &d.retry.Backoff),
		bindWord("on_lost", &d.OnLost), bindWord("on_failure", &d.OnFailure), bindWord("overlap", &d.Overlap), bindWord("catch_up", &d.CatchUp),
		bindWord("catch_up_window", &d.CatchUpWindow), bindWord("jitter", &d.Jitter), bindWord("notify.url", &d.notify.URL),
		bindWord("queue", &d.Queue), bindPairs("labels", &d.Labels, "="),
	}
	for kind, rule := range d.rules() {
		all = append(all, bindWord("schedule."+kind, rule))
	}
	return all
}

// apply takes over the fields that the user changed. The rest, and all that the
// form does not show, stay exactly as they were.
func (d *draft) apply(form url.Values) error {
	for _, b := range d.bindings() {
		unchosen := strings.HasPrefix(b.name, "action.") && !strings.HasPrefix(b.name, "action."+d.does+".")
		if text := unixLines(form.Get(b.name)); form.Has(b.name) && !unchosen && text != unixLines(b.text) {
			if err := b.set(text); err != nil {
				return err
			}
		}
	}
	for kind, rule := range d.rules() {
		if kind != d.when {
			*rule = ""
		}
	}
	if d.when != "cron" {
		d.Schedule.Dialect = ""
	}
	return nil
}

// scheduleOnly drops the fields that a preview does not need, and that may be half typed.
func scheduleOnly(form url.Values) url.Values {
	kept := url.Values{}
	for name, values := range form {
		if name == "when" || strings.HasPrefix(name, "schedule.") {
			kept[name] = slices.Clone(values)
		}
	}
	return kept
}

func (d *draft) spec() task.Spec {
	spec := d.Spec
	spec.Action = map[string]task.Action{"jar": {Jar: &d.jar}, "command": {Command: &d.command}, "http": {HTTP: &d.http}, "nats": {NATS: &d.nats}}[d.does]
	spec.Retry, spec.Notify = nil, nil
	if d.retry != (task.Retry{}) {
		spec.Retry = &d.retry
	}
	if d.notify.URL != "" {
		spec.Notify = &d.notify
	}
	return spec
}
