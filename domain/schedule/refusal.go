package schedule

import (
	"cmp"
	_ "embed"       // for zones.txt
	_ "time/tzdata" // for hosts without zone files

	"github.com/belfry/belfry/domain/problem"
)

// invalid refuses a value whose field the caller names with [at].
func invalid(format string, args ...any) *problem.Error {
	return problem.New(problem.Invalid, format, args...)
}

// at names the field that err is about, unless err already names one.
func at(location string, err error) error {
	refusal := problem.From(err)
	return refusal.At(cmp.Or(refusal.Location, location))
}

// inPart names the part of a field's text that err is about.
func inPart(part string, err error) error {
	refusal := problem.From(err)
	refusal.Message = part + ": " + refusal.Message
	return refusal
}
