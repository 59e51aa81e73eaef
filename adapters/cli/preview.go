package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/files/taskfile"
	"github.com/belfry/belfry/adapters/internal/times"
	"github.com/belfry/belfry/domain/schedule"
)

type previewCommand struct {
	From          string `placeholder:"WHEN" help:"Times at or after this. Now by default."`
	Count         int    `short:"n" default:"10" help:"How many times."`
	scheduleFlags `group:"When"`
	remote
}

func (*previewCommand) Help() string {
	return help("--calendar takes a file, as 'belfry calendar set' does, or the name of a calendar on the server. "+
		"For a stored task, see 'belfry task next'.",
		"belfry preview --cron '30 2 * * *' --timezone America/New_York --from 2031-03-08",
		"belfry preview --cron '0 18 LW * *' --calendar holidays.ics --roll previous -n 12")
}

func (c *previewCommand) Run(ctx context.Context) error {
	spec, err := c.spec()
	if err != nil {
		return err
	}
	days, err := c.days(ctx, &spec)
	if err != nil {
		return err
	}
	coming, err := times.Preview(api.Preview{Schedule: spec, From: withDate(c.From, time.Now()), Count: c.Count},
		time.Now(), spec.Timezone, days)
	if err != nil {
		return err
	}
	return c.show(coming, func() { printOccurrences(coming, spec) })
}

func (c *previewCommand) days(ctx context.Context, spec *schedule.Spec) (*schedule.Calendar, error) {
	if c.Calendar == "" {
		return nil, nil
	}
	if _, err := os.Stat(c.Calendar); err == nil || filepath.Base(c.Calendar) != c.Calendar {
		days, err := readCalendar(c.Calendar)
		spec.Calendar = taskfile.NameAfter(c.Calendar)
		if err != nil {
			return nil, err
		}
		return schedule.NewCalendar(days)
	}
	server, err := c.connect()
	var days *schedule.Calendar
	if err == nil {
		days, err = newChecker(server).calendar(ctx, c.Calendar)
	}
	if err != nil {
		return nil, fmt.Errorf("--calendar: there is no file %s, and %w", c.Calendar, err)
	}
	return days, nil
}

func printOccurrences(coming api.Occurrences, spec schedule.Spec) {
	say("%s", withZone(coming.Description, spec.Timezone))
	fmt.Println()
	loc := zoneOf(spec)
	listing[schedule.Occurrence]{
		columns: "LOCAL TIME,UTC,NOTE", empty: "It has no times from then on.",
		row: func(o schedule.Occurrence) []string {
			return []string{o.At.In(loc).Format("Mon 2006-01-02 15:04:05 MST"), o.At.UTC().Format(time.RFC3339), o.Note}
		},
	}.table(coming.Occurrences)
	if coming.Warning != "" {
		note("%s", coming.Warning)
	}
}
