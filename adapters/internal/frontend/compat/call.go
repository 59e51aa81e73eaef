package compat

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"iter"
	"net/http"

	"github.com/goccy/go-json/jsontext"
	json "github.com/goccy/go-json/v2"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/frontend/rest"
	"github.com/belfry/belfry/adapters/internal/service"
	"github.com/belfry/belfry/domain/task"
)

const jsonType = "application/json"

// A receiver's response body need not be UTF-8.
var encoding = json.JoinOptions(jsontext.AllowInvalidUTF8(true), json.Deterministic(true))

// Call is one request to a dialect.
type Call struct {
	context.Context
	// Caller is nil on a public route.
	Caller   *service.Caller
	Request  *http.Request
	Response http.ResponseWriter

	status    int
	streaming bool
}

// Lenient is embedded in a body to ignore unknown keys, as the originals do.
type Lenient struct {
	Unknown jsontext.Value `json:",embed" hidden:"true" required:"false"`
	_       struct{}       `additionalProperties:"true"`
}

// Decode reads the request's JSON.
func Decode[T any](c *Call) (given T, err error) {
	body, err := rest.ReadBody(c.Response, c.Request, task.MaxSize)
	if err == nil {
		err = api.Decode(body, &given)
	}
	return given, err
}

// Literal respells JSON so that ${secret:name} in it is sent as it stands. The
// originals' clients pass on their own users' text, and know nothing of secrets.
func Literal(text []byte) []byte {
	return bytes.ReplaceAll(text, []byte("${secret:"), []byte(`\u0024{secret:`))
}

// Text answers with the route's status and plain text.
func (c *Call) Text(text string) error {
	c.Response.Header().Set("Content-Type", "text/plain; charset=utf-8")
	c.Response.WriteHeader(c.status)
	_, _ = io.WriteString(c.Response, text) // the client has gone
	return nil
}

// Answer answers with the route's status and JSON.
func Answer[T any](c *Call, body T) error { return AnswerWith(c, c.status, body) }

// AnswerWith answers with another status.
func AnswerWith[T any](c *Call, status int, body T) error {
	c.Response.Header().Set("Content-Type", jsonType)
	c.Response.WriteHeader(status)
	_ = json.MarshalWrite(c.Response, body, encoding) // the client has gone
	return nil
}

// List streams an array, so that its length costs no memory.
func List[T any](c *Call, items iter.Seq2[T, error]) error {
	c.Response.Header().Set("Content-Type", jsonType)
	out := bufio.NewWriterSize(listWriter{c}, 32<<10)
	_ = out.WriteByte('[') // a bufio.Writer repeats its first error
	separator := ""
	for item, err := range items {
		if err != nil {
			return err
		}
		_, _ = out.WriteString(separator)
		separator, err = ",", json.MarshalWrite(out, item, encoding)
		if err != nil {
			return err
		}
	}
	_ = out.WriteByte(']')
	return out.Flush()
}

// listWriter notes the point after which an error can no longer be answered.
type listWriter struct{ *Call }

func (w listWriter) Write(p []byte) (int, error) {
	w.streaming = true
	return rest.Stream{ResponseWriter: w.Response}.Write(p)
}
