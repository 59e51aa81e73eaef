package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/files/calendarfile"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/schedule"
)

type calendarSet struct {
	Name              string   `arg:"" name:"calendar" help:"The calendar's name."`
	File              string   `arg:"" optional:"" help:"An .ics file, CSV, a list of dates or JSON; - for standard input."`
	Date              []string `placeholder:"DATE" help:"Days off, with commas."`
	WorkingDate       []string `placeholder:"DATE" help:"Dates on a weekend that are working days, with commas."`
	Weekend           []string `placeholder:"DAY" help:"The weekdays that are off, with commas, or none. Saturday and Sunday by default."`
	DryRun            bool     `help:"Say what would be saved, and save nothing."`
	calendarFileFlags `group:"Reading the file"`
	remote
}

type calendarFileFlags struct {
	Include   []string `placeholder:"TITLE" sep:"none" help:"Take this title's days as days off. * stands for any text. Repeat it for more."`
	Exclude   []string `placeholder:"TITLE" sep:"none" help:"Leave this title's days out."`
	Working   []string `placeholder:"TITLE" sep:"none" help:"Take this title's days as working days."`
	Region    []string `placeholder:"NAME" help:"The regions to take from a file of several, with commas; or nationwide, or all."`
	DateOrder string   `placeholder:"ORDER" help:"For dates like 01/02/2031: day-first, month-first or year-first."`
	Column    string   `placeholder:"NAME" help:"The column or field with the dates, if several hold dates."`
	Timezone  string   `placeholder:"ZONE" help:"The zone in which the file's UTC times become days."`
}

func (*calendarSet) Help() string {
	return help("It says what it took from the file and what it left out. The tasks that use the calendar are rescheduled.",
		"belfry calendar set holidays holidays.ics --dry-run",
		"belfry calendar set scotland bank-holidays.json --region scotland --exclude 'St Andrew*'",
		"belfry calendar set gulf --date 2031-12-02,2031-12-03 --weekend friday,saturday")
}

func (c *calendarSet) Run(ctx context.Context) error {
	calendar, err := c.read()
	if err != nil {
		return err
	}
	verb := "Would save"
	if !c.DryRun {
		server, err := c.connect()
		if err != nil {
			return err
		}
		if _, err := server.PutCalendar(ctx, c.Name, calendar.CalendarSpec); err != nil {
			return err
		}
		verb = "Saved"
	}
	return c.show(calendar, func() {
		printImport(calendar.Import)
		counts := counted(len(calendar.Dates), "date") + ", " + counted(len(calendar.Recurring), "repeating day")
		if len(calendar.Working) > 0 {
			counts += ", " + counted(len(calendar.Working), "working date")
		}
		say("%s the calendar %s: %s; weekend: %s.", verb, c.Name, counts, weekendOf(calendar))
	})
}

// read gives the calendar that the file and the flags make together, as the server would store it.
func (c *calendarSet) read() (calendar api.Calendar, err error) {
	switch {
	case c.File != "":
		calendar, err = readCalendarFile(c.File, api.CalendarImport{
			DryRun: c.DryRun, DateOrder: api.DateOrder(c.DateOrder), Region: c.Region, Column: c.Column, Timezone: c.Timezone,
			Include: c.Include, Exclude: c.Exclude, Working: c.Working, Weekend: c.Weekend,
		})
		if err != nil {
			return calendar, err
		}
	case len(c.Include)+len(c.Exclude)+len(c.Working)+len(c.Region) > 0 || c.DateOrder+c.Column+c.Timezone != "":
		return calendar, usage("those flags say how to read a file, and none is given; for single dates, use --date and --working-date")
	case len(c.Date)+len(c.WorkingDate)+len(c.Weekend) == 0:
		return calendar, usage("give the days off, with a file, --date or --weekend")
	default:
		calendar.Weekend = slices.DeleteFunc(c.Weekend, func(day string) bool { return strings.EqualFold(day, "none") })
	}
	calendar.Name = c.Name
	calendar.Dates, calendar.Working = slices.Concat(c.Date, calendar.Dates), slices.Concat(c.WorkingDate, calendar.Working)
	days, err := schedule.NewCalendar(calendar.CalendarSpec)
	if err != nil {
		return calendar, err
	}
	calendar.CalendarSpec = days.Spec()
	return calendar, nil
}

func printImport(report *api.CalendarReport) {
	if report == nil {
		return
	}
	uses := map[api.DayUse]string{api.DayOff: "day off", api.WorkingDay: "working day", api.LeftOut: "left out"}
	rows := [][]string{{"TITLE", "TAKEN AS", "DAYS", "WHY"}}
	for _, t := range report.Titles {
		rows = append(rows, []string{t.Title, uses[t.Use], t.When(), t.Reason})
	}
	table(rows...)
	for _, text := range report.Notes {
		say("Note: %s.", text)
	}
	say("To change any of these, give its title to --include, --exclude or --working.")
}

// readCalendar reads a file for a command that has no flags for it.
func readCalendar(file string) (schedule.CalendarSpec, error) {
	calendar, err := readCalendarFile(file, api.CalendarImport{})
	if err != nil && strings.Contains(err.Error(), "; set --") {
		err = fmt.Errorf("%w, in 'belfry calendar set'", err)
	}
	return calendar.CalendarSpec, err
}

func readCalendarFile(file string, options api.CalendarImport) (calendar api.Calendar, err error) {
	in := os.Stdin
	if file != "-" {
		if in, err = os.Open(file); err != nil {
			return calendar, err
		}
		defer in.Close()
	}
	data, err := io.ReadAll(io.LimitReader(in, api.MaxCalendar+1))
	if err != nil {
		return calendar, err
	}
	if calendar, err = calendarfile.Read(data, options, time.Local); err != nil {
		return calendar, fmt.Errorf("%s: %w", source(file), withFlag(problem.From(err)))
	}
	return calendar, nil
}

// withFlag rewrites a refusal that asks for an option, so that it asks for the flag.
func withFlag(p *problem.Error) *problem.Error {
	ask := "set " + strings.ReplaceAll(p.Location, "_", " ") + " to "
	if strings.Contains(p.Hint, ask) {
		p.Hint, p.Location = strings.Replace(p.Hint, ask, "set --"+strings.ReplaceAll(p.Location, "_", "-")+" to ", 1), ""
	}
	return p
}
