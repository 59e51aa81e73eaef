package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/client"
	"github.com/belfry/belfry/domain/schedule"
)

type calendarCommands struct {
	List   calendarList   `cmd:"" aliases:"ls" help:"List calendars."`
	Show   calendarShow   `cmd:"" aliases:"get" help:"Show a calendar's days off."`
	Set    calendarSet    `cmd:"" aliases:"put" help:"Create or replace a calendar."`
	Delete calendarDelete `cmd:"" aliases:"rm" help:"Delete calendars that no unfinished task uses."`
}

type calendarSet struct {
	Name    string   `arg:"" name:"calendar" help:"The calendar's name."`
	File    string   `arg:"" optional:"" help:"An .ics file, JSON, or one date to a line; - for standard input."`
	Date    []string `placeholder:"DATE" help:"Days off, with commas."`
	Weekend []string `placeholder:"DAY" help:"The weekdays that are always off, with commas, or none. Saturday and Sunday by default."`
	remote
}

func (*calendarSet) Help() string {
	return help("The tasks that use it are rescheduled.", "belfry calendar set holidays holidays.ics",
		"belfry calendar set gulf --date 2031-12-02,2031-12-03 --weekend friday,saturday")
}

func (c *calendarSet) Run(ctx context.Context, server *client.Client) (err error) {
	var days schedule.CalendarSpec
	if c.File != "" {
		if days, err = readCalendar(c.File); err != nil {
			return err
		}
	} else if len(c.Date)+len(c.Weekend) == 0 {
		return usage("give the days off, with a file, --date or --weekend")
	}
	if days.Dates = append(days.Dates, c.Date...); c.Weekend != nil {
		days.Weekend = slices.DeleteFunc(c.Weekend, func(day string) bool { return strings.EqualFold(day, "none") })
	}
	saved, err := server.PutCalendar(ctx, c.Name, days)
	if err != nil {
		return err
	}
	return c.show(saved, func() {
		say("Saved the calendar %s: %s, %s; weekend: %s.", saved.Name, counted(len(saved.Dates), "date"), counted(len(saved.Recurring), "repeating day"), weekendOf(saved))
	})
}

func readCalendar(file string) (days schedule.CalendarSpec, err error) {
	text, err := readText(file, api.MaxCalendar)
	if err != nil {
		return days, err
	}
	switch start := strings.ToUpper(strings.TrimSpace(text)); {
	case strings.HasPrefix(start, "BEGIN:"):
		days, err = schedule.ParseICS([]byte(text))
	case strings.HasPrefix(start, "{"):
		var whole api.Calendar
		err = api.Decode([]byte(text), &whole)
		days = whole.CalendarSpec
	default:
		days.Dates, err = readDates(text)
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", source(file), err)
	}
	return days, err
}

// readDates reads a date from the start of each line. What follows it names the day.
func readDates(text string) (dates []string, err error) {
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n") {
		words := strings.FieldsFunc(line, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`,;"`, r) })
		if len(words) == 0 || words[0][0] == '#' {
			continue
		}
		isDate := func(word string) bool {
			_, err := time.Parse(time.DateOnly, word)
			return err == nil
		}
		if !isDate(words[0]) {
			return nil, fmt.Errorf("line %d: %.40q is not a date such as 2031-12-25; start a line with # to leave it out", i+1, words[0])
		} else if slices.ContainsFunc(words[1:], isDate) {
			return nil, fmt.Errorf("line %d has several dates; give each day off a line of its own", i+1)
		}
		dates = append(dates, words[0])
	}
	if dates == nil {
		return nil, errors.New("it holds no dates")
	}
	return dates, nil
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
			say("From %s, %s: %s", r.Start, counted(max(r.Days, 1), "day"), r.RRule)
			if len(r.Except) > 0 {
				say("    but not %s", strings.Join(r.Except, ", "))
			}
		}
		for _, date := range calendar.Dates {
			say("%s", date)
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
