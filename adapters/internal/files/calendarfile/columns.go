package calendarfile

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/belfry/belfry/domain/problem"
)

var yearHeader = regexp.MustCompile(`^(?:date)?\d{4}(?:dates?)?$`)

// table is the rows of a CSV file, or the objects of one list in a JSON file.
type table struct {
	columns []*column
	rows    []tableRow
	// list is what the rows inherit from the place where they stand: a title, a mark, regions.
	list entry
}

type tableRow struct {
	where string
	cells []string
}

// column is a header, and a tally of the cells below it.
type column struct {
	index int
	// name is empty without a header. word is the name, folded.
	name, word                        string
	filled, dates, yes, no, sentences int
}

func (t *table) addColumn(name string) *column {
	c := &column{index: len(t.columns), name: name, word: fold(name)}
	t.columns = append(t.columns, c)
	return c
}

// in gives the column's cell of a row. A nil column has only empty cells.
func (c *column) in(row tableRow) string {
	if c == nil || c.index >= len(row.cells) {
		return ""
	}
	return row.cells[c.index]
}

func (c *column) String() string {
	if c.name == "" {
		return fmt.Sprint(c.index + 1)
	}
	return c.name
}

func (c *column) isFlag() bool { return c.filled > 0 && c.yes+c.no == c.filled }

// tally looks at a sample of each column, which is enough to tell what it holds.
func (t *table) tally() {
	for _, c := range t.columns {
		c.filled, c.dates, c.yes, c.no, c.sentences = 0, 0, 0, 0, 0
		for _, row := range t.rows {
			cell := c.in(row)
			if cell == "" {
				continue
			}
			switch word := fold(cell); {
			case word == "": // a dash for nothing
				continue
			case isPeriod(cell):
				c.dates++
			case yesWords.has(word):
				c.yes++
			case noWords.has(word):
				c.no++
			case strings.Trim(word, "0123456789") != "" && !weekdayWords.has(word):
				c.sentences++
			}
			c.filled++
			if c.filled == sampleRows {
				break
			}
		}
	}
}

func (t *table) where(test func(*column) bool) []*column {
	return slices.DeleteFunc(slices.Clone(t.columns), func(c *column) bool { return !test(c) })
}

// named finds the column with the earliest of the words that passes a test.
func (t *table) named(w words, test func(*column) bool) *column {
	for _, word := range w {
		if i := slices.IndexFunc(t.columns, func(c *column) bool { return c.word == word && test(c) }); i >= 0 {
			return t.columns[i]
		}
	}
	return nil
}

func holdsDates(c *column) bool { return c.dates > 0 && (2*c.dates >= c.filled || namesADate(c.word)) }

func holdsText(c *column) bool { return c.sentences > 0 && !holdsDates(c) }

func isFilled(c *column) bool { return c.filled > 0 }

// hasOneDateColumn reports whether rows with no header keep their dates in the same place.
func (t *table) hasOneDateColumn() bool {
	t.tally()
	dates := t.where(func(c *column) bool { return c.dates > 0 })
	if len(dates) != 1 || len(t.columns) == 1 {
		return false
	}
	return !slices.ContainsFunc(t.rows, func(row tableRow) bool {
		next := dates[0].index + 1
		if isPeriod(dates[0].in(row)) {
			// A number after only some dates is one more day, as in 2031-12-24,25.
			return next < len(row.cells) && dayOnly.MatchString(row.cells[next]) && t.columns[next].filled < max(dates[0].filled, 2)
		}
		return slices.ContainsFunc(row.cells, looksLikeADate) || len(row.cells) == 1 && strings.HasSuffix(row.cells[0], ":")
	})
}

// layout says what the columns of a table are for. Any but dates may be missing.
type layout struct {
	// dates has several columns only if each is a list of its own.
	dates                              []*column
	end, observed, length, name        *column
	off, work, half, nationwide        *column
	startTime, endTime, allDay, active *column
	kinds, regions                     []*column
}

func (r *reader) layoutOf(t *table) (l layout, err error) {
	r.spellOutSerials(t)
	t.tally()
	t.joinDateParts()
	l.end, l.observed = t.named(endWords, holdsDates), t.named(observedWords, holdsDates)
	if l.dates, err = r.dateColumns(t, l); err != nil {
		return l, err
	}
	if r.options.Column != "" {
		l.observed = nil
	}
	if slices.Contains(l.dates, l.end) {
		l.end = nil
	}
	l.length = t.named(lengthWords, func(c *column) bool { return c.filled > 0 && c.sentences+c.dates == 0 })
	l.off = t.named(offFlagWords, func(c *column) bool { return c.isFlag() || c.word == fold("是否放假") })
	l.work, l.half = t.named(workFlagWords, (*column).isFlag), t.named(halfFlagWords, (*column).isFlag)
	l.startTime, l.endTime = t.named(startTimeWords, isFilled), t.named(endTimeWords, isFilled)
	l.allDay, l.active = t.named(allDayFlagWords, (*column).isFlag), t.named(activeFlagWords, (*column).isFlag)
	l.kinds = t.where(func(c *column) bool { return holdsText(c) && (kindWords.has(c.word) || c.name == "") })
	l.regions = t.where(func(c *column) bool { return c.filled > 0 && regionWords.has(c.word) })
	// Such a flag says nothing new beside a column that names regions for some rows.
	if !slices.ContainsFunc(l.regions, func(c *column) bool { return c.filled < min(len(t.rows), sampleRows) || c.word == "counties" }) {
		l.nationwide = t.named(nationwideFlagWords, (*column).isFlag)
	}
	l.name = t.nameColumn()
	for _, c := range t.columns {
		if c.name == "" && c.isFlag() && c.yes > 0 && c.no > 0 {
			return l, invalid("column %s says yes or no, but not to what", c).Try("add a header, such as date,name,is_holiday")
		}
	}
	return l, nil
}

