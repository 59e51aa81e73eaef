package cli

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"github.com/dustin/go-humanize"
	"github.com/thlib/go-timezone-local/tzlocal"

	"github.com/belfry/belfry/adapters/internal/times"
	"github.com/belfry/belfry/domain/schedule/syntax"
)

var clockOnly = regexp.MustCompile(`^\d\d:\d\d(:\d\d)?$`)

// durationFlag lets a flag of the type time.Duration take all that a task's durations do.
func durationFlag(ctx *kong.DecodeContext, target reflect.Value) error {
	var text string
	if err := ctx.Scan.PopValueInto("duration", &text); err != nil {
		return err
	}
	d, err := syntax.ParseDuration(text)
	target.SetInt(int64(d))
	return err
}

// callerZone is the IANA name of the zone that the caller's clock shows.
func callerZone() (string, error) {
	name, err := tzlocal.RuntimeTZ()
	if shown, _ := time.Now().Zone(); err != nil && shown == "UTC" || name == "Etc/UTC" {
		return "UTC", nil // also in a container with no zone files
	} else if err != nil {
		return "", fmt.Errorf("%w; name the zone with --timezone", err)
	}
	return name, nil
}

// when shows an instant in the caller's zone.
func when(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format("2006-01-02 15:04:05 MST")
}

// whenAndHowFar adds how far off the instant is.
func whenAndHowFar(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return when(t) + " (" + howFar(t) + ")"
}

// howFar rounds up a little, so that a time which was just set 2h ahead is not "1 hour from now".
func howFar(t time.Time) string { return humanize.Time(t.Add(time.Until(t) / 50)) }

// took is the time from start to end, as exactly as a person cares.
func took(start, end time.Time) string {
	d := end.Sub(start)
	switch {
	case start.IsZero() || end.IsZero():
		return ""
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < time.Minute:
		return d.Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}

// withDate writes out the date in "today", "yesterday 09:00" and "tomorrow". A
// time of day alone is the latest such time. Other text is left as it is.
func withDate(text string, now time.Time) string {
	day, clock, _ := strings.Cut(strings.ToLower(text), " ")
	ahead, named := map[string]int{"yesterday": -1, "today": 0, "tomorrow": 1}[day]
	if !named {
		clock = text
		if !clockOnly.MatchString(clock) {
			return text
		}
		if clock > now.Format(time.TimeOnly) {
			ahead = -1
		}
	}
	year, month, date := now.Date()
	return strings.TrimSpace(time.Date(year, month, date+ahead, 0, 0, 0, 0, time.UTC).Format(time.DateOnly) + " " + clock)
}

// window reads a time in the caller's zone, in which times are also shown, or an
// age such as 2h. It returns the first and last instant that it could mean, as
// RFC 3339, since a server would read a local time in its own zone.
func window(flag, text string) (first, last string, err error) {
	if text == "" {
		return "", "", nil
	}
	from, to, err := times.ParseWindow(flag, withDate(text, time.Now()), time.Local)
	if age, notAge := syntax.ParseDuration(text); notAge == nil {
		from, err = time.Now().Add(-age), nil
		to = from
	}
	return from.UTC().Format(time.RFC3339Nano), to.UTC().Format(time.RFC3339Nano), err
}
