package cli

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/belfry/belfry/domain/task"
)

var plainName = regexp.MustCompile(`^[\w-]+$`)

// change is one field that differs. From is absent from a new field, and To from one that has gone.
type change struct {
	Field string          `json:"field"`
	From  json.RawMessage `json:"from,omitempty"`
	To    json.RawMessage `json:"to,omitempty"`
}

func (c change) String() string {
	switch {
	case c.From == nil:
		return "+ " + c.Field + ": " + string(c.To)
	case c.To == nil:
		return "- " + c.Field + ": " + string(c.From)
	}
	return "~ " + c.Field + ": " + string(c.From) + " -> " + string(c.To)
}

// printChanges prints changes with say or note.
func printChanges(line func(string, ...any), changes []change) {
	for _, c := range changes {
		c.From, c.To = brief(c.From, c.To), brief(c.To, c.From)
		line("    %s", c)
	}
}

// brief shortens a long value to the part where it starts to differ from other.
func brief(value, other json.RawMessage) json.RawMessage {
	const most, before = 200, 30
	text, same := []rune(string(value)), 0
	if len(text) <= most {
		return value
	}
	for _, r := range string(other) {
		if same == len(text) || text[same] != r {
			break
		}
		same++
	}
	if same > most-before {
		text = append([]rune("…"), text[same-before:]...)
	}
	return []byte(shorten(string(text), most))
}

// changesTo lists what saving next would change in a stored task. The start and
// the zone that next leaves out are kept, as the server keeps them.
func changesTo(stored, next task.Spec) []change {
	next.Schedule = next.Schedule.WithDefaults(time.Now(), "", &stored.Schedule)
	return diff(&stored, &next)
}

// diff compares two values field by field, as JSON shows them. nil has no fields.
func diff[T any](before, after *T) []change {
	old, changes := fieldsOf(before), fieldsOf(after)
	was := make(map[string]json.RawMessage, len(old))
	for _, f := range old {
		was[f.Field] = f.To
	}
	for i := range changes {
		changes[i].From = was[changes[i].Field]
		delete(was, changes[i].Field)
	}
	for _, f := range old {
		if was[f.Field] != nil {
			changes = append(changes, change{Field: f.Field, From: f.To})
		}
	}
	return slices.DeleteFunc(changes, func(c change) bool { return bytes.Equal(c.From, c.To) })
}

// fieldsOf lists a value's fields in order, each as new. A list is one field.
func fieldsOf[T any](value *T) []change {
	if value == nil {
		return nil
	}
	text, _ := json.Marshal(value) // it came from JSON or from flags
	return flatten(nil, "", text)
}

// flatten ignores errors, since json.Marshal wrote the text.
func flatten(fields []change, at string, text jsontext.Value) []change {
	if text.Kind() != '{' || len(text) == len("{}") {
		text = text.Clone()
		_ = text.Format(jsontext.PreserveRawStrings(false)) // one spelling for each string
		return append(fields, change{Field: at, To: json.RawMessage(text)})
	}
	in := jsontext.NewDecoder(bytes.NewReader(text), jsontext.AllowDuplicateNames(true))
	for _, _ = in.ReadToken(); in.PeekKind() == '"'; {
		token, _ := in.ReadToken()
		name := token.String()
		if !plainName.MatchString(name) {
			name = strconv.Quote(name)
		}
		value, _ := in.ReadValue()
		fields = flatten(fields, strings.TrimPrefix(at+"."+name, "."), value)
	}
	return fields
}
