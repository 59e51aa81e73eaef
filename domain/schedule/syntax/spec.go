// Package syntax holds schedules and calendars as people write them, and nothing
// that works out their times. So a program that only sends them links no engine.
package syntax

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/belfry/belfry/domain/problem"
)

// Spec is a schedule as the user wrote it. Exactly one of At, Every,
// AfterFinish, Cron and RRule is set.
type Spec struct {
	At          string    `json:"at,omitempty" doc:"Run once at this time: RFC 3339, or a local time read in timezone."`
	Every       string    `json:"every,omitempty" doc:"A fixed grid from start. 90s, 15m and 2h are elapsed time; 3d, 2w, 1mo and 1y keep the wall-clock time."`
	AfterFinish string    `json:"after_finish,omitempty" doc:"Run this long after the last run ended; the first, this long after start."`
	Cron        string    `json:"cron,omitempty" doc:"A cron line of 5 fields, 6 with seconds, 7 with a year, or a macro like @daily."`
	Dialect     Dialect   `json:"dialect,omitempty" enum:"vixie,quartz,spring,aws" doc:"How to read cron, where these systems differ."`
	RRule       string    `json:"rrule,omitempty" doc:"iCalendar lines (DTSTART, RRULE, RDATE, EXDATE, EXRULE), or a bare FREQ=... rule."`
	Timezone    string    `json:"timezone,omitempty" doc:"An IANA name such as Europe/Lisbon, or a fixed offset such as +05:30."`
	Start       string    `json:"start,omitempty" doc:"The first moment of the schedule, included. Defaults to the task's creation."`
	End         string    `json:"end,omitempty" doc:"The last moment of the schedule, included. A bare date includes that day."`
	Count       Positive  `json:"count,omitempty" doc:"Stop after this many scheduled runs."`
	Only        []DayRule `json:"only,omitempty" doc:"Run only on days that one of these rules picks."`
	Except      []DayRule `json:"except,omitempty" doc:"Never run on days that one of these rules picks. Wins over only."`
	Calendar    string    `json:"calendar,omitempty" doc:"The name of a calendar of days off."`
	Roll        string    `json:"roll,omitempty" doc:"What becomes of a time on a day off: skip (the default), previous or next."`
}

// DayRule picks whole days in the schedule's zone: a Date, or the days that
// match all the other fields that are set.
type DayRule struct {
	Date    string   `json:"date,omitempty" doc:"One date, such as 2031-03-05. Stands alone."`
	Day     Positive `json:"day,omitempty" minimum:"1" maximum:"31" doc:"A day of the month, 1 to 31."`
	Weekday string   `json:"weekday,omitempty" doc:"A weekday's name."`
	DayType string   `json:"day_type,omitempty" doc:"weekday (Monday to Friday) or weekend."`
	Month   Month    `json:"month,omitempty" doc:"A month's name, or 1 to 12."`
	Year    Positive `json:"year,omitempty" minimum:"1" maximum:"9999" doc:"A year."`
	Nth     Nth      `json:"nth,omitempty" doc:"1 to 4, or last: only that one of the matching days in the schedule's whole life."`
}

// Month is a month's name or its number from "1" to "12". In JSON it is a
// string or a number.
type Month string

// Nth is "1" to "4", or "last". In JSON it is a string or a number.
type Nth string

// MarshalJSON writes a number as a number and a name as a string.
func (m Month) MarshalJSON() ([]byte, error) { return marshalNumberOrName(string(m)) }

// UnmarshalJSON reads a number or a string.
func (m *Month) UnmarshalJSON(data []byte) error { return unmarshalNumberOrName(data, (*string)(m)) }

// MarshalJSON writes a number as a number and a name as a string.
func (n Nth) MarshalJSON() ([]byte, error) { return marshalNumberOrName(string(n)) }

// UnmarshalJSON reads a number or a string.
func (n *Nth) UnmarshalJSON(data []byte) error { return unmarshalNumberOrName(data, (*string)(n)) }

func marshalNumberOrName(text string) ([]byte, error) {
	if n, err := strconv.Atoi(text); err == nil && strconv.Itoa(n) == text {
		return []byte(text), nil
	}
	return json.Marshal(text)
}

func unmarshalNumberOrName(data []byte, text *string) error {
	var number json.Number
	if json.Unmarshal(data, &number) == nil {
		*text = number.String()
		return nil
	}
	return json.Unmarshal(data, text)
}

// Dialect names the system that a cron line was written for. Without one, a line
// is read in the only way that the systems which accept it agree on.
type Dialect string

// The dialects.
const (
	// Vixie is the cron of Unix. It also takes a seconds field and the others' L, W, # and ?.
	Vixie Dialect = "vixie"
	// Quartz numbers weekdays from Sunday as 1, and may end with a year.
	Quartz Dialect = "quartz"
	// Spring runs only on days that match both day fields.
	Spring Dialect = "spring"
	// AWS is EventBridge's: Quartz without seconds, and always with a year.
	AWS Dialect = "aws"
)

// Equal reports whether two specs are written the same.
func (s Spec) Equal(other Spec) bool {
	return s.At == other.At && s.Every == other.Every && s.AfterFinish == other.AfterFinish &&
		s.Cron == other.Cron && s.Dialect == other.Dialect && s.RRule == other.RRule && s.Timezone == other.Timezone &&
		s.Start == other.Start && s.End == other.End && s.Count == other.Count &&
		s.Calendar == other.Calendar && s.Roll == other.Roll &&
		slices.Equal(s.Only, other.Only) && slices.Equal(s.Except, other.Except)
}

// FiltersDays reports whether day rules or a calendar apply.
func (s *Spec) FiltersDays() bool { return len(s.Only)+len(s.Except) > 0 || s.Calendar != "" }

// Positive is a whole number from 1. Its zero value means "not given", so a 0
// that a user wrote is refused: it would be read as the default.
type Positive int

// UnmarshalJSON refuses anything but null and a whole number from 1.
func (p *Positive) UnmarshalJSON(text []byte) error {
	n, err := strconv.Atoi(string(text))
	if string(text) != "null" && (err != nil || n < 1) {
		return problem.New(problem.Invalid, "must be a whole number, 1 or more").Try("leave the field out for its default")
	}
	*p = Positive(n)
	return nil
}
