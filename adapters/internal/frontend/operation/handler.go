package operation

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"reflect"

	"github.com/danielgtaylor/huma/v2"
	json "github.com/goccy/go-json"

	"github.com/belfry/belfry/adapters/api"
)

// Handler is a typed function, bound to HTTP and NATS by answers, does or streams.
// Each takes parameters and a body. Over HTTP huma fills the parameters from the
// path and the query; a NATS message has both in one JSON object.
type Handler struct {
	// Params, Body and Answer are its types. Body and Answer are nil where it has no such JSON.
	Params, Body, Answer reflect.Type
	// Streams is the media type of an answer that is not JSON.
	Streams string
	// Register adds it to huma. A middleware must put the *Call into the context, under CallKey.
	Register func(huma.API, huma.Operation)
	// Reply carries out a NATS command.
	Reply func(*Call, *json.Encoder) error
}

// CallKey is the context key of an HTTP request's *Call.
type CallKey struct{}

// none stands for no parameters, or no body.
type none struct{}

// Versioned is an answer that has an ETag.
type Versioned interface{ ETag() string }

type reply[T any] struct {
	Status int
	Body   T
}

// answers binds a function whose answer is JSON.
func answers[Params, Body, Answer any](do func(*Call, *Params, *Body) (Answer, error)) Handler {
	h := Handler{Params: reflect.TypeFor[Params](), Body: bodyType[Body](), Answer: reflect.TypeFor[Answer]()}
	h.Register = register(func(c *Call, params *Params, body *Body, status int) (*reply[Answer], error) {
		answer, err := do(c, params, body)
		if err != nil {
			return nil, err
		}
		out := &reply[Answer]{cmp.Or(status, http.StatusOK), answer}
		if c.created {
			out.Status = http.StatusCreated
		}
		if v, ok := any(&out.Body).(Versioned); ok {
			setIfAny(c.Header, "ETag", v.ETag())
		}
		return out, nil
	})
	h.Reply = func(c *Call, out *json.Encoder) error {
		params, body, err := readMessage[Params, Body](c.Data)
		if err != nil {
			return err
		}
		answer, err := do(c, params, body)
		if err != nil {
			return err
		}
		return out.Encode(&answer)
	}
	return h
}

func setIfAny(header http.Header, name, value string) {
	if value != "" {
		header.Set(name, value)
	}
}

// does binds a function that has no answer.
func does[Params, Body any](do func(*Call, *Params, *Body) error) Handler {
	h := Handler{Params: reflect.TypeFor[Params](), Body: bodyType[Body]()}
	h.Register = register(func(c *Call, params *Params, body *Body, _ int) (*struct{}, error) { return nil, do(c, params, body) })
	h.Reply = func(c *Call, _ *json.Encoder) error {
		params, body, err := readMessage[Params, Body](c.Data)
		if err != nil {
			return err
		}
		return do(c, params, body)
	}
	return h
}

// sender writes a streamed answer.
type sender = func(io.Writer) error

// streams binds a function that checks a request and returns what sends the answer. It serves HTTP alone.
func streams[Params any](mediaType string, open func(*Call, *Params) (sender, error)) Handler {
	h := Handler{Params: reflect.TypeFor[Params](), Streams: mediaType}
	h.Register = register(func(c *Call, params *Params, _ *none, _ int) (*huma.StreamResponse, error) {
		send, err := open(c, params)
		return &huma.StreamResponse{Body: func(huma.Context) {
			c.Header.Set("Content-Type", mediaType)
			c.Header.Set("Cache-Control", "no-store")
			_, err := c.Stream.Write(nil)
			if err = cmp.Or(err, send(c.Stream)); err != nil {
				_ = c.Refusal(err)
				panic(http.ErrAbortHandler) // breaks the connection, so that no client takes a part for the whole
			}
		}}, err
	})
	return h
}

func register[Params, Body, Out any](serve func(c *Call, p *Params, b *Body, status int) (*Out, error)) func(huma.API, huma.Operation) {
	return func(to huma.API, op huma.Operation) {
		huma.Register(to, op, func(ctx context.Context, params *Params) (*Out, error) {
			c := ctx.Value(CallKey{}).(*Call)
			body, err := readBody[Body](c.Data)
			if err != nil {
				return nil, c.Refusal(err)
			}
			c.Data = nil // a batch need not be held twice
			out, err := serve(c, params, body, op.DefaultStatus)
			if err != nil {
				return nil, c.Refusal(err)
			}
			return out, nil
		})
	}
}

// A verbatim body is not decoded over HTTP: its handler gets the bytes.
type verbatim interface{ keep(data []byte) }

// A documented body appears in the OpenAPI document as another type.
type documented interface{ documentedAs() reflect.Type }

// A checked part of a NATS message is looked over once it is decoded, as for a field that HTTP has in the path.
type checked interface{ check() error }

func bodyType[Body any]() reflect.Type {
	switch body := any(new(Body)).(type) {
	case *none:
		return nil
	case documented:
		return body.documentedAs()
	}
	return reflect.TypeFor[Body]()
}

// readBody uses api.Decode and not huma, so that REST and NATS refuse the same things in the same words.
func readBody[Body any](data []byte) (*Body, error) {
	body := new(Body)
	if v, ok := any(body).(verbatim); ok {
		v.keep(data)
	} else if data != nil {
		return body, api.Decode(data, body)
	}
	return body, nil
}

// message is a NATS command. Its body lies a level deeper, so that a parameter wins a name that both have.
type message[Params, Body any] struct {
	Params Params `json:",embed"`
	Rest   struct {
		Body Body `json:",embed"`
	} `json:",embed"`
}

func readMessage[Params, Body any](data []byte) (params *Params, body *Body, err error) {
	m := new(message[Params, Body])
	params, body = &m.Params, &m.Rest.Body
	if len(data) > 0 {
		err = api.Decode(data, m)
	}
	for _, part := range [...]any{params, body} {
		if part, ok := part.(checked); ok && err == nil {
			err = part.check()
		}
	}
	return params, body, err
}
