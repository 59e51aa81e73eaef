package schedule

import "github.com/belfry/belfry/domain/schedule/syntax"

// What people write is defined in package syntax, which needs no engine.
//
//nolint:revive // each is documented there
type (
	Spec          = syntax.Spec
	DayRule       = syntax.DayRule
	Month         = syntax.Month
	Nth           = syntax.Nth
	Positive      = syntax.Positive
	Dialect       = syntax.Dialect
	CalendarSpec  = syntax.CalendarSpec
	RecurringDays = syntax.RecurringDays
	Occurrence    = syntax.Occurrence
)

// The dialects.
const (
	Vixie  = syntax.Vixie
	Quartz = syntax.Quartz
	Spring = syntax.Spring
	AWS    = syntax.AWS
)
