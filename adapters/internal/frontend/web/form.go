package web

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/service"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/task"
)

func (c *Console) formRoutes() {
	c.handle("GET /ui/new", c.taskForm)
	c.handle("GET /ui/tasks/{task}/edit", c.taskForm)
	c.handle("POST /ui/tasks", c.createTask)
	c.handle("POST /ui/tasks/{task}", c.editTask)
	c.handle("POST /ui/preview", c.preview)
}

// control is one labelled field of a form.
type control struct {
	Name, Label, Example, Hint, Value string
	Options                           []option
}

type option struct{ Value, Label string }

// input is a field of one of the small forms.
func input(name, label, value string) control { return control{Name: name, Label: label, Value: value} }

// Like adds an example, which shows while the field is empty.
func (c control) Like(example string) control {
	c.Example = example
	return c
}

// Help adds a line below the field.
func (c control) Help(hint string) control {
	c.Hint = hint
	return c
}

// Of adds choices, each a value or value|label. The field's own value is always
// among them, so that showing a form never changes it.
func (c control) Of(choices []string) control {
	for _, choice := range choices {
		value, label, _ := strings.Cut(choice, "|")
		c.Options = append(c.Options, option{value, cmp.Or(label, value)})
	}
	if !slices.ContainsFunc(c.Options, func(o option) bool { return o.Value == c.Value }) {
		c.Options = append(c.Options, option{c.Value, c.Value})
	}
	return c
}

type formPage struct {
	// Task has no id if it is new.
	Task            api.Task
	Jars, Calendars []string
	Preview         preview
	values          map[string]string
}

// Field is the control for one of the task's values.
func (p formPage) Field(name, label string) control { return input(name, label, p.values[name]) }

// Any reports whether one of the fields has a value, so that its group starts open.
func (p formPage) Any(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return p.values[name] != "" })
}

type preview struct {
	Month   api.Month
	Refusal *api.Problem
}

func (c *Console) taskForm(r *request) (err error) {
	page := formPage{Jars: []string{"|Choose a jar"}, Calendars: []string{"|None"}, values: map[string]string{}}
	r.Owner = "me"
	if ref := r.path("task"); ref != "" {
		if page.Task, err = c.service.Task(r.Caller, ref); err != nil {
			return err
		}
		r.Owner = page.Task.Owner
	} else {
		page.Task.Schedule = schedule.Spec{Cron: "0 9 * * MON-FRI", Timezone: r.zone().String()}
		page.Task.Action.Jar = (&task.JarAction{Name: r.query("jar")})
		if !r.User.Role.Operates() {
			page.Task.Action = task.Action{HTTP: new(task.HTTPAction)}
		}
	}
	for _, b := range draftOf(page.Task.Spec).bindings {
		page.values[b.name] = b.text
	}
	jars, jarsErr := c.service.Jars(r.Caller, service.Paging{Limit: api.MaxPageSize})
	calendars, calendarsErr := c.service.Calendars(r.Caller, service.Paging{Limit: api.MaxPageSize})
	page.Preview, err = c.previewOf(r, page.Task.Schedule, page.Task.ID, r.query("month"))
	if err = cmp.Or(err, jarsErr, calendarsErr); err != nil {
		return err
	}
	for _, jar := range jars.Items {
		page.Jars = append(page.Jars, jar.Name)
	}
	for _, calendar := range calendars.Items {
		page.Calendars = append(page.Calendars, calendar.Name)
	}
	return r.show("form", page)
}

func (c *Console) previewOf(r *request, spec schedule.Spec, ref, month string) (p preview, err error) {
	p.Month, err = c.service.Month(r.Caller, spec, ref, month)
	p.Refusal, err = aside(err)
	return p, err
}

func (c *Console) preview(r *request) (err error) {
	var current api.Task
	if ref := r.field("id"); ref != "" {
		if current, err = c.service.Task(r.Caller, ref); err != nil {
			return err
		}
	}
	d := draftOf(current.Spec)
	if err := d.apply(scheduleOnly(r.in.PostForm)); err != nil {
		return r.show("preview", preview{Refusal: api.ProblemVia(api.ViaConsole, err)})
	}
	p, err := c.previewOf(r, d.Schedule, current.ID, r.query("month"))
	if err != nil {
		return err
	}
	return r.show("preview", p)
}

func (c *Console) createTask(r *request) error {
	d := draftOf(task.Spec{})
	if err := d.apply(r.in.PostForm); err != nil {
		return err
	}
	t, err := c.service.CreateTask(r, r.Caller, &api.Task{Spec: d.spec()})
	return r.done(err, taskPath(t.ID), "Scheduled %s.", title(t))
}

func (c *Console) editTask(r *request) error {
	r.IfMatch = r.field("version")
	t, _, err := c.service.EditTask(r, r.Caller, r.path("task"), nil, func(current *api.Task) (service.Edit, error) {
		if current == nil {
			return service.Edit{}, ledger.Missing("task", r.path("task"))
		}
		d := draftOf(current.Spec)
		err := d.apply(r.in.PostForm)
		return service.Edit{Task: api.Task{Spec: d.spec(), Owner: r.field("owner")}}, err
	})
	if errors.Is(err, problem.VersionMismatch) {
		return problem.New(problem.VersionMismatch, "someone changed this task after you opened the form").
			Try("open it again in another tab, and make your changes there")
	}
	return r.done(err, taskPath(t.ID), "Saved %s.", title(t))
}
