package web

import (
	"net/url"
	"regexp"
	"strings"
	"time"
	"unicode"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/domain/problem"
)

type calendarPage struct {
	api.Calendar
	Month api.Month
}

type weekday struct {
	Name string
	Off  bool
}

// weekdays runs from Monday to Sunday.
func weekdays(calendar api.Calendar) (all []weekday) {
	for i := range time.Weekday(7) {
		day := (i + 1) % 7
		all = append(all, weekday{strings.ToLower(day.String()), calendar.HasWeekend(day)})
	}
	return all
}

func (c *Console) calendarRoutes() {
	addList(c, "calendars", c.service.Calendars)
	c.handle("GET /ui/calendars/{name}", c.calendar)
	c.handle("POST /ui/calendars", c.saveCalendar)
	c.handle("POST /ui/calendars/import", c.importCalendar)
	c.handle("POST /ui/calendars/delete", func(r *request) error {
		return r.done(c.service.DeleteCalendar(r, r.Caller, r.field("name")), "/ui/calendars", "Deleted the calendar %s.", r.field("name"))
	})
}

func (c *Console) calendar(r *request) (err error) {
	var page calendarPage
	if page.Calendar, err = c.service.Calendar(r.Caller, r.path("name")); err != nil {
		return err
	}
	if page.Month, err = c.service.CalendarMonth(r.Caller, page.Name, r.query("month"), r.zone()); err != nil {
		return err
	}
	return r.show("calendar", page)
}

func (c *Console) saveCalendar(r *request) error {
	name := r.field("name")
	old, missing := c.service.Calendar(r.Caller, name)
	spec := old.CalendarSpec // its recurring days are not in the form
	spec.Names = map[string]string{}
	spec.Dates, spec.Working = typedDays(r.text("dates"), spec.Names), typedDays(r.text("working"), spec.Names)
	if r.field("edit") != "" {
		spec.Weekend = append([]string{}, r.in.PostForm["weekend"]...)
	} else if missing == nil {
		return problem.New(problem.NameTaken, "there is a calendar named %s already", old.Name).At("name").Try("open it to change its days")
	}
	_, _, err := c.service.PutCalendar(r, r.Caller, name, spec)
	return r.savedCalendar(name, err)
}

func (r *request) savedCalendar(name string, err error) error {
	return r.done(err, "/ui/calendars/"+url.PathEscape(name), "Saved the calendar %s.", name)
}

// nameMark sets off a name that could be taken for one more date.
const nameMark = "- "

// typedLine is one or more dates, and then their name. The service refuses a first word that is no date.
var typedLine = regexp.MustCompile(`^[\s,;]*([^\s,;]*(?:[\s,;]+\d+[-/.]\d+[-/.]\d+\b)*)[\s,;]*(?:` + nameMark + `)?(.*)`)

// typedDays reads the dates in a text area, and adds their names to names.
func typedDays(text string, names map[string]string) (dates []string) {
	for line := range strings.Lines(text) {
		parts := typedLine.FindStringSubmatch(line)
		for date := range strings.FieldsFuncSeq(parts[1], func(c rune) bool { return unicode.IsSpace(c) || c == ',' || c == ';' }) {
			dates = append(dates, date)
			if parts[2] != "" {
				names[date] = parts[2]
			}
		}
	}
	return dates
}

// Typed writes dates as typedDays reads them.
func (p calendarPage) Typed(dates []string) string {
	lines := make([]string, len(dates))
	for i, date := range dates {
		name := p.Names[date]
		if name != "" && unicode.IsDigit(rune(name[0])) {
			name = nameMark + name
		}
		lines[i] = strings.TrimSpace(date + " " + name)
	}
	return strings.Join(lines, "\n")
}
