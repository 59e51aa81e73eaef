package report

import (
	"fmt"
	"html"
	"strings"
)

const (
	// An image cannot see the colour of the page that shows it, so the chart has
	// no background, and mid-tones that stand out from both white and near-black.
	ink, accent, muted = "#757e89", "#2f81f7", "#8c959f"

	panelWidth, labelWidth, barWidth, lineHeight = 440, 96, 260, 22
)

// Chart draws the medians of the figures marked for it as SVG: two panels of bars across.
func (t *Table) Chart() string {
	var body strings.Builder
	panels, top, bottom := 0, 0, 0
	for _, r := range t.rows {
		if !r.Chart {
			continue
		}
		if panels%2 == 0 {
			top = bottom
		}
		fmt.Fprintf(&body, "<g transform=\"translate(%d %d)\">\n", panels%2*panelWidth+8, top)
		bottom = max(bottom, top+t.panel(&body, r))
		body.WriteString("</g>\n")
		panels++
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" role="img" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" `+
		`font-family="system-ui, sans-serif" font-size="13" fill="%s">
<title>%s</title>
%s</svg>
`, 2*panelWidth, bottom, ink, html.EscapeString(t.Title), body.String())
}

// panel draws one figure, with bars that start at zero, and returns its height.
func (t *Table) panel(out *strings.Builder, r *row) int {
	better, longest := "lower", 0.0
	if r.Higher {
		better = "higher"
	}
	for _, values := range r.values {
		longest = max(longest, Median(values))
	}
	fmt.Fprintf(out, "<text y=\"20\" font-weight=\"700\">%s</text>\n<text y=\"36\" font-size=\"11\">%s is better</text>\n",
		html.EscapeString(r.Name), better)
	y := 44
	for _, column := range t.Columns {
		values := r.values[column]
		if len(values)+len(r.faults[column]) == 0 {
			continue
		}
		colour, label, width := muted, "failed the check", 0.0
		if column == t.Subject {
			colour = accent
		}
		if len(values) > 0 {
			label, width = Number(Median(values)), 1
			if longest > 0 {
				width = max(1, barWidth*Median(values)/longest)
			}
		}
		fmt.Fprintf(out, "<text y=\"%[1]d\">%[2]s</text><rect x=\"%[3]d\" y=\"%[4]d\" width=\"%.1[5]f\" height=\"16\" rx=\"2\" "+
			"fill=\"%[6]s\"/><text x=\"%.1[7]f\" y=\"%[1]d\">%[8]s</text>\n",
			y+13, html.EscapeString(column), labelWidth, y, width, colour, labelWidth+width+6, label)
		y += lineHeight
	}
	return y + 12
}
