package web

import (
	"cmp"
	"slices"
	"strings"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/service"
)

// grid is a month in weeks that start on Monday.
type grid struct {
	Previous, Following string
	// Weeks has nil for the days of other months.
	Weeks [][]*cell
	// Notes holds the days that need a word, since a phone has no tooltips.
	Notes []*cell
}

type cell struct {
	api.Day
	Class, Remark string
}

// monthNotes bounds the list under a month.
const monthNotes = 12

func lay(m api.Month) grid {
	g := grid{Previous: m.First.AddDate(0, -1, 0).Format(service.MonthLayout), Following: m.First.AddDate(0, 1, 0).Format(service.MonthLayout)}
	cells := make([]*cell, (m.First.Weekday()+6)%7)
	for _, d := range m.Days {
		c := cellOf(d)
		cells = append(cells, c)
		// A weekend's exclusion goes without saying.
		if len(g.Notes) < monthNotes && (d.Note != "" || d.Shift != 0 || d.Name != "" || d.Working || d.Excluded != "" && !d.Weekend) {
			g.Notes = append(g.Notes, c)
		}
	}
	g.Weeks = slices.Collect(slices.Chunk(append(cells, make([]*cell, (7-len(cells)%7)%7)...), 7))
	return g
}

func cellOf(d api.Day) *cell {
	var classes, remarks []string
	mark := func(is bool, class, remark string) {
		if is {
			classes, remarks = append(classes, class), append(remarks, remark)
		}
	}
	mark(d.Past, "past", "")
	mark(d.Today, "today", "")
	mark(d.Weekend, "weekend", "")
	mark(d.Runs > 0, "due", d.Note)
	mark(d.Holiday && d.Excluded == "", "holiday", cmp.Or(d.Name, "a holiday"))
	mark(d.Holiday && d.Excluded != "", "holiday", "")
	mark(d.Working && d.Name == "", "working", "a working day")
	mark(d.Working && d.Name != "", "working", "a working day ("+d.Name+")")
	mark(d.Excluded != "", "excluded", d.Excluded)
	mark(d.Shift > 0, "shift", "the clocks go forward "+roughly(d.Shift))
	mark(d.Shift < 0, "shift", "the clocks go back "+roughly(-d.Shift))
	remarks = slices.DeleteFunc(remarks, func(remark string) bool { return remark == "" })
	return &cell{d, strings.Join(classes, " "), strings.Join(remarks, "; ")}
}
