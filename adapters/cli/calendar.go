package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/client"
)

type calendarCommands struct {
	List   calendarList   `cmd:"" aliases:"ls" help:"List calendars."`
	Show   calendarShow   `cmd:"" aliases:"get" help:"Show a calendar's days off."`
	Set    calendarSet    `cmd:"" aliases:"put" help:"Create or replace a calendar."`
	Delete calendarDelete `cmd:"" aliases:"rm" help:"Delete calendars that no unfinished task uses."`
}

func weekendOf(c api.Calendar) string {
	if c.Weekend == nil {
		return "saturday, sunday"
	}
	return cmp.Or(strings.Join(c.Weekend, ", "), "none")
}

type calendarList struct{ remote }

func (*calendarList) Help() string { return help("", "belfry calendar list") }

func (c *calendarList) Run(ctx context.Context, server *client.Client) error {
	return listing[api.Calendar]{
		columns: "CALENDAR,DATES,LAST DATE,REPEATING,WEEKEND", empty: "No calendars yet. Add one with 'belfry calendar set'.",
		row: func(c api.Calendar) []string {
			return []string{c.Name, fmt.Sprint(len(c.Dates)), slices.Max(append(c.Dates, "")), fmt.Sprint(len(c.Recurring)), weekendOf(c)}
		},
	}.print(c.printer, server.Calendars(ctx))
}

type calendarShow struct {
	Name string `arg:"" name:"calendar" help:"The calendar's name."`
	remote
}

func (*calendarShow) Help() string { return help("", "belfry calendar show holidays") }

func (c *calendarShow) Run(ctx context.Context, server *client.Client) error {
	calendar, err := server.Calendar(ctx, c.Name)
	if err != nil {
		return err
	}
	return c.show(calendar, func() {
		say("Weekend: %s", weekendOf(calendar))
		for _, r := range calendar.Recurring {
			say("%s", strings.TrimSpace(fmt.Sprintf("From %s, %s: %s  %s", r.Start, counted(max(r.Days, 1), "day"), r.RRule, r.Name)))
			if r.Shift != 0 {
				say("    moved by %s", counted(r.Shift, "day"))
			}
			if len(r.Except) > 0 {
				say("    but not %s", strings.Join(r.Except, ", "))
			}
		}
		for _, date := range calendar.Dates {
			say("%s", strings.TrimSpace(date+"  "+calendar.Names[date]))
		}
		for _, date := range calendar.Working {
			say("Working: %s", strings.TrimSpace(date+"  "+calendar.Names[date]))
		}
	})
}

type calendarDelete struct {
	Names []string `arg:"" name:"calendar" help:"Their names."`
	remote
}

func (*calendarDelete) Help() string { return help("", "belfry calendar delete holidays") }

func (c *calendarDelete) Run(ctx context.Context, server *client.Client) error {
	return c.deleteEach(ctx, c.Names, server.DeleteCalendar, "Deleted the calendar %s.")
}
