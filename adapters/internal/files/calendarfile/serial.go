package calendarfile

import (
	"fmt"
	"regexp"
	"slices"
	"time"
)

// The day numbers of 2000 to 2099. Outside them, five digits are more likely something else.
const (
	firstSerial = 36526
	lastSerial  = 73050
)

var (
	serialForm  = regexp.MustCompile(`^(\d{5})(?:[.,]0+)?$`)
	serialEpoch = time.Date(1899, time.December, 30, 0, 0, 0, 0, time.UTC)
)

// serialDate reads the number that a spreadsheet saves for a date whose cell has lost its format.
func serialDate(cell string) (time.Time, bool) {
	m := serialForm.FindStringSubmatch(cell)
	if m == nil || number(m[1]) < firstSerial || number(m[1]) > lastSerial {
		return time.Time{}, false
	}
	return serialEpoch.AddDate(0, 0, number(m[1])), true
}

// spellOutSerials puts dates in place of day numbers, in each column that is headed as dates and has no other numbers.
func (r *reader) spellOutSerials(t *table) {
	for _, c := range t.columns {
		headed := isDateHeader(c.name) || endWords.has(c.word) || observedWords.has(c.word) || c.word == "holidaydate"
		if !headed || slices.ContainsFunc(t.rows, func(row tableRow) bool {
			_, ok := serialDate(c.in(row))
			return !ok && hasDigit(c.in(row))
		}) {
			continue
		}
		noted := false
		for _, row := range t.rows {
			date, ok := serialDate(c.in(row))
			if !ok {
				continue
			}
			if !noted {
				r.note(fmt.Sprintf("column %s was read as a spreadsheet's day numbers: %s is %s", c, c.in(row), dateText(date)))
			}
			row.cells[c.index], noted = dateText(date), true
		}
	}
}
