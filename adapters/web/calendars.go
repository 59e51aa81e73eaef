package web

import (
	"io"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/schedule"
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
	old, missing := c.service.Calendar(r.Caller, r.field("name"))
	spec := old.CalendarSpec // its recurring days are not in the form
	spec.Dates = strings.FieldsFunc(r.text("dates"), func(c rune) bool { return unicode.IsSpace(c) || c == ',' || c == ';' })
	if r.field("edit") != "" {
		spec.Weekend = append([]string{}, r.in.PostForm["weekend"]...)
	} else if missing == nil {
		return problem.New(problem.NameTaken, "there is a calendar named %s already", old.Name).At("name").Try("open it to change its days")
	}
	return c.putCalendar(r, r.field("name"), spec)
}

func (c *Console) importCalendar(r *request) error {
	if err := r.MustAdmin("saving a calendar"); err != nil {
		return err
	}
	name, file, err := r.upload()
	if err != nil {
		return err
	}
	text, err := io.ReadAll(io.LimitReader(file, api.MaxCalendar+1))
	if err != nil {
		return problem.New(problem.Malformed, "the upload broke off")
	} else if len(text) > api.MaxCalendar {
		return problem.New(problem.TooLarge, "a calendar file may have %s", size(api.MaxCalendar))
	}
	spec, err := schedule.ParseICS(text)
	if err != nil {
		return err
	}
	if old, missing := c.service.Calendar(r.Caller, name); missing == nil {
		spec.Weekend = old.Weekend // a file does not say
	}
	return c.putCalendar(r, name, spec)
}

func (c *Console) putCalendar(r *request, name string, spec schedule.CalendarSpec) error {
	_, _, err := c.service.PutCalendar(r, r.Caller, name, spec)
	return r.done(err, "/ui/calendars/"+url.PathEscape(name), "Saved the calendar %s.", name)
}
