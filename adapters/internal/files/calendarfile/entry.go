package calendarfile

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/domain/schedule"
)

const oneDay = 24 * time.Hour

// untitled stands for a missing title, so that such entries can be chosen too.
const untitled = "(no title)"

// entry is one row or event of a file. Dates are midnights in UTC.
type entry struct {
	// where is its place in the file, for messages.
	where string
	// title names its days. label is the list that it stands in, and serves to choose it if it has no title.
	title, label string
	spans        []span
	rules        []schedule.RecurringDays
	mark
	scopes []scope
	// err is why its days cannot be read, which matters only if they are taken.
	err error
}

// span is days in a row.
type span struct {
	first time.Time
	days  int
}

func spanOf(first, last time.Time) span { return span{first, daysFrom(first, last) + 1} }

func (s span) last() time.Time { return s.first.AddDate(0, 0, s.days-1) }

// daysFrom avoids time.Duration, which ends at 292 years.
func daysFrom(from, to time.Time) int {
	return int((to.Unix() - from.Unix()) / int64(oneDay.Seconds()))
}

func dateText(t time.Time) string { return t.Format(time.DateOnly) }

func dateOf(t time.Time) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC)
}

// mark is what becomes of an entry, and why. The zero mark is a day off.
type mark struct {
	use    api.DayUse
	reason string
}

func leftOut(reason string) mark { return mark{api.LeftOut, reason} }

var (
	markedWorking    = mark{api.WorkingDay, "the file marks it as a working day"}
	markedObservance = leftOut("the file marks it as an observance")
	markedOptional   = leftOut("the file marks it as optional")
	markedNotOff     = leftOut("the file marks it as no day off")
	partOfADay       = leftOut("it takes only part of a day")
	cancelled        = leftOut("it is cancelled")
	undated          = leftOut("it has no date")
)

func (e *entry) shownTitle() string { return cmp.Or(e.title, e.label, untitled) }

// tidy makes text fit to be a day's name.
func tidy(text string) string {
	text = norm.NFC.String(text) // so that a title typed on one system finds the one saved on another
	name := strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
	if len(name) <= schedule.MaxDayName {
		return name
	}
	if runes := []rune(name); len(runes) > schedule.MaxDayName {
		return string(runes[:schedule.MaxDayName-1]) + "…"
	}
	return name
}

// listed writes names for a message, which stays short however many there are.
func listed(names []string) string {
	const most = 60
	shown := slices.Clone(names[:min(len(names), most)])
	for i := range shown {
		shown[i] = `"` + tidy(shown[i]) + `"`
	}
	if len(names) > most {
		shown = append(shown, "…")
	}
	return strings.Join(shown, ", ")
}
