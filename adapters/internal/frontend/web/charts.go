package web

import (
	"fmt"
	"slices"
	"time"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/domain/task"
)

// Charts are SVG with no viewBox: x is a percentage and y is in pixels, so they
// fit any width and their text keeps its size.
const (
	plotTop    = 18
	plotHeight = 110
	maxColumns = 36
)

type chart struct {
	Bars   []bar
	Labels []label
	// Top is the value at the top of the plot, and Summary the chart in a few words.
	Top, Summary string
}

type bar struct {
	X, Width     string
	Y, Height    int
	Class, Title string
}

type label struct{ X, Text, Anchor string }

func percent(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) }

// stack adds a bar to one of n columns, above base pixels, and returns the new base.
func (c *chart) stack(column, n, base int, value, most int64, class, title string) int {
	if value == 0 {
		return base
	}
	height := max(int(plotHeight*value/most), 2) // one failure among a thousand still shows
	c.Bars = append(c.Bars, bar{
		X: percent((float64(column) + 0.12) / float64(n)), Width: percent(0.76 / float64(n)),
		Y: plotTop + plotHeight - base - height, Height: height, Class: class, Title: title,
	})
	return base + height
}

var columnWidths = []time.Duration{
	time.Second, 5 * time.Second, 15 * time.Second, time.Minute, 2 * time.Minute, 5 * time.Minute,
	10 * time.Minute, 15 * time.Minute, 30 * time.Minute,
	time.Hour, 2 * time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour, oneDay, 7 * oneDay, 365 * oneDay,
}

// outcomeChart counts finished runs by when and how they ended.
func outcomeChart(runs []api.Run, now time.Time, loc *time.Location) (c chart) {
	if len(runs) == 0 {
		return c
	}
	oldest := slices.MinFunc(runs, func(a, b api.Run) int { return a.FinishedAt.Compare(b.FinishedAt) }).FinishedAt
	var width time.Duration
	for _, width = range columnWidths {
		if now.Sub(oldest) < width*(maxColumns-1) {
			break
		}
	}
	start := floorIn(now, width, loc).Add(-width * (maxColumns - 1))
	var columns [maxColumns][len(task.Outcomes)]int64
	var totals [maxColumns]int64
	succeeded := 0
	for _, r := range runs {
		i := min(max(r.FinishedAt.Sub(start)/width, 0), maxColumns-1)
		columns[i][r.Status.Outcome()]++
		totals[i]++
		if r.Status == task.Succeeded {
			succeeded++
		}
	}
	layout, most := axisLayout(width*maxColumns), slices.Max(totals[:])
	at := func(column int) string { return start.Add(width * time.Duration(column)).In(loc).Format(layout) }
	for i, column := range columns {
		base := 0
		for j, n := range column {
			base = c.stack(i, maxColumns, base, n, most, string(task.Outcomes[j]),
				fmt.Sprintf("%s: %s %s", at(i), count(n), words(task.Outcomes[j])))
		}
	}
	c.Labels = []label{{"0", at(0), "start"}, {"50%", at(maxColumns / 2), "middle"}, {"100%", "now", "end"}}
	c.Top, c.Summary = plural(most, "run")+" in "+roughly(width), fmt.Sprintf("%s of %s succeeded", count(succeeded), count(len(runs)))
	return c
}

// floorIn rounds down to a step of the zone's wall clock.
func floorIn(t time.Time, step time.Duration, loc *time.Location) time.Time {
	_, seconds := t.In(loc).Zone()
	offset := time.Duration(seconds) * time.Second
	return t.Add(offset).Truncate(step).Add(-offset)
}

func axisLayout(span time.Duration) string {
	switch {
	case span < 10*time.Minute:
		return time.TimeOnly
	case span <= oneDay:
		return "15:04"
	case span < 5*oneDay:
		return "Mon 15:04"
	}
	return "2 Jan"
}

// latenessChart counts scheduled runs by how long after their due time they started.
func latenessChart(runs []api.Run) (c chart) {
	limits := []time.Duration{10 * time.Millisecond, 100 * time.Millisecond, time.Second, 10 * time.Second, task.LateAfter}
	names := []string{"<10 ms", "<0.1 s", "<1 s", "<10 s", "<1 min", "later"}
	counts := make([]int64, len(names))
	var all []time.Duration
	for _, r := range runs {
		if d, known := lateness(r); known {
			i, _ := slices.BinarySearch(limits, d+1)
			counts[i]++
			all = append(all, d)
		}
	}
	if len(all) == 0 {
		return c
	}
	most := slices.Max(counts)
	for i, n := range counts {
		class := "timely"
		if i == len(limits) {
			class = "missed"
		}
		c.stack(i, len(names), 0, n, most, class, names[i]+": "+plural(n, "run"))
		c.Labels = append(c.Labels, label{percent((float64(i) + 0.5) / float64(len(names))), names[i], "middle"})
	}
	slices.Sort(all)
	c.Top, c.Summary = plural(most, "run"), "median "+duration(all[len(all)/2])+", worst "+duration(all[len(all)-1])
	return c
}

type timeline struct {
	Lanes []lane
	Ticks []label
	Span  string
}

type lane struct {
	Task  api.Task
	Marks []mark
}

type mark struct {
	X  string
	At time.Time
}

func timelineOf(coming []api.Coming, now, horizon time.Time, loc *time.Location) timeline {
	span := horizon.Sub(now).Round(time.Hour)
	share := func(t time.Time) float64 { return max(float64(t.Sub(now))/float64(span), 0) }
	line, step, layout := timeline{Span: roughly(span)}, 6*time.Hour, "15:04"
	if span > oneDay {
		step, layout = oneDay, "Mon"
	}
	for at := floorIn(now, step, loc).Add(step); at.Before(horizon); at = at.Add(step) {
		if x := share(at); x > 0.05 && x < 0.95 { // a label at the edge would be cut
			line.Ticks = append(line.Ticks, label{percent(x), at.In(loc).Format(layout), "middle"})
		}
	}
	for _, c := range coming {
		l := lane{Task: c.Task}
		for _, at := range c.Times {
			l.Marks = append(l.Marks, mark{percent(share(at)), at})
		}
		line.Lanes = append(line.Lanes, l)
	}
	return line
}
