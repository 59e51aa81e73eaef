package schedule

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// ErrRepeatedField refuses words that would need two rules.
var ErrRepeatedField = errors.New("a rule can have only one")

// dayField is a field of a DayRule, under its name in JSON. It is text or a number.
type dayField struct {
	name   string
	text   *string
	number *Positive
}

func fieldsOf(r *DayRule) []dayField {
	return []dayField{
		{name: "date", text: &r.Date}, {name: "nth", text: (*string)(&r.Nth)}, {name: "weekday", text: &r.Weekday},
		{name: "day_type", text: &r.DayType},
		{name: "day", number: &r.Day}, {name: "month", text: (*string)(&r.Month)}, {name: "year", number: &r.Year},
	}
}

func (f dayField) value() string {
	switch {
	case f.text != nil:
		return strings.TrimSpace(*f.text)
	case *f.number != 0:
		return strconv.Itoa(int(*f.number))
	}
	return ""
}

// bareWord gives the field and the value that a word means if it names no field.
func bareWord(word string) (name, value string) {
	singular := strings.TrimSuffix(word, "s")
	switch _, isMonth := parseMonth(word); {
	case strings.ContainsAny(word, "0123456789"):
		return "date", word
	case isMonth:
		return "month", word
	case keyword(singular) == "weekday" || keyword(singular) == "weekend":
		return "day_type", singular
	}
	return "weekday", singular
}

// ParseDayRule reads a rule as people type it. Each word is field=value, such as
// day=25, or a date, a month, a weekday or a day type by itself. The values are
// left for [Compile] to check.
func ParseDayRule(words []string) (r DayRule, err error) {
	fields := fieldsOf(&r)
	for _, word := range words {
		name, value, named := strings.Cut(strings.TrimSpace(word), "=")
		if !named {
			name, value = bareWord(name)
		}
		i := slices.IndexFunc(fields, func(f dayField) bool { return f.name == keyword(name) })
		switch {
		case i < 0:
			return r, fmt.Errorf("%.40q is not one of date, day, weekday, day_type, month, year and nth", name)
		case fields[i].value() != "":
			return r, fmt.Errorf("%w %s", ErrRepeatedField, fields[i].name)
		case fields[i].text != nil:
			*fields[i].text = value
		case fields[i].number.UnmarshalJSON([]byte(value)) != nil:
			return r, fmt.Errorf("%s is a whole number, 1 or more", fields[i].name)
		}
	}
	return r, nil
}

// TypeDayRule is the inverse of [ParseDayRule].
func TypeDayRule(r DayRule) (words []string) {
	for _, f := range fieldsOf(&r) {
		value := f.value()
		if name, bare := bareWord(value); value != "" && name == f.name && bare == value {
			words = append(words, value)
		} else if value != "" {
			words = append(words, f.name+"="+value)
		}
	}
	return words
}
