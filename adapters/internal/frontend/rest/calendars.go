package rest

import (
	"reflect"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/service"
)

type calendarUpload struct {
	Name string `path:"name" doc:"Up to 128 letters, digits and ._:-"`
	api.CalendarImport
}

func (r *Router) calendarRoutes() {
	svc := r.service
	handle(r, operation{
		route: "PUT /v1/calendars/{name}", id: "putCalendar", tag: "Calendars", summary: "Save a calendar of days off", creates: true,
		body: reflect.TypeFor[api.Calendar](), raw: "text/*", example: `{"dates": ["2027-12-25", "2028-01-01"]}`,
		about: "The body is a calendar, or a file to import: iCalendar, CSV, a list of dates or another program's JSON. " +
			"The tasks that use it are rescheduled.",
	}, func(c call, in *calendarUpload) (*reply[api.Calendar], error) {
		if err := c.MustAdmin("saving a calendar"); err != nil {
			return nil, err
		}
		body, err := ReadBody(c.response, c.request, api.MaxCalendar)
		if err != nil {
			return nil, err
		}
		return saved(svc.ImportCalendar(c, c.Caller, in.Name, body, in.CalendarImport, svc.Zone()))
	})
	handle(r, operation{route: "GET /v1/calendars", id: "listCalendars", tag: "Calendars", summary: "List calendars"},
		func(c call, p *service.Paging) (*reply[api.Page[api.Calendar]], error) {
			return answer(svc.Calendars(c.Caller, *p))
		})
	handle(r, operation{route: "GET /v1/calendars/{name}", id: "getCalendar", tag: "Calendars", summary: "Get a calendar"},
		func(c call, in *namePath) (*reply[api.Calendar], error) {
			return answer(svc.Calendar(c.Caller, in.Name))
		})
	handle(r, operation{
		route: "DELETE /v1/calendars/{name}", id: "deleteCalendar", tag: "Calendars", summary: "Delete a calendar that no unfinished task uses",
	},
		func(c call, in *namePath) (*struct{}, error) {
			return nothing(svc.DeleteCalendar(c, c.Caller, in.Name))
		})
}
