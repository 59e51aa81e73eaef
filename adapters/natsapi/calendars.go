package natsapi

import "github.com/belfry/belfry/adapters/api"

var calendarEndpoints = []endpoint{
	answers("calendar.put", "PUT /v1/calendars/{name}", func(c call, in *api.Calendar) (api.Calendar, error) {
		return saved(c.svc.PutCalendar(c, c.who, in.Name, in.CalendarSpec))
	}).upTo(api.MaxCalendar),
	does("calendar.delete", "DELETE /v1/calendars/{name}", func(c call, in *onName) error { return c.svc.DeleteCalendar(c, c.who, in.Ref) }),
}
