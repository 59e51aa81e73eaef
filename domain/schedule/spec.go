package schedule

import (
	"cmp"
	"strings"
	"time"

	"github.com/belfry/belfry/domain/problem"
)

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

func kindOf(s Spec) (kind, error) {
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

// WithDefaults fills in the timezone and start that the user left out, so that
// the stored schedule means the same for ever. zone is the server's. For an
// edit, previous is the stored Spec, whose timezone and start are kept; but a
// DTSTART speaks for itself, and a start that has passed does not anchor a
// schedule of another kind.
func WithDefaults(s Spec, now time.Time, zone string, previous *Spec) Spec {
	k, err := kindOf(s)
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
	if previous != nil && lendsStartTo(*previous, k, now) {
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

func lendsStartTo(s Spec, next kind, now time.Time) bool {
	if k, err := kindOf(s); err == nil && k == next {
		return true
	}
	loc, err := ParseZone(s.Timezone)
	if err != nil {
		return false
	}
	start, _, err := ParseTime(s.Start, loc)
	return err == nil && start.After(now)
}

// keyword is text as it is compared: without surrounding blanks, in lower case.
func keyword(text string) string { return strings.ToLower(strings.TrimSpace(text)) }
