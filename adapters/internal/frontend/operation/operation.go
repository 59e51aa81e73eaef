// Package operation declares each operation of the public interface, once.
// The REST routes, the OpenAPI document and the NATS commands are made from All,
// and tests hold every role and the Go client to it.
package operation

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/rs/zerolog"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/service"
	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/task"
)

// Operation is one thing that a caller can ask for.
type Operation struct {
	// ID is the OpenAPI operation id. Without one there is only the Command, and Route is the one that does the same.
	ID string
	// Route is a method and a path.
	Route string
	// Command is the NATS subject after belfry.cmd., if it has one.
	Command string
	// Needs is checked before the body is read. The service then decides about the object.
	Needs account.Permission
	// MaxBody is task.MaxSize by default.
	MaxBody int64
	// OptionalBody lets a request have none. Upload leaves the body unread, for the handler to stream.
	OptionalBody, Upload bool
	// Status is that of a success: by default 200, or 204 where there is no answer.
	Status int
	// Creates says that a new object gets 201 instead.
	Creates bool

	// Summary, About and Example, which is a body, go into the OpenAPI document.
	Summary, About, Example string
	// File is the media type of a body that is not JSON.
	File string
	// Section and Owned are set by section. An admin or an auditor may say whose Owned objects are meant.
	Section string
	Owned   bool

	Handler
}

// All is every operation.
var All = slices.Concat(
	section("Tasks", owned, tasks),
	section("Runs", owned, runs),
	section("Jars", owned, jars),
	section("Calendars", shared, calendars),
	section("Queues", shared, queues),
	section("Secrets", owned, secrets),
	section("Users", shared, users),
	section("Users", owned, keys),
	section("Audit", owned, events),
	section("Server", shared, system),
)

const owned, shared = true, false

func section(name string, isOwned bool, operations []Operation) []Operation {
	for i := range operations {
		o := &operations[i]
		o.Section, o.Owned, o.MaxBody = name, isOwned, cmp.Or(o.MaxBody, task.MaxSize)
	}
	return operations
}

// Check refuses a request by what is known before its body is read. A Public operation may have no caller.
func (o *Operation) Check(c *service.Caller, size int64) error {
	if o.Needs != account.Public {
		if err := c.User.Authorize("this", o.Needs, 0); err != nil {
			return err
		}
	}
	if size > o.MaxBody {
		return TooLarge(o.MaxBody)
	}
	return nil
}

// TooLarge is the refusal of a body past its limit.
func TooLarge(limit int64) error {
	return problem.New(problem.TooLarge, "this request's body may have %s", humanize.IBytes(uint64(limit)))
}

// Backend is what handlers work with.
type Backend struct {
	Service *service.Service
	Log     zerolog.Logger
	// ConsoleLink makes a link that logs the caller in to the console.
	ConsoleLink func(*service.Caller) (api.ConsoleLink, error)
}

// Call is one request that has passed Check.
type Call struct {
	context.Context
	*Backend
	// Caller is nil if a Public operation came without a token.
	Caller *service.Caller
	// Via names the interface.
	Via string
	// Data is the body as it was sent, or nil if there is none to decode.
	Data []byte
	// Request, Header and Stream are the HTTP request, its answer's header, and a writer that
	// flushes the answer. A NATS command has none of them.
	Request *http.Request
	Header  http.Header
	Stream  io.Writer

	// created is set by the handler of an operation that Creates.
	created bool
}

// Refusal words an error for the caller, and logs it if it is our fault.
func (c *Call) Refusal(err error) *api.Problem {
	err = service.Refusal(err)
	p := api.ProblemVia(c.Via, err)
	if p.Status == http.StatusInternalServerError && c.Err() == nil {
		c.Log.Error().Err(err).Msg("a request failed")
	}
	return p
}
