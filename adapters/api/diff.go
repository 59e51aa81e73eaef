package api

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-json/jsontext"
)

var plainName = regexp.MustCompile(`^[\w-]+$`)

// Difference is one field that differs. From is absent from a new field, and To from one that has gone.
type Difference struct {
	Field string          `json:"field"`
	From  json.RawMessage `json:"from,omitempty"`
	To    json.RawMessage `json:"to,omitempty"`
}

// Diff compares two values field by field, as JSON shows them. nil has no fields.
func Diff[T any](before, after *T) []Difference {
	old, changes := Fields(before), Fields(after)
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
			changes = append(changes, Difference{Field: f.Field, From: f.To})
		}
	}
	return slices.DeleteFunc(changes, func(c Difference) bool { return bytes.Equal(c.From, c.To) })
}

// Fields lists a value's fields in order, each as new. A list is one field.
func Fields[T any](value *T) []Difference {
	if value == nil {
		return nil
	}
	text, _ := json.Marshal(value) // it came from JSON or from flags
	return flatten(nil, "", text)
}

// flatten ignores errors, since json.Marshal wrote the text.
func flatten(fields []Difference, at string, text jsontext.Value) []Difference {
	if text.Kind() != '{' || len(text) == len("{}") {
		text = text.Clone()
		_ = text.Format(jsontext.PreserveRawStrings(false)) // one spelling for each string
		return append(fields, Difference{Field: at, To: json.RawMessage(text)})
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
