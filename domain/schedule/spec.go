package schedule

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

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

// kind is the field of a Spec that holds its rule.
type kind uint8

const (
	kindAt kind = iota
	kindEvery
	kindAfterFinish
	kindCron
	kindRRule
)

var kindNames = [...]string{"at", "every", "after_finish", "cron", "rrule"}

func (k kind) location() string { return "schedule." + kindNames[k] }

func (s *Spec) kind() (kind, error) {
	found := -1
	for k, text := range [...]string{s.At, s.Every, s.AfterFinish, s.Cron, s.RRule} {
		if text == "" {
			continue
		}
		if found >= 0 {
			return 0, problem.Field("schedule", "both %s and %s are set", kindNames[found], kindNames[k]).
				Try("keep one of them")
		}
		found = k
	}
	if found < 0 {
		return 0, problem.Field("schedule", "it does not say when to run").
			Try("set one of at, every, after_finish, cron and rrule")
	}
	return kind(found), nil
}

func (s *Spec) filtersDays() bool { return len(s.Only)+len(s.Except) > 0 || s.Calendar != "" }

// WithDefaults fills in the timezone and start that the user left out, so that
// the stored schedule means the same for ever. zone is the server's. For an
// edit, previous is the stored Spec, whose timezone and start are kept; but a
// DTSTART speaks for itself, and a start that has passed does not anchor a
// schedule of another kind.
func (s Spec) WithDefaults(now time.Time, zone string, previous *Spec) Spec {
	k, err := s.kind()
	if err != nil {
		return s // Compile will say what is wrong.
	}
	ownZone, ownStart := dtstartOf(s.RRule)
	if previous != nil {
		s.Timezone = cmp.Or(s.Timezone, previous.Timezone)
		if oldZone, _ := dtstartOf(previous.RRule); ownZone != "" && ownZone != oldZone && s.Timezone == previous.Timezone {
			s.Timezone = ownZone
		}
	}
	s.Timezone = cmp.Or(s.Timezone, ownZone, zone, "UTC")
	if s.Start != "" || k == kindAt {
		return s
	}
	if previous != nil && previous.lendsStartTo(k, now) {
		if _, hadOwn := dtstartOf(previous.RRule); hadOwn || !ownStart {
			s.Start = previous.Start
		}
	}
	if s.Start == "" && !ownStart {
		precision := time.Second
		if k == kindEvery || k == kindAfterFinish {
			precision = time.Millisecond
		}
		s.Start = now.UTC().Truncate(precision).Format(time.RFC3339Nano)
	}
	return s
}

func (s *Spec) lendsStartTo(next kind, now time.Time) bool {
	if k, err := s.kind(); err == nil && k == next {
		return true
	}
	loc, err := ParseZone(s.Timezone)
	if err != nil {
		return false
	}
	start, _, err := ParseTime(s.Start, loc)
	return err == nil && start.After(now)
}

// Equal reports whether two specs are written the same.
func (s Spec) Equal(other Spec) bool {
	return s.At == other.At && s.Every == other.Every && s.AfterFinish == other.AfterFinish &&
		s.Cron == other.Cron && s.Dialect == other.Dialect && s.RRule == other.RRule && s.Timezone == other.Timezone &&
		s.Start == other.Start && s.End == other.End && s.Count == other.Count &&
		s.Calendar == other.Calendar && s.Roll == other.Roll &&
		slices.Equal(s.Only, other.Only) && slices.Equal(s.Except, other.Except)
}

// keyword is text as it is compared: without surrounding blanks, in lower case.
func keyword(text string) string { return strings.ToLower(strings.TrimSpace(text)) }

// Positive is a whole number from 1. Its zero value means "not given", so a 0
// that a user wrote is refused: it would be read as the default.
type Positive int

// UnmarshalJSON refuses anything but null and a whole number from 1.
func (p *Positive) UnmarshalJSON(text []byte) error {
	n, err := strconv.Atoi(string(text))
	if string(text) != "null" && (err != nil || n < 1) {
		return invalid("must be a whole number, 1 or more").Try("leave the field out for its default")
	}
	*p = Positive(n)
	return nil
}
