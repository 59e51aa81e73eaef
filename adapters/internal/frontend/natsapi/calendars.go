package natsapi

import (
	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/domain/problem"
)

var calendarEndpoints = []endpoint{
	answers("calendar.put", "PUT /v1/calendars/{name}", func(c call, in *api.Calendar) (api.Calendar, error) {
		return saved(c.svc.PutCalendar(c, c.who, in.Name, in.CalendarSpec))
	}).upTo(api.MaxCalendar),
	answers("calendar.import", "PUT /v1/calendars/{name}", func(c call, in *struct {
		onName
		File string `json:"file"`
		api.CalendarImport
	}) (api.Calendar, error) {
		if in.File == "" {
			return api.Calendar{}, problem.Field("file", `this command needs "file", the text of the file to import`)
		}
		return saved(c.svc.ImportCalendar(c, c.who, in.Ref, []byte(in.File), in.CalendarImport, c.svc.Zone()))
	}).upTo(api.MaxCalendar),
	does("calendar.delete", "DELETE /v1/calendars/{name}", func(c call, in *onName) error {
		return c.svc.DeleteCalendar(c, c.who, in.Ref)
	}),
}
