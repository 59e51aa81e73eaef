// Package report gathers measurements, judges them against their targets, and
// writes them as Markdown and as a chart.
package report

import (
	"fmt"
	"io"
	"math"
	"slices"
)

// Figure is one thing that is measured: a row of a table.
type Figure struct {
	// Name ends with the unit.
	Name string
	// Higher is set if more is better.
	Higher bool
	Target Target
	// Chart puts the figure in the chart.
	Chart bool
}

// Target is what the subject of a table should reach. The zero value asks nothing.
type Target struct {
	// Times is how many times better than its best rival the subject should be.
	Times float64
	// Within is how many times worse it may be.
	Within float64
	// Limit is the worst value allowed, whatever the rivals do.
	Limit float64
	// Rival names one column to compare with, in place of the table's rivals.
	Rival string
	// Row names another figure to take the rivals' values from.
	Row string
}

// Table is a set of figures with the same columns.
type Table struct {
	Title   string
	Columns []string
	// Subject is the column that is judged, against the best of Rivals.
	Subject string
	Rivals  []string
	// Growth shows a ratio as how many times worse the subject is, not better.
	Growth bool
	// Progress is told of each measurement as it is added.
	Progress io.Writer

	rows []*row
}

type row struct {
	Figure
	// values holds the sound runs and faults the others, by column.
	values map[string][]float64
	faults map[string][]string
}

// Add records one run. A run with a fault counts towards no median, and the
// table names the fault. Its value, unless NaN, is still shown as progress.
func (t *Table) Add(f Figure, column string, value float64, fault error) {
	r := t.row(f.Name)
	if r == nil {
		r = &row{Figure: f, values: map[string][]float64{}, faults: map[string][]string{}}
		t.rows = append(t.rows, r)
	}
	line := fmt.Sprintf("%-13s %s:", column, f.Name)
	if !math.IsNaN(value) {
		line += " " + Number(value)
	}
	if fault != nil {
		r.faults[column] = append(r.faults[column], fault.Error())
		line += " FAILED: " + fault.Error()
	} else {
		r.values[column] = append(r.values[column], value)
	}
	fmt.Fprintln(t.Progress, line)
}

// Failed reports whether any run in one of the columns had a fault.
func (t *Table) Failed(columns ...string) bool {
	return slices.ContainsFunc(t.rows, func(r *row) bool {
		return slices.ContainsFunc(columns, func(c string) bool { return len(r.faults[c]) > 0 })
	})
}

func (t *Table) row(name string) *row {
	for _, r := range t.rows {
		if r.Name == name {
			return r
		}
	}
	return nil
}

// advantage is how many times better the subject's median is than the best
// rival's, and who that is. With no rival or no subject it is NaN.
func (t *Table) advantage(r *row) (ratio float64, rival string) {
	rivals, source := t.Rivals, r
	if r.Target.Rival != "" {
		rivals = []string{r.Target.Rival}
	}
	if r.Target.Row != "" {
		source = t.row(r.Target.Row)
	}
	ratio = math.NaN()
	if source == nil {
		return ratio, ""
	}
	for _, column := range rivals {
		ours, theirs := Median(r.values[t.Subject]), Median(source.values[column])
		times := theirs / ours
		if r.Higher {
			times = ours / theirs
		}
		if !math.IsNaN(times) && (rival == "" || times < ratio) {
			ratio, rival = times, column
		}
	}
	return ratio, rival
}

// verdict words a row's target, and says whether it is met. One failed run of the subject misses it.
func (t *Table) verdict(r *row) string {
	ratio, _ := t.advantage(r)
	var goal string
	var margin float64 // negative when the target is missed
	switch target, ours := r.Target, Median(r.values[t.Subject]); {
	case target.Times > 0:
		goal, margin = Number(target.Times)+"x", ratio-target.Times
	case target.Within > 0:
		goal, margin = "within "+Number(target.Within)+"x", target.Within-1/ratio
	case target.Limit > 0 && r.Higher:
		goal, margin = "at least "+Number(target.Limit), ours-target.Limit
	case target.Limit > 0:
		goal, margin = "at most "+Number(target.Limit), target.Limit-ours
	default:
		return ""
	}
	switch {
	case len(r.faults[t.Subject]) > 0 || margin < 0:
		return goal + ": **missed**"
	case math.IsNaN(margin):
		return goal + ": not compared"
	}
	return goal + ": met"
}
