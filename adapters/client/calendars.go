package client

import (
	"cmp"
	"context"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strings"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/domain/schedule/syntax"
)

// PutCalendar saves a calendar.
func (c *Client) PutCalendar(ctx context.Context, name string, days syntax.CalendarSpec) (api.Calendar, error) {
	return write[api.Calendar](ctx, c, http.MethodPut, path("calendars", name), days)
}

// ImportCalendar saves a calendar from a file: iCalendar, CSV, a list of dates or JSON.
// The answer's Import says what was taken and left out.
func (c *Client) ImportCalendar(ctx context.Context, name string, file io.ReadSeeker, options api.CalendarImport) (api.Calendar, error) {
	query := url.Values{
		"date_order": {string(options.DateOrder)}, "region": options.Region, "column": {options.Column}, "timezone": {options.Timezone},
		"include": options.Include, "exclude": options.Exclude, "working": options.Working,
	}
	if options.DryRun {
		query.Set("dry_run", "true")
	}
	if options.Weekend != nil {
		query.Set("weekend", cmp.Or(strings.Join(options.Weekend, ","), "none"))
	}
	return Call[api.Calendar](ctx, c, Request{
		Method: http.MethodPut, Path: path("calendars", name), Query: query, Body: file, ContentType: "text/plain",
	})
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
