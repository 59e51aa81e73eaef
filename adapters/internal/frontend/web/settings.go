package web

import (
	"cmp"
	"encoding/json"

	"github.com/goccy/go-json/jsontext"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/domain/task"
)

// setting is one value of a task, under its place in the task's JSON.
type setting struct{ Name, Value string }

// flatten lists every value, so that no field that a task gains is left out of a page.
func flatten[T any](of T) (all []setting) {
	for _, f := range api.Fields(&of) {
		all = append(all, setting{f.Field, readable(f.To)})
	}
	return all
}

func readable(raw json.RawMessage) (text string) {
	value := jsontext.Value(raw).Clone()
	if value.Kind() == '"' && json.Unmarshal(value, &text) == nil {
		return cmp.Or(text, `""`)
	}
	_ = value.Format(jsontext.SpaceAfterComma(true), jsontext.SpaceAfterColon(true)) // only an absent value fails, and stays empty
	return string(value)
}

// settings is a task's definition, without what its page has as a heading.
func settings(spec task.Spec) []setting {
	spec.Name, spec.Description = "", ""
	return flatten(spec)
}

// difference is a value that a change added, removed or replaced.
type difference struct{ Name, Before, After string }

func diff(c api.Change) (all []difference) {
	for _, d := range c.Fields {
		all = append(all, difference{d.Field, readable(d.From), readable(d.To)})
	}
	return all
}
