package web

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/domain/task"
)

const oneDay = 24 * time.Hour

// when writes a time for the viewer, without the parts that go without saying.
func (v *viewer) when(t time.Time) string {
	t, now := t.In(v.Zone), v.Now.In(v.Zone)
	clock := strings.TrimSuffix(t.Format(time.TimeOnly), ":00")
	for i, name := range []string{"Yesterday", "Today", "Tomorrow"} {
		if t.Format(time.DateOnly) == now.AddDate(0, 0, i-1).Format(time.DateOnly) {
			return name + " " + clock
		}
	}
	if t.Year() == now.Year() {
		return t.Format("Mon 2 Jan ") + clock
	}
	return t.Format("2 Jan 2006 ") + clock
}

func (v *viewer) exact(t time.Time) string { return t.In(v.Zone).Format("Mon 2 Jan 2006 15:04:05 MST") }

func (v *viewer) ago(t time.Time) string {
	years := t.Year() - v.Now.Year()
	switch d := t.Sub(v.Now); {
	case years > 2: // a Duration ends at 292 years
		return fmt.Sprintf("in %d years", years)
	case d.Abs() < time.Second:
		return "just now"
	case d > 0:
		return "in " + roughly(d)
	default:
		return roughly(d.Abs()) + " ago"
	}
}

// localReason is a reason with its times in the viewer's zone.
func (v *viewer) localReason(e task.Explanation) string { return e.LocalReason(v.exact) }

// took is the time from a start to an end, or to now if there is none yet.
func (v *viewer) took(started, finished time.Time) string {
	if started.IsZero() {
		return ""
	}
	return duration(cmp.Or(finished, v.Now).Sub(started))
}

func roughly(d time.Duration) string {
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%d s", d/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%d min", d/time.Minute)
	case d < 2*oneDay:
		return fmt.Sprintf("%d h", d.Round(time.Hour)/time.Hour)
	}
	return fmt.Sprintf("%d days", d.Round(oneDay)/oneDay)
}

func duration(d time.Duration) string {
	switch {
	case d < 10*time.Millisecond:
		return fmt.Sprintf("%.1f ms", max(d.Seconds(), 0)*1000)
	case d < time.Second:
		return fmt.Sprintf("%d ms", d/time.Millisecond)
	case d < time.Minute:
		return fmt.Sprintf("%.1f s", d.Seconds())
	case d < time.Hour:
		return fmt.Sprintf("%d min %d s", d/time.Minute, d%time.Minute/time.Second)
	}
	return fmt.Sprintf("%d h %d min", d/time.Hour, d%time.Hour/time.Minute)
}

// lateness is how long after its due time a scheduled run started.
func lateness(r api.Run) (d time.Duration, known bool) {
	return r.StartedAt.Sub(r.ScheduledAt), r.Trigger.Scheduled() && !r.StartedAt.IsZero()
}

func lag(r api.Run) string {
	if d, known := lateness(r); known {
		return duration(d)
	}
	return ""
}

// count writes a whole number of any type with its thousands apart.
func count(n any) string {
	text := fmt.Sprint(n)
	for i := len(text) - 3; i > 0; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

func plural(n any, noun string) string {
	if text := count(n); text != "1" {
		return text + " " + noun + "s"
	}
	return "1 " + noun
}

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

// words turns a name such as timed_out or task.paused into words.
func words(name any) string { return strings.NewReplacer("_", " ", ".", " ").Replace(fmt.Sprint(name)) }

func sentence(text string) string {
	first, n := utf8.DecodeRuneInString(text)
	if n == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[n:]
}

// short is the end of an id or the start of a digest, where they differ most.
func short(id string) string {
	if digest, ok := strings.CutPrefix(id, "sha256:"); ok {
		return digest[:min(len(digest), 12)]
	}
	return id[max(len(id)-8, 0):]
}

func title(t api.Task) string { return cmp.Or(t.Name, "task "+short(t.ID)) }

func runTitle(r api.Run) string { return cmp.Or(r.TaskName, "task "+short(r.TaskID)) }

// strip is a task's recent outcomes in reading order.
func strip(recent []task.RunStatus) []task.RunStatus {
	recent = slices.Clone(recent)
	slices.Reverse(recent)
	return recent
}

func unixLines(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}
