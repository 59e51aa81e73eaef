package calendarfile

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/belfry/belfry/adapters/api"
)

// everyDayRun is how many dates in a row show that a table lists all days, not only those that are off.
const everyDayRun = 28

// datedRow is a row with the dates that were found in one of its columns.
type datedRow struct {
	tableRow
	column *column
	period period
	// timed says that its times of day have settled its days.
	timed bool
}

func (r *reader) readTables(tables []*table) error {
	dates := r.newDating()
	layouts, rows := make([]layout, len(tables)), make([][]datedRow, len(tables))
	for i, t := range tables {
		var err error
		if layouts[i], err = r.layoutOf(t); err != nil {
			return err
		}
		if rows[i], err = r.datedRows(t, layouts[i]); err != nil {
			return err
		}
		for _, row := range rows[i] {
			dates.observeHeader(row.column)
			dates.observe(row.period)
		}
	}
	for i, t := range tables {
		if err := r.addRows(t, layouts[i], rows[i], dates); err != nil {
			return err
		}
	}
	return nil
}

// datedRows finds each row's dates. A row with none is reported, and one with a broken date is refused.
func (r *reader) datedRows(t *table, l layout) (rows []datedRow, err error) {
	for _, row := range t.rows {
		before := len(rows)
		for _, c := range l.dates {
			cell := c.in(row)
			if isPeriod(l.observed.in(row)) {
				cell = l.observed.in(row)
			}
			p, ok := periodIn(cell)
			if !ok && hasDigit(cell) && !isRemark(row, cell) {
				return nil, within(row.where, notADate(cell))
			} else if !ok {
				continue
			}
			if end, ok := periodIn(l.end.in(row)); ok {
				p.to = end.from
			} else if hasDigit(l.end.in(row)) {
				return nil, within(row.where, notADate(l.end.in(row)))
			}
			p.from.readClock(l.startTime.in(row))
			p.to.readClock(l.endTime.in(row))
			rows = append(rows, datedRow{tableRow: row, column: c, period: p})
		}
		if len(rows) > before || len(l.dates) == 0 {
			continue
		}
		stray := func(c *column) bool { return (c.name == "" || !holdsDates(c)) && isPeriod(c.in(row)) }
		if slices.ContainsFunc(t.columns, stray) && !isRemark(row, "") {
			return nil, within(row.where, invalid("its date is not in column %s, as the others are", l.dates[0]).
				Try("put quotes around a name that has the separator in it"))
		}
		title := cmp.Or(l.name.in(row), strings.Join(row.cells, " "))
		if err := r.add(entry{where: row.where, title: title, mark: undated, scopes: l.scopes(t, row)}); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// isRemark reports whether a row is a heading or a footer, though its date cell has digits.
func isRemark(row tableRow, cell string) bool {
	if len(row.cells) == 0 {
		return false
	}
	first := fold(row.cells[0])
	return aboutTheFile(row.cells[0]) || strings.HasPrefix(first, "total") ||
		cell != "" && len(row.cells) == 1 && !looksLikeADate(cell) && (len(first) == 4 || strings.Trim(first, "0123456789") != "")
}

func (l layout) scopes(t *table, row tableRow) []scope {
	scopes := slices.Clip(t.list.scopes)
	for _, c := range l.regions {
		scopes = append(scopes, scopeOf(c.word, c.in(row)))
	}
	if noWords.has(fold(l.nationwide.in(row))) {
		scopes = append(scopes, scope{l.nationwide.word, []string{"regional"}})
	}
	return scopes
}

func (r *reader) addRows(t *table, l layout, rows []datedRow, dates *dating) error {
	entries := make([]entry, len(rows))
	for i, row := range rows {
		s, err := dates.span(row.period)
		if err != nil {
			return within(row.where, err)
		}
		if row.period.to.text == "" {
			s.days = max(s.days, number(l.length.in(row.tableRow)))
		}
		e := entry{where: row.where, title: cmp.Or(l.name.in(row.tableRow), t.list.title), label: t.list.label, spans: []span{s}}
		e.mark, e.scopes = cmp.Or(l.markOf(row.tableRow), markOf(row.column.name), t.list.mark), l.scopes(t, row.tableRow)
		if whole, timed := dates.wholeDays(row.period, s); timed && !yesWords.has(fold(l.allDay.in(row.tableRow))) {
			rows[i].timed = true
			if whole.days > 0 {
				e.spans[0] = whole
			} else {
				e.mark = cmp.Or(e.mark, partOfADay)
			}
		}
		if len(l.dates) > 1 {
			e.label = row.column.name
		} else if len(l.kinds) > 0 {
			e.label = l.kinds[0].in(row.tableRow)
		}
		entries[i] = e
	}
	if l.end != nil && dates.endsAreExclusive(l.end, rows, entries) {
		r.note("each end date was read as the day after the last day off")
		for i, e := range entries {
			if !rows[i].timed {
				e.spans[0].days = max(e.spans[0].days-1, 1)
			}
		}
	}
	everyDay := listsEveryDay(entries)
	if everyDay && marksNothing(t, entries) {
		return invalid("the file lists every day, and Belfry finds no column that says which are off").
			Try("name that column is_holiday, with true or false in it, or keep only the days off")
	}
	if everyDay || l.listsWorkingDays(entries) {
		entries = r.takeWorkingDays(entries, everyDay)
	}
	for _, e := range entries {
		if err := r.add(e); err != nil {
			return err
		}
	}
	return nil
}

func (l layout) markOf(row tableRow) mark {
	var kind mark
	for _, c := range l.kinds {
		// Without a header this may be the name, where a word such as "observance" is no mark.
		if m := markOf(c.in(row)); c != l.name || m == markedWorking {
			kind = cmp.Or(kind, m)
		}
	}
	off, work := fold(l.off.in(row)), fold(l.work.in(row))
	switch {
	case noWords.has(fold(l.active.in(row))):
		return leftOut("the file marks it as not active")
	case yesWords.has(fold(l.half.in(row))):
		return partOfADay
	case yesWords.has(work):
		return markedWorking
	case noWords.has(work):
		return mark{}
	case noWords.has(off) || l.off != nil && off == "" && l.off.no == 0:
		return cmp.Or(kind, markedNotOff)
	}
	return kind
}

// endsAreExclusive recognises a calendar program's export, in which a single day ends on the next.
func (d *dating) endsAreExclusive(end *column, rows []datedRow, entries []entry) bool {
	ranges, twoDays, atMidnight := 0, 0, true
	for i, row := range rows {
		if row.timed {
			continue
		}
		switch entries[i].spans[0].days {
		case 1:
			return false
		case 2:
			twoDays++
		}
		ranges, atMidnight = ranges+1, atMidnight && d.atMidnight(row.period.to)
	}
	return ranges > 0 && (atMidnight || end.word == "dtend" || end.name == "end.date" || twoDays >= 3 && 3*twoDays >= 2*ranges)
}

// listsEveryDay looks at one region, since the holidays of many fill the year too.
func listsEveryDay(entries []entry) bool {
	var dates []time.Time
	for _, e := range entries {
		if slices.EqualFunc(e.scopes, entries[0].scopes, func(a, b scope) bool { return slices.Equal(a.regions, b.regions) }) {
			dates = append(dates, e.spans[0].first)
		}
	}
	slices.SortFunc(dates, time.Time.Compare)
	dates = slices.Compact(dates)
	if len(dates) < everyDayRun {
		return false
	}
	return 10*len(dates) >= 9*spanOf(dates[0], dates[len(dates)-1]).days
}

// marksNothing reports whether all days would be off, although the table has more to say about them.
func marksNothing(t *table, entries []entry) bool {
	if slices.ContainsFunc(entries, func(e entry) bool { return e.mark != mark{} }) {
		return false
	}
	titled := !slices.ContainsFunc(entries, func(e entry) bool { return e.title == "" })
	columns := len(t.where(isFilled))
	return columns > 2 || columns == 2 && !titled
}

// listsWorkingDays reports whether "not a day off" means a make-up working day here. In other
// lists it means a feast on which people work as usual, and that may fall on a weekend by chance.
func (l layout) listsWorkingDays(entries []entry) bool {
	if l.off == nil {
		return false
	}
	count := 0
	for _, e := range entries {
		if day := e.spans[0].first.Weekday(); e.mark == markedNotOff && day != time.Saturday && day != time.Sunday {
			return l.off.word == "isoffday"
		} else if e.mark == markedNotOff {
			count++
		}
	}
	return l.off.word == "isoffday" || count >= 3
}

// takeWorkingDays makes working days of those that are not off. A table of every day gives only its exceptions to the week.
func (r *reader) takeWorkingDays(entries []entry, everyDay bool) []entry {
	week := api.Calendar{}
	week.Weekend = r.options.Weekend
	// A table that marks only holidays says "no" on ordinary weekends too.
	off, worked := 0, 0
	for _, e := range entries {
		if weekend := week.HasWeekend(e.spans[0].first.Weekday()); weekend && e.mark == markedNotOff {
			worked++
		} else if weekend {
			off++
		}
	}
	var kept []entry
	for _, e := range entries {
		if e.mark == markedNotOff && (!everyDay || off > worked) {
			e.mark = markedWorking
		}
		ordinary := e.mark == markedNotOff && e.title == "" || e.mark == markedWorking && !week.HasWeekend(e.spans[0].first.Weekday())
		if !everyDay || !ordinary {
			kept = append(kept, e)
		}
	}
	return kept
}
