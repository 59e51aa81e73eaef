package rest

import (
	"errors"
	"reflect"
	"strings"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/service"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/schedule"
)

func (r *Router) calendarRoutes() {
	svc := r.service
	handle(r, operation{
		route: "PUT /v1/calendars/{name}", id: "putCalendar", tag: "Calendars", summary: "Save a calendar of days off", creates: true,
		body: reflect.TypeFor[api.Calendar](), raw: "text/calendar", example: `{"dates": ["2027-12-25", "2028-01-01"]}`,
		about: "From a list of dates or an .ics file. The tasks that use it are rescheduled.",
	}, func(c call, in *namePath) (*reply[api.Calendar], error) {
		if err := c.MustAdmin("saving a calendar"); err != nil {
			return nil, err
		}
		var given api.Calendar
		body, err := ReadBody(c.response, c.request, api.MaxCalendar)
		if err != nil {
			return nil, err
		}
		if strings.HasPrefix(strings.ToLower(c.request.Header.Get("Content-Type")), "text/calendar") {
			given.CalendarSpec, err = schedule.ParseICS(body)
		} else if err = api.Decode(body, &given); errors.Is(err, problem.Malformed) {
			err = problem.From(err).Try("send an .ics file with Content-Type: text/calendar")
		}
		if err != nil {
			return nil, err
		}
		return saved(svc.PutCalendar(c, c.Caller, in.Name, given.CalendarSpec))
	})
	handle(r, operation{route: "GET /v1/calendars", id: "listCalendars", tag: "Calendars", summary: "List calendars"},
		func(c call, p *service.Paging) (*reply[api.Page[api.Calendar]], error) {
			return answer(svc.Calendars(c.Caller, *p))
		})
	handle(r, operation{route: "GET /v1/calendars/{name}", id: "getCalendar", tag: "Calendars", summary: "Get a calendar"},
		func(c call, in *namePath) (*reply[api.Calendar], error) {
			return answer(svc.Calendar(c.Caller, in.Name))
		})
	handle(r, operation{route: "DELETE /v1/calendars/{name}", id: "deleteCalendar", tag: "Calendars", summary: "Delete a calendar that no unfinished task uses"},
		func(c call, in *namePath) (*struct{}, error) {
			return nothing(svc.DeleteCalendar(c, c.Caller, in.Name))
		})
}
