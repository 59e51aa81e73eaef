// Package problem is the catalogue of refusals that Belfry gives to callers.
// Every interface renders the same Error, so a code means the same over REST,
// NATS and the command line.
package problem

import (
	"errors"
	"fmt"
)

// Code names a kind of refusal. Codes are public and never change meaning.
type Code string

// The catalogue.
const (
	Malformed       Code = "malformed"
	Invalid         Code = "invalid"
	Unauthenticated Code = "unauthenticated"
	Forbidden       Code = "forbidden"
	NotFound        Code = "not_found"
	Conflict        Code = "conflict"
	NameTaken       Code = "name_taken"
	InUse           Code = "in_use"
	VersionMismatch Code = "version_mismatch"
	KeyReused       Code = "idempotency_key_reused"
	TooLarge        Code = "too_large"
	LimitReached    Code = "limit_reached"
	Unavailable     Code = "unavailable"
	DiskFull        Code = "disk_full"
	Damaged         Code = "log_damaged"
	Internal        Code = "internal"
)

var statuses = map[Code]int{
	Malformed: 400, Unauthenticated: 401, Forbidden: 403, NotFound: 404,
	Conflict: 409, NameTaken: 409, InUse: 409, VersionMismatch: 412, TooLarge: 413,
	Invalid: 422, KeyReused: 422, LimitReached: 429,
	Internal: 500, Damaged: 500, Unavailable: 503, DiskFull: 507,
}

// Status is the HTTP status of the code, which NATS replies use too.
func (c Code) Status() int { return statuses[c] }

// Error makes a Code a target for errors.Is.
func (c Code) Error() string { return string(c) }

// Error is a refusal. Its text never repeats a password or a secret.
type Error struct {
	Code    Code
	Message string
	// Location is the field at fault, such as "schedule.only[2].day".
	Location string
	// Hint is the next step for the caller.
	Hint string
	// Object is the name that an interface puts into its own wording of a Step.
	Object string
}

// New makes a refusal.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Field refuses the value of one field as invalid.
func Field(location, format string, args ...any) *Error {
	return New(Invalid, format, args...).At(location)
}

// At names the field at fault.
func (e *Error) At(location string) *Error {
	e.Location = location
	return e
}

// Try adds the next step.
func (e *Error) Try(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return e
}

func (e *Error) Error() string {
	text := e.Message
	if e.Location != "" {
		text = e.Location + ": " + text
	}
	if e.Hint != "" {
		text += "; " + e.Hint
	}
	return text
}

// Is matches an Error with its Code.
func (e *Error) Is(target error) bool { return target == error(e.Code) }

// From returns the refusal in err's chain, or else err as an internal error.
// It returns nil for nil.
func From(err error) *Error {
	if err == nil {
		return nil
	}
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	return &Error{Code: Internal, Message: err.Error(), Hint: "see the server's log"}
}
