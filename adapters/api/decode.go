package api

import (
	"bytes"
	"errors"
	"reflect"
	"strconv"
	"strings"

	"github.com/goccy/go-json/jsontext"
	json "github.com/goccy/go-json/v2"

	"github.com/belfry/belfry/domain/problem"
)

var strict = json.RejectUnknownMembers(true)

// Decode reads a caller's JSON. A refusal names the field and never repeats its
// value, which could be a password.
func Decode[T any](body []byte, into *T) error {
	body = bytes.TrimPrefix(body, []byte("\uFEFF")) // as Windows editors save it
	err := json.Unmarshal(body, into, strict)
	if err == nil {
		return nil
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if errors.Is(err, jsontext.ErrDuplicateName) {
			return problem.Field(location(syntax.JSONPointer), "this field is given twice")
		}
		read := body[:min(int(syntax.ByteOffset), len(body))]
		return problem.New(problem.Malformed, "the body is not valid JSON in UTF-8: it breaks at line %d, column %d",
			1+bytes.Count(read, []byte("\n")), len(read)-bytes.LastIndexByte(read, '\n')).At(location(syntax.JSONPointer))
	}
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return problem.New(problem.Malformed, "the body is not valid JSON")
	}
	at := location(semantic.JSONPointer)
	if refusal, ok := errors.AsType[*problem.Error](err); ok {
		return &problem.Error{Code: problem.Invalid, Message: refusal.Message, Location: at, Hint: refusal.Hint}
	}
	if errors.Is(err, json.ErrUnknownName) {
		return problem.Field(at, "there is no field %.80q here", semantic.JSONPointer.LastToken()).Suggest(problem.CheckSpelling, "")
	}
	return problem.Field(at, "must be %s", expected(semantic.GoType))
}

func location(pointer jsontext.Pointer) string {
	var path strings.Builder
	for token := range pointer.Tokens() {
		if _, err := strconv.Atoi(token); err == nil {
			path.WriteString("[" + token + "]")
		} else {
			path.WriteString("." + token[:min(len(token), 80)])
		}
	}
	return strings.TrimPrefix(path.String(), ".")
}

func expected(t reflect.Type) string {
	if t == nil {
		return "of another type"
	}
	switch t.Kind() {
	case reflect.String:
		return "text, in quotes"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list"
	case reflect.Struct, reflect.Map:
		return "an object"
	case reflect.Float64:
		return "a number"
	default:
		return "a whole number"
	}
}
