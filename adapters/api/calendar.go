package api

import (
	"slices"
	"strings"
	"time"

	"github.com/belfry/belfry/domain/schedule/syntax"
)

// Calendar is a named set of days off.
type Calendar struct {
	Name    string `json:"name,omitempty" readOnly:"true" doc:"Its name."`
	Version uint32 `json:"version,omitempty" readOnly:"true" doc:"Rises with each change. It is also the ETag."`
	syntax.CalendarSpec
	Import *CalendarReport `json:"import,omitempty" readOnly:"true" doc:"In the answer to an import: what it took and left out."`
}

// Month is a schedule, or a calendar's days off, laid over one month.
type Month struct {
	// First is the month's first day. Like Day.Date, it is a date at midnight in UTC.
	First       time.Time
	Days        []Day
	Zone        string
	Description string
	Warning     string
	// Next holds the next few due times, in whichever month they fall.
	Next []syntax.Occurrence
}

// Day is one date of a Month.
type Day struct {
	Date        time.Time
	Today, Past bool
	// Runs counts its due times that are still to come, and At is the first, in the schedule's zone.
	Runs int64
	At   time.Time
	// Note says how a day off or a clock change affected At.
	Note string
	// Excluded says why a time that the bare rule gives was dropped or moved.
	Excluded         string
	Weekend, Holiday bool
	// Working marks one of the calendar's working dates. Name is what it, or a day off, is called.
	Working bool
	Name    string
	// Shift is how far the clocks move on this day.
	Shift time.Duration
}

// HasWeekend reports whether a weekday is always off.
func (c Calendar) HasWeekend(day time.Weekday) bool {
	if c.Weekend == nil {
		return day == time.Saturday || day == time.Sunday
	}
	return slices.Contains(c.Weekend, strings.ToLower(day.String()))
}
