package web

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/schedule"
)

// binding ties one value to the text of its form field.
type binding struct {
	// name is the value's place in a task, as a refusal gives it.
	name string
	text string
	set  func(text string) error
	// oneLine is set for a value that may be shown in an input.
	oneLine bool
}

// untouched reports whether a browser sends this text for a field that nobody
// typed in. HTML cannot carry a NUL, and an input drops line breaks.
func (b binding) untouched(text string) bool {
	shown := strings.ReplaceAll(unixLines(b.text), "\x00", "\uFFFD")
	return text == shown || b.oneLine && text == strings.ReplaceAll(shown, "\n", "")
}

// bindText keeps what is typed exactly.
func bindText(name string, value reflect.Value) binding {
	return binding{name: name, text: value.String(), set: func(text string) error {
		value.SetString(text)
		return nil
	}}
}

// bindWord drops the blanks that come with pasting.
func bindWord(name string, value reflect.Value) binding {
	return binding{name: name, text: value.String(), oneLine: true, set: func(text string) error {
		value.SetString(strings.TrimSpace(text))
		return nil
	}}
}

// bindBool reads a choice between "" and "true".
func bindBool(name string, value *bool) binding {
	return binding{name: name, text: map[bool]string{true: "true"}[*value], set: func(text string) error {
		*value = text == "true"
		return nil
	}}
}

// number reads a field in which nothing means zero.
func number[T int | float64](text, name string, parse func(string) (T, error)) (T, error) {
	n, err := parse(cmp.Or(strings.TrimSpace(text), "0"))
	if err != nil || n != n { //nolint:gocritic // NaN differs from itself
		return 0, problem.Field(name, "%.40q is not a number that fits here", text).Try("write digits, with a point for any fraction")
	}
	return n, nil
}

func parseFloat(text string) (float64, error) { return strconv.ParseFloat(text, 64) }

func digits(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}

func bindNumber(name string, value reflect.Value) binding {
	return binding{name: name, text: digits(int(value.Int())), set: func(text string) error {
		n, err := number(text, name, strconv.Atoi)
		value.SetInt(int64(n))
		return err
	}}
}

func bindJSON(name string, value *json.RawMessage) binding {
	return binding{name: name, text: string(*value), set: func(text string) error {
		*value = nil
		if strings.TrimSpace(text) == "" {
			return nil
		}
		if err := json.Unmarshal([]byte(text), value); err != nil {
			return problem.Field(name, "this is not JSON: %v", err)
		}
		return nil
	}}
}

// quoted writes a value so that it fits on a line and unquoted gives it back.
func quoted(value string) string {
	if value == "" || value != strings.TrimSpace(value) || value[0] == '"' || strings.ContainsFunc(value, unicode.IsControl) {
		return strconv.Quote(value)
	}
	return value
}

func unquoted(text string) string {
	text = strings.TrimSpace(text)
	if value, err := strconv.Unquote(text); err == nil && text[0] == '"' {
		return value
	}
	return text
}

func filledLines(text string) []string {
	return slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool { return strings.TrimSpace(line) == "" })
}

// bindLines has one entry of a list on each line.
func bindLines[T any](name string, values *[]T, write func(T) string, read func(string) (T, error)) binding {
	var lines []string
	for _, value := range *values {
		lines = append(lines, write(value))
	}
	return binding{name: name, text: strings.Join(lines, "\n"), set: func(text string) error {
		*values = nil
		for i, line := range filledLines(text) {
			value, err := read(line)
			if err != nil {
				return problem.Field(name, "entry %d: %v", i+1, err)
			}
			*values = append(*values, value)
		}
		return nil
	}}
}

func bindArgs[T ~string](name string, args *[]T) binding {
	return bindLines(name, args, func(arg T) string { return quoted(string(arg)) },
		func(line string) (T, error) { return T(unquoted(line)), nil })
}

// bindPairs has a name, a separator and a value on each line.
func bindPairs[M ~map[string]string](name string, pairs *M, separator string) binding {
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(*pairs)) {
		lines = append(lines, key+separator+quoted((*pairs)[key]))
	}
	return binding{name: name, text: strings.Join(lines, "\n"), set: func(text string) error {
		*pairs = M{}
		for i, line := range filledLines(text) {
			key, value, found := strings.Cut(line, strings.TrimSpace(separator))
			key = strings.TrimSpace(key)
			if _, twice := (*pairs)[key]; twice {
				return problem.Field(name, "%.80q is given twice", key)
			} else if !found {
				return problem.Field(name, "entry %d has no %q", i+1, strings.TrimSpace(separator)).Try("write each line like name%svalue", separator)
			}
			(*pairs)[key] = unquoted(value)
		}
		return nil
	}}
}

func writeDayRule(rule schedule.DayRule) string { return strings.Join(schedule.TypeDayRule(rule), " ") }

func readDayRule(line string) (schedule.DayRule, error) {
	rule, err := schedule.ParseDayRule(strings.Fields(line))
	if errors.Is(err, schedule.ErrRepeatedField) {
		return rule, fmt.Errorf("%w, so put each on a line of its own", err)
	}
	return rule, err
}
