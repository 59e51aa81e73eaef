package report

import (
	"fmt"
	"slices"
	"strings"
)

// Markdown writes the table, without its empty columns, and then its faults as numbered notes.
func (t *Table) Markdown() string {
	if len(t.rows) == 0 {
		return ""
	}
	columns := slices.DeleteFunc(slices.Clone(t.Columns), func(c string) bool {
		return !slices.ContainsFunc(t.rows, func(r *row) bool { return len(r.values[c])+len(r.faults[c]) > 0 })
	})
	var out strings.Builder
	var notes []string
	line := func(name string, cells []string, ratio, target string) {
		if len(t.Rivals) > 0 {
			cells = append(slices.Clone(cells), ratio)
		}
		fmt.Fprintf(&out, "| %s | %s | %s |\n", name, strings.Join(cells, " | "), target)
	}
	fmt.Fprintf(&out, "### %s\n\n", t.Title)
	line("", columns, "Ratio", "Target")
	line("---", slices.Repeat([]string{"--:"}, len(columns)), "--:", "---")
	for _, r := range t.rows {
		var cells []string
		for _, column := range columns {
			cell := summary(r.values[column])
			for _, fault := range slices.Compact(slices.Sorted(slices.Values(r.faults[column]))) {
				note := column + ": " + strings.Join(strings.Fields(fault), " ")
				if !slices.Contains(notes, note) {
					notes = append(notes, note)
				}
				cell += fmt.Sprintf(" failed [%d]", slices.Index(notes, note)+1)
			}
			cells = append(cells, strings.TrimSpace(cell))
		}
		line(r.Name, cells, t.ratio(r), t.verdict(r))
	}
	out.WriteString("\n")
	for i, note := range notes {
		fmt.Fprintf(&out, "%d. %s\n", i+1, note)
	}
	if notes != nil {
		out.WriteString("\n")
	}
	return out.String()
}

func (t *Table) ratio(r *row) string {
	switch ratio, rival := t.advantage(r); {
	case rival == "":
		return ""
	case t.Growth:
		return Number(1/ratio) + "x"
	default:
		return Number(ratio) + "x " + rival
	}
}

// summary is the median, with the range if there were several runs.
func summary(values []float64) string {
	switch len(values) {
	case 0:
		return ""
	case 1:
		return Number(values[0])
	}
	return fmt.Sprintf("%s (%s–%s)", Number(Median(values)), Number(slices.Min(values)), Number(slices.Max(values)))
}