// joinDateParts makes one column of a year, a month and a day, if no column has whole dates.
func (t *table) joinDateParts() {
	year, month := t.named(yearWords, isFilled), t.named(monthWords, isFilled)
	day := t.named(slices.Concat(dayWords, dateWords), func(c *column) bool { return c.filled > 0 && c.sentences == 0 })
	if year == nil || slices.ContainsFunc(t.columns, func(c *column) bool { return holdsDates(c) && !isMetadata(c.word) }) {
		return
	}
	join := func(row tableRow) string { return year.in(row) + "-" + month.in(row) + "-" + day.in(row) }
	if month == nil || day == nil {
		// The year stands apart from "25 December" or "12-25". The other rows settle the order of the latter.
		day = t.named(dateWords, isFilled)
		if day == nil {
			return
		}
		join = func(row tableRow) string {
			if day.sentences > 0 {
				return day.in(row) + " " + year.in(row)
			}
			return strings.TrimSuffix(day.in(row), ".") + "/" + year.in(row)
		}
	}
	for i, row := range t.rows {
		if day.in(row) != "" {
			t.rows[i].cells[day.index] = join(row)
		}
	}
	day.word = "date"
	t.tally()
}

func (r *reader) dateColumns(t *table, l layout) ([]*column, error) {
	all := t.where(holdsDates)
	if named := t.where(func(c *column) bool { return c.name != "" && holdsDates(c) }); len(named) > 0 {
		all = named // other dates have slipped out of their column
	}
	if chosen := r.options.Column; chosen != "" {
		i := slices.IndexFunc(all, func(c *column) bool { return fold(c.String()) == fold(chosen) })
		if i < 0 {
			return nil, problem.Field("column", "no column %.60q holds dates", chosen).Try("these do: %s", namesOf(all))
		}
		return all[i : i+1], nil
	}
	found := slices.DeleteFunc(slices.Clone(all), func(c *column) bool { return c == l.end || c == l.observed || isMetadata(c.word) })
	if len(found) == 0 {
		// A column that should have dates, so that the refusal shows its first cell.
		if c := t.named(slices.Concat(observedWords, dateWords, startWords), isFilled); c != nil {
			return []*column{c}, nil
		}
		some := t.where(func(c *column) bool { return c.dates > 0 && !isMetadata(c.word) })
		return some[:min(len(some), 1)], nil
	}
	// Columns for years, or for kinds of days, are lists side by side.
	var lists, plain []*column
	for _, c := range found {
		if markOf(c.name) != (mark{}) || yearHeader.MatchString(c.word) {
			lists = append(lists, c)
		} else if !slices.ContainsFunc(plain, func(other *column) bool { return t.sameDates(c, other) }) {
			plain = append(plain, c)
		}
	}
	if len(plain) > 1 {
		return nil, problem.Field("column", "several columns hold dates: %s", namesOf(plain)).Try("set column to the one with the days off")
	}
	return append(plain, lists...), nil
}

// sameDates reports whether two columns may be two spellings of the same dates.
func (t *table) sameDates(a, b *column) bool {
	return !slices.ContainsFunc(t.rows, func(row tableRow) bool {
		x, xOK := periodIn(a.in(row))
		y, yOK := periodIn(b.in(row))
		for _, date := range x.from.readings {
			if !date.IsZero() && slices.Contains(y.from.readings[:], date) {
				return false
			}
		}
		return xOK || yOK
	})
}

func namesOf(columns []*column) string {
	var names []string
	for _, c := range columns {
		names = append(names, c.String())
	}
	return listed(names)
}

func (t *table) nameColumn() *column {
	if c := t.named(nameWords, holdsText); c != nil {
		return c
	}
	others := t.where(func(c *column) bool {
		isID := c.word == "id" || c.word == "uid" || c.word == "uuid" || c.word == "url"
		return holdsText(c) && !isID && !regionWords.has(c.word) && !kindWords.has(c.word) && !monthWords.has(c.word) && !isMetadata(c.word)
	})
	if i := slices.IndexFunc(others, func(c *column) bool { return namePartWords.partOf(c.word) }); i >= 0 {
		return others[i]
	}
	// Names differ more from row to row than anything else does.
	var best *column
	most := 0
	for _, c := range others {
		distinct := map[string]bool{}
		for _, row := range t.rows[:min(len(t.rows), sampleRows)] {
			distinct[c.in(row)] = true
		}
		if len(distinct) > most {
			best, most = c, len(distinct)
		}
	}
	return best
}
