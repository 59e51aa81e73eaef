// Package calendarfile reads days off from the files in which they are published:
// iCalendar, CSV, lists of dates and JSON. Each format gives entries, and one
// builder turns those into a calendar and a report of what was taken and left out.
//
// Where a file can be read in two ways, it is refused. The refusal's location
// is then the option of [api.CalendarImport] that settles it.
package calendarfile

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/schedule"
)

// A file may hold many regions, and so far more than one calendar does.
const (
	maxEntries = 200_000
	maxValues  = 1_500_000
	maxColumns = 200
)

// strayNULs is how many NULs a text may have. A workbook has far more.
const strayNULs = 4

var (
	lineBreaks = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	icsStart   = regexp.MustCompile(`(?im)^\s*BEGIN:VCALENDAR`)
	jsonStart  = regexp.MustCompile(`^\s*(?:\{|\[\s*(?:[\[\]{"]|\d{8}))`)
)

// reader gathers a file's entries.
type reader struct {
	options api.CalendarImport
	// zone is the one that the user named for this file, or nil. home is the one that they live in.
	zone, home *time.Location
	entries    []entry
	notes      []string
}

// Read makes a calendar from a file of any format, which it tells by the content.
// home is the user's own zone, which serves only to recognise a local midnight
// that is written in UTC. The result has a report, unless the file is a calendar
// in Belfry's own JSON and options ask for none.
func Read(data []byte, options api.CalendarImport, home *time.Location) (api.Calendar, error) {
	if len(data) > api.MaxCalendar {
		return api.Calendar{}, problem.New(problem.TooLarge, "a calendar file may have %d MiB", api.MaxCalendar>>20)
	}
	r := &reader{options: options, home: home}
	if err := r.checkOptions(); err != nil {
		return api.Calendar{}, err
	}
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), unfoldCharacters(data)) // it replaces what is bad
	text := lineBreaks.Replace(string(decoded))
	var err error
	switch {
	case strings.TrimSpace(text) == "":
		err = invalid("the file is empty")
	case strings.Count(text, "\x00") > strayNULs:
		err = invalid("this is not a text file").Try("save it as CSV in UTF-8, or as .ics")
	case jsonStart.MatchString(text):
		return r.readJSON(text)
	case strings.HasPrefix(strings.TrimSpace(text), "<"):
		err = invalid("this is a web page or XML, not a calendar").Try("download the .ics, CSV or JSON file itself")
	case icsStart.MatchString(text):
		err = r.readICS(text)
	default:
		err = r.readText(text)
	}
	if err != nil {
		return api.Calendar{}, err
	}
	return r.build()
}

func (r *reader) checkOptions() (err error) {
	o := &r.options
	o.DateOrder = api.DateOrder(strings.ToLower(strings.TrimSpace(string(o.DateOrder))))
	if o.DateOrder != "" && !slices.Contains(dateOrders, o.DateOrder) {
		return problem.Field("date_order", "%.40q is not an order of dates", o.DateOrder).Try("use day-first, month-first or year-first")
	}
	if o.Timezone != "" {
		if r.zone, err = schedule.ParseZone(o.Timezone); err != nil {
			return problem.From(err).At("timezone")
		}
	}
	if o.Weekend != nil {
		days := slices.DeleteFunc(slices.Clone(o.Weekend), func(day string) bool { return strings.EqualFold(day, "none") })
		calendar, err := schedule.NewCalendar(schedule.CalendarSpec{Weekend: days})
		if err != nil {
			return err
		}
		o.Weekend = calendar.Spec().Weekend
	}
	return nil
}

// unfoldCharacters removes the iCalendar folds that fall inside a character.
// RFC 5545 folds by bytes, so this has to come before decoding.
func unfoldCharacters(data []byte) []byte {
	out := make([]byte, 0, len(data))
	for line := range bytes.Lines(data) {
		if len(line) > 1 && line[0] == ' ' && !utf8.RuneStart(line[1]) {
			before := bytes.TrimSuffix(bytes.TrimSuffix(out, []byte("\n")), []byte("\r"))
			if last, size := utf8.DecodeLastRune(before); last == utf8.RuneError && size == 1 {
				out, line = before, line[1:]
			}
		}
		out = append(out, line...)
	}
	return out
}

func (r *reader) add(e entry) error {
	if len(r.entries) == maxEntries {
		return tooMuch()
	}
	e.title, e.label = tidy(e.title), tidy(e.label)
	r.entries = append(r.entries, e)
	return nil
}

func (r *reader) note(text string) {
	const maxNotes = 20
	if len(r.notes) < maxNotes && !slices.Contains(r.notes, text) {
		r.notes = append(r.notes, text)
	}
}

func invalid(format string, args ...any) *problem.Error {
	return problem.New(problem.Invalid, format, args...)
}

func tooMuch() error {
	return problem.New(problem.TooLarge, "a calendar file holds at most %d entries, with %d values in %d columns",
		maxEntries, maxValues, maxColumns).Try("leave out the regions and years that you do not need")
}

// within names the place in the file that err is about.
func within(where string, err error) error {
	refusal := *problem.From(err)
	refusal.Message = where + ": " + refusal.Message
	return &refusal
}
