package api

import "fmt"

// CalendarImport says how to read a file of days off. Most files need none of it.
type CalendarImport struct {
	DryRun    bool      `json:"dry_run,omitempty" query:"dry_run" doc:"Answer as usual, but save nothing."`
	DateOrder DateOrder `json:"date_order,omitempty" query:"date_order" doc:"For dates like 01/02/2031: day-first, month-first or year-first."`
	Region    []string  `json:"region,omitempty" query:"region,explode" doc:"Which of the file's regions to take, or nationwide, or all."`
	Column    string    `json:"column,omitempty" query:"column" doc:"The column or field with the dates, if several hold dates."`
	Timezone  string    `json:"timezone,omitempty" query:"timezone" doc:"The zone in which the file's UTC times become days."`
	Include   []string  `json:"include,omitempty" query:"include,explode" doc:"Titles to take as days off. * stands for any text."`
	Exclude   []string  `json:"exclude,omitempty" query:"exclude,explode" doc:"Titles to leave out."`
	Working   []string  `json:"working,omitempty" query:"working,explode" doc:"Titles to take as working days."`
	Weekend   []string  `json:"weekend,omitzero" query:"weekend" doc:"The weekdays that are off, or none. Saturday and Sunday by default."`
}

// DateOrder is the order of the numbers in a date such as 01/02/2031.
type DateOrder string

// The orders. YearFirst is in doubt only where the year has two digits.
const (
	DayFirst   DateOrder = "day-first"
	MonthFirst DateOrder = "month-first"
	YearFirst  DateOrder = "year-first"
)

// DayUse is what an import makes of a title's days.
type DayUse string

// The uses.
const (
	DayOff     DayUse = "off"
	WorkingDay DayUse = "working"
	LeftOut    DayUse = "left_out"
)

// CalendarReport says what an import took from a file and what it left out.
type CalendarReport struct {
	DryRun bool            `json:"dry_run,omitempty" doc:"Nothing was saved."`
	Titles []ImportedTitle `json:"titles" doc:"Up to 1,000: first those left out, then working days, then days off."`
	Notes  []string        `json:"notes,omitempty" doc:"What else the reader decided."`
}

// ImportedTitle sums up the entries of a file that share a title and a fate.
type ImportedTitle struct {
	Title   string `json:"title" doc:"As include, exclude and working take it."`
	Use     DayUse `json:"use" enum:"off,working,left_out" doc:"What became of it."`
	Reason  string `json:"reason,omitempty" doc:"Why."`
	Days    int    `json:"days" doc:"How many days its entries cover, without repeats of a rule."`
	Repeats bool   `json:"repeats,omitempty" doc:"It has a rule that repeats."`
	First   string `json:"first,omitempty" doc:"Its first date."`
	Last    string `json:"last,omitempty" doc:"Its last date, without repeats of a rule."`
}

// When says in a few words which days the title covers.
func (t ImportedTitle) When() string {
	switch {
	case t.Repeats:
		return "repeats from " + t.First
	case t.First == t.Last:
		return t.First
	}
	return fmt.Sprintf("%d from %s to %s", t.Days, t.First, t.Last)
}
