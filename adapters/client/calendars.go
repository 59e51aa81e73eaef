package client

import (
	"context"
	"iter"
	"net/http"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/domain/schedule"
)

// PutCalendar saves a calendar. schedule.ParseICS reads one from an .ics file.
func (c *Client) PutCalendar(ctx context.Context, name string, days schedule.CalendarSpec) (api.Calendar, error) {
	return write[api.Calendar](ctx, c, http.MethodPut, path("calendars", name), days)
}

// Calendars lists calendars.
func (c *Client) Calendars(ctx context.Context) iter.Seq2[api.Calendar, error] {
	return list[api.Calendar](ctx, c, path("calendars"), nil)
}

// Calendar gets a calendar.
func (c *Client) Calendar(ctx context.Context, name string) (api.Calendar, error) {
	return get[api.Calendar](ctx, c, path("calendars", name), nil)
}

// DeleteCalendar deletes a calendar that no unfinished task uses.
func (c *Client) DeleteCalendar(ctx context.Context, name string) error {
	return c.remove(ctx, "calendars", name)
}
