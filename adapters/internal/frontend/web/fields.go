package web

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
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
}

// bindText keeps what is typed exactly.
func bindText[T ~string](name string, value *T) binding {
	return binding{name, string(*value), func(text string) error {
		*value = T(text)
		return nil
	}}
}

// bindWord drops the blanks that come with pasting.
func bindWord[T ~string](name string, value *T) binding {
	b := bindText(name, value)
	return binding{name, b.text, func(text string) error { return b.set(strings.TrimSpace(text)) }}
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

func bindNumber(name string, value *int) binding {
	return binding{name, digits(*value), func(text string) (err error) {
		*value, err = number(text, name, strconv.Atoi)
		return err
	}}
}

func bindJSON(name string, value *json.RawMessage) binding {
	return binding{name, string(*value), func(text string) error {
		if *value = nil; strings.TrimSpace(text) == "" {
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
	return binding{name, strings.Join(lines, "\n"), func(text string) error {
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

func bindArgs(name string, args *[]string) binding {
	return bindLines(name, args, quoted, func(line string) (string, error) { return unquoted(line), nil })
}

// bindPairs has a name, a separator and a value on each line.
func bindPairs[M ~map[string]string](name string, pairs *M, separator string) binding {
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(*pairs)) {
		lines = append(lines, key+separator+quoted((*pairs)[key]))
	}
	return binding{name, strings.Join(lines, "\n"), func(text string) error {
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

func writeDayRule(rule schedule.DayRule) string { return strings.Join(rule.Typed(), " ") }

func readDayRule(line string) (schedule.DayRule, error) {
	rule, err := schedule.ParseDayRule(strings.Fields(line))
	if errors.Is(err, schedule.ErrRepeatedField) {
		return rule, fmt.Errorf("%w, so put each on a line of its own", err)
	}
	return rule, err
}
