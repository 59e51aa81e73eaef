package web

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/task"
)

// draft is a task as the form holds it: every kind of schedule and action side
// by side, and the choice between them.
type draft struct {
	task.Spec
	// when and does name the chosen kinds.
	when, does string
	// bindings has one for each field of a task, so the form needs only to place it.
	bindings []binding
}

func draftOf(spec task.Spec) *draft {
	d := &draft{Spec: spec, when: "cron", does: string(cmp.Or(spec.Action.Kind(), task.KindJar))}
	for kind, rule := range d.rules() {
		if *rule != "" {
			d.when = kind
		}
	}
	// The choices come first, because apply needs them for the rest.
	d.bindings = []binding{bindWord("when", reflect.ValueOf(&d.when).Elem()), bindWord("does", reflect.ValueOf(&d.does).Elem())}
	d.bindings = append(d.bindings, bindStruct("", reflect.ValueOf(&d.Spec).Elem())...)
	return d
}

func (d *draft) rules() map[string]*string {
	s := &d.Schedule
	return map[string]*string{"at": &s.At, "every": &s.Every, "after_finish": &s.AfterFinish, "cron": &s.Cron, "rrule": &s.RRule}
}

// apply takes over the fields that the user changed. The rest stay exactly as they were.
func (d *draft) apply(form url.Values) error {
	notified := d.Notify.URL != ""
	for _, b := range d.bindings {
		unchosen := strings.HasPrefix(b.name, "action.") && !strings.HasPrefix(b.name, "action."+d.does+".")
		text := unixLines(form.Get(b.name))
		if form.Has(b.name) && !unchosen && !b.untouched(text) {
			if err := b.set(text); err != nil {
				return err
			}
		}
	}
	if notified && d.Notify.URL == "" {
		d.Notify.On = nil // clearing the address ends the reports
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

// spec is the task, without the kinds of action that were not chosen and the groups that are empty.
func (d *draft) spec() task.Spec {
	spec := d.Spec
	for field, action := range reflect.ValueOf(&spec.Action).Elem().Fields() {
		if jsonName(field) != d.does {
			action.SetZero()
		}
	}
	for _, group := range reflect.ValueOf(&spec).Elem().Fields() {
		if group.Kind() == reflect.Pointer && group.Elem().IsZero() {
			group.SetZero()
		}
	}
	return spec
}

func jsonName(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return name
}

// bindStruct binds each field under its path in JSON. Each pointer gets a copy
// of its struct, or an empty one, so that its fields can be set.
func bindStruct(prefix string, of reflect.Value) (all []binding) {
	for field, value := range of.Fields() {
		name := prefix + jsonName(field)
		if value.Kind() == reflect.Pointer {
			own := reflect.New(field.Type.Elem())
			if !value.IsNil() {
				own.Elem().Set(value.Elem())
			}
			value.Set(own)
			value = own.Elem()
		}
		switch {
		case value.Kind() == reflect.Struct:
			all = append(all, bindStruct(name+".", value)...)
		case field.Tag.Get("verbatim") != "":
			all = append(all, bindText(name, value))
		default:
			all = append(all, bindValue(name, value))
		}
	}
	return all
}

func bindValue(name string, value reflect.Value) binding {
	switch p := value.Addr().Interface().(type) {
	case *bool:
		return bindBool(name, p)
	case *json.RawMessage:
		return bindJSON(name, p)
	case *[]string:
		return bindArgs(name, p)
	case *[]task.Trouble:
		return bindArgs(name, p)
	case *[]schedule.DayRule:
		return bindLines(name, p, writeDayRule, readDayRule)
	case *task.Env:
		return bindPairs(name, p, "=")
	case *task.Labels:
		return bindPairs(name, p, "=")
	case *task.Headers:
		return bindPairs(name, p, ": ")
	}
	switch value.Kind() {
	case reflect.String:
		return bindWord(name, value)
	case reflect.Int:
		return bindNumber(name, value)
	default:
		panic(fmt.Sprintf("the form cannot hold %s, a %s", name, value.Type()))
	}
}
