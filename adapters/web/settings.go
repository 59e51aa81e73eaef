package web

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/domain/task"
)

// setting is one value of a task, under its place in the task's JSON.
type setting struct{ Name, Value string }

// flatten lists every value, so that no field that a task gains is left out of a page or a diff.
func flatten[T any](of T) (all []setting) {
	text, _ := json.Marshal(of) // it was read from JSON
	in := jsontext.NewDecoder(bytes.NewReader(text))
	var walk func(name string)
	walk = func(name string) {
		if in.PeekKind() != '{' || name == "action.http.json" {
			value, _ := in.ReadValue()
			all = append(all, setting{name, readable(value)})
			return
		}
		for _, _ = in.ReadToken(); in.PeekKind() == '"'; {
			key, _ := in.ReadToken()
			walk(strings.TrimPrefix(name+"."+key.String(), "."))
		}
		_, _ = in.ReadToken()
	}
	walk("")
	return all
}

func readable(value jsontext.Value) (text string) {
	if value.Kind() == '"' && json.Unmarshal(value, &text) == nil {
		return cmp.Or(text, `""`)
	}
	value = value.Clone()
	_ = value.Format(jsontext.SpaceAfterComma(true), jsontext.SpaceAfterColon(true)) // it has just been read
	return string(value)
}

func inBrief(q api.Queue) string {
	var parts []string
	for _, s := range flatten(q) {
		parts = append(parts, fmt.Sprintf("%s %s", s.Name, s.Value))
	}
	return strings.Join(parts, ", ")
}

// settings is a task's definition, without what its page has as a heading.
func settings(spec task.Spec) []setting {
	spec.Name, spec.Description = "", ""
	return flatten(spec)
}

// difference is a value that a change added, removed or replaced.
type difference struct{ Name, Before, After string }

func diff(c api.Change) (all []difference) {
	if c.Data.Task == nil {
		return nil
	}
	places := map[string]int{}
	if c.Before != nil {
		for i, s := range flatten(c.Before) {
			all, places[s.Name] = append(all, difference{Name: s.Name, Before: s.Value}), i
		}
	}
	for _, s := range flatten(c.Data.Task) {
		if i, had := places[s.Name]; had {
			all[i].After = s.Value
		} else {
			all = append(all, difference{Name: s.Name, After: s.Value})
		}
	}
	return slices.DeleteFunc(all, func(d difference) bool { return d.Before == d.After })
}
