package operation

import (
	"reflect"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/service"
	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/problem"
)

var calendars = []Operation{{
	ID: "putCalendar", Route: "PUT /v1/calendars/{name}", Command: "calendar.import", Needs: account.Administer, Creates: true,
	MaxBody: api.MaxCalendar, File: "text/*", Summary: "Save a calendar of days off", Example: `{"dates": ["2027-12-25", "2028-01-01"]}`,
	About: "The body is a calendar, or a file to import: iCalendar, CSV, a list of dates or another program's JSON. " +
		"The tasks that use it are rescheduled.",
	Handler: answers(func(c *Call, p *calendarImport, given *calendarFile) (v api.Calendar, err error) {
		v, c.created, err = c.Service.ImportCalendar(c, c.Caller, p.Name, []byte(given.File), p.CalendarImport, c.Service.Zone())
		return v, err
	}),
}, {
	Route: "PUT /v1/calendars/{name}", Command: "calendar.put", Needs: account.Administer, MaxBody: api.MaxCalendar,
	Handler: answers(func(c *Call, p *NameRef, given *api.Calendar) (api.Calendar, error) {
		v, _, err := c.Service.PutCalendar(c, c.Caller, p.Name, given.CalendarSpec)
		return v, err
	}),
}, {
	ID: "listCalendars", Route: "GET /v1/calendars", Needs: account.Read, Summary: "List calendars",
	Handler: answers(func(c *Call, p *service.Paging, _ *none) (api.Page[api.Calendar], error) {
		return c.Service.Calendars(c.Caller, *p)
	}),
}, {
	ID: "getCalendar", Route: "GET /v1/calendars/{name}", Needs: account.Read, Summary: "Get a calendar",
	Handler: answers(func(c *Call, p *NameRef, _ *none) (api.Calendar, error) { return c.Service.Calendar(c.Caller, p.Name) }),
}, {
	ID: "deleteCalendar", Route: "DELETE /v1/calendars/{name}", Command: "calendar.delete", Needs: account.Administer,
	Summary: "Delete a calendar that no unfinished task uses",
	Handler: does(func(c *Call, p *NameRef, _ *none) error { return c.Service.DeleteCalendar(c, c.Caller, p.Name) }),
}, {
	ID: "previewSchedule", Route: "POST /v1/schedules/preview", Command: "schedule.preview", Needs: account.Read,
	Summary: "Work out a schedule's times", About: "Nothing is stored.",
	Example: `{"schedule": {"cron": "0 18 LW * *", "timezone": "Europe/Lisbon"}, "count": 3}`,
	Handler: answers(func(c *Call, _ *none, given *api.Preview) (api.Occurrences, error) {
		return c.Service.Preview(c.Caller, *given)
	}),
}}

type calendarImport struct {
	NameRef
	api.CalendarImport
}

// calendarFile is the whole body over HTTP, and one field over NATS.
type calendarFile struct {
	File string `json:"file"`
}

func (f *calendarFile) keep(data []byte) { f.File = string(data) }

func (f *calendarFile) check() error {
	if f.File == "" {
		return problem.Field("file", `this command needs "file", the text of the file to import`)
	}
	return nil
}

func (*calendarFile) documentedAs() reflect.Type { return reflect.TypeFor[api.Calendar]() }
