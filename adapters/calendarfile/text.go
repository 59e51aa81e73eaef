package calendarfile

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// sampleRows is how many rows are read to find the separator and the header.
const sampleRows = 200

var jsonMember = regexp.MustCompile(`(?m)^\s*(?:\[\s*)?\{\s*"[^"]*"\s*:`)

// textRow is the cells of one line, or of several if a cell is quoted.
type textRow struct {
	line  int
	cells []string
}

// readText reads a file as a table if its dates stand in cells of their own, and otherwise line by line.
func (r *reader) readText(text string) error {
	if strings.Count(text, "\n") > 2*maxEntries {
		return tooMuch()
	}
	if jsonMember.MatchString(text[:min(len(text), 1<<12)]) {
		return invalid("the file has JSON in it, but starts with something else").Try("remove the comment or other text around the JSON")
	}
	var separator rune
	best, hasHeader := 0, false
	for _, candidate := range ",;\t|" {
		rows, err := splitRows(text, candidate, sampleRows)
		header := headerOf(rows)
		if err != nil && header >= 0 {
			return err
		}
		if score := tableScore(rows, header); score > best {
			separator, best, hasHeader = candidate, score, header >= 0
		}
	}
	if best == 0 {
		return r.readList(text)
	}
	rows, err := splitRows(text, separator, maxEntries+1)
	if err != nil {
		return err
	}
	t := tableOf(rows)
	if !hasHeader && !t.hasOneDateColumn() {
		return r.readList(text)
	}
	return r.readTables([]*table{t})
}

// splitRows gives the rows before a fault along with it.
func splitRows(text string, separator rune, most int) (rows []textRow, err error) {
	in := csv.NewReader(strings.NewReader(text))
	in.Comma, in.FieldsPerRecord, in.LazyQuotes, in.TrimLeadingSpace = separator, -1, true, separator != '\t'
	if strings.Count(text, string(separator)) > maxValues {
		return nil, tooMuch()
	}
	for len(rows) < most {
		cells, err := in.Read()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, invalid("the file is not valid CSV: %v", err)
		}
		line, _ := in.FieldPos(0)
		for i, cell := range cells {
			cells[i] = strings.TrimSpace(cell)
			if swallowsRows(cell, separator) {
				return rows, invalid("line %d: a quote is not closed", line)
			}
		}
		for len(cells) > 0 && cells[len(cells)-1] == "" {
			cells = cells[:len(cells)-1]
		}
		if len(cells) > maxColumns {
			return rows, tooMuch()
		}
		if slices.ContainsFunc(cells, hasContent) && !isComment(cells[0]) {
			rows = append(rows, textRow{line, cells})
		}
	}
	return rows, nil
}

// swallowsRows reports whether a quoted cell runs on over lines that are rows of their own.
func swallowsRows(cell string, separator rune) bool {
	_, later, _ := strings.Cut(cell, "\n")
	return slices.ContainsFunc(strings.FieldsFunc(later, func(r rune) bool { return r == separator || r == '\n' }), isPeriod)
}

func hasContent(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) })
}

func isPeriod(cell string) bool {
	_, ok := periodIn(cell)
	return ok
}

// isComment spares a first column that is headed "#".
func isComment(text string) bool {
	return strings.HasPrefix(text, "#") && text != "#" || strings.HasPrefix(text, "//")
}

// tableScore is zero if the rows are no table of dates, and otherwise grows with how well they split.
func tableScore(rows []textRow, header int) (score int) {
	named := header >= 0 && len(rows[header].cells) > 1 && (hasDateParts(rows[header].cells) || namesColumns(rows[header].cells))
	for _, row := range rows[header+1:] {
		if named && len(row.cells) > 1 || slices.ContainsFunc(row.cells, isPeriod) {
			score += min(len(row.cells), 3)
		}
	}
	if header >= 0 {
		return 2 * score
	}
	return score
}

// headerOf finds the row that names the columns, below any title, or gives -1.
func headerOf(rows []textRow) int {
	for i, row := range rows[:min(len(rows), sampleRows)] {
		if !slices.ContainsFunc(row.cells, isPeriod) && (hasDateParts(row.cells) || len(row.cells) > 1 && namesColumns(row.cells)) {
			return i
		}
	}
	first := slices.IndexFunc(rows, func(row textRow) bool { return slices.ContainsFunc(row.cells, isPeriod) })
	if first < 1 {
		return -1
	}
	// Rows whose dates are broken or missing may lie between the header and the first good one.
	for first > 1 && len(rows[first].cells) > 1 && len(rows[first-2].cells) >= len(rows[first].cells) &&
		slices.ContainsFunc(rows[first-1].cells, hasDigit) {
		first--
	}
	above := rows[first-1].cells
	if slices.ContainsFunc(above, looksLikeADate) {
		return -1
	}
	if len(above) == 1 && len(rows[first].cells) == 1 && isDateHeader(above[0]) || len(above) > 1 && len(above) >= len(rows[first].cells) {
		return first - 1
	}
	return -1
}

func isDateHeader(cell string) bool { return dateWords.has(fold(cell)) || startWords.has(fold(cell)) }

func namesColumns(cells []string) bool {
	return slices.ContainsFunc(cells, isDateHeader) && !slices.ContainsFunc(cells, looksLikeADate)
}

func hasDateParts(header []string) bool {
	has := func(w words) bool {
		return slices.ContainsFunc(header, func(cell string) bool { return w.has(fold(cell)) })
	}
	return has(yearWords) && has(monthWords) && has(dayWords)
}

func tableOf(rows []textRow) *table {
	t, header := new(table), headerOf(rows)
	var names []string
	if header >= 0 {
		names = rows[header].cells
		// Dates above a header are a title's, unless they fill rows as wide as the table's.
		isData := func(row textRow) bool {
			return len(row.cells) == len(names) && slices.ContainsFunc(row.cells, isPeriod) && !aboutTheFile(row.cells[0])
		}
		rows = slices.Concat(slices.DeleteFunc(slices.Clone(rows[:header]), func(row textRow) bool { return !isData(row) }), rows[header+1:])
	}
	for _, name := range names {
		t.addColumn(name)
	}
	for _, row := range rows {
		if slices.Equal(row.cells, names) {
			continue // files were joined
		}
		for len(t.columns) < len(row.cells) {
			t.addColumn("")
		}
		t.rows = append(t.rows, tableRow{where: "line " + strconv.Itoa(row.line), cells: row.cells})
	}
	return t
}

var fileRemark = regexp.MustCompile(`(?i)^\W*(?:last |date |report )?` +
	`(?:updated|generated|exported|created|printed|published|downloaded|retrieved|as of|stand|source|version)\b`)

func aboutTheFile(line string) bool { return fileRemark.MatchString(line) }

// listLine is a line of a list, under its heading.
type listLine struct {
	where, text, heading string
	periods              []period
	pieces               []string
}

// readList reads a date or a range from each line, and takes the rest of the line as its title.
func (r *reader) readList(text string) error {
	var lines []listLine
	dates, heading, found := r.newDating(), "", 0
	for i, raw := range strings.Split(text, "\n") {
		line := listLine{where: fmt.Sprintf("line %d", i+1), text: strings.TrimSpace(raw), heading: heading}
		if !hasContent(line.text) || isComment(line.text) || strings.HasPrefix(line.text, "# ") || aboutTheFile(line.text) {
			continue
		}
		dated, remark, _ := strings.Cut(line.text, " #")
		line.periods, line.pieces = findPeriods(dated)
		line.pieces = append(line.pieces, remark)
		if found += len(line.periods); found > maxEntries {
			return tooMuch()
		}
		isHeading := strings.HasSuffix(dated, ":") || strings.HasPrefix(dated, "[") && strings.HasSuffix(dated, "]")
		switch {
		case len(line.periods) == 0 && looksLikeADate(dated):
			return within(line.where, notADate(line.text))
		case len(line.periods) == 0 && isHeading:
			heading = strings.Trim(dated, "[]: ")
		case len(line.periods) > 0 || len(lines) > 0:
			lines = append(lines, line)
		default:
			r.note(fmt.Sprintf("%s, %.60q, was read as a title", line.where, line.text))
		}
		for _, p := range line.periods {
			dates.observe(p)
		}
	}
	for _, line := range lines {
		if err := r.addLine(line, dates, found == len(line.periods)); err != nil {
			return within(line.where, err)
		}
	}
	return nil
}

var (
	// cutRange finds the start of a range whose first date has no year, and openRange an end that is only a day.
	cutRange  = regexp.MustCompile(`(?i)\d\S* ?(?:\pL+\.? ?)?(?:[-–—&+/]| to| and) *$|\d,$`)
	openRange = regexp.MustCompile(`^(?:[-–—~,/]|\.\.)\d{1,2}(?:$|[^\d\pL])|^ ?(?:[-–—~,/&+]|to|and) ?\d{1,2} *(?:$|,)`)
)

func (r *reader) addLine(line listLine, dates *dating, alone bool) error {
	e := entry{where: line.where}
	e.under(line.heading)
	if len(line.periods) == 0 {
		e.title, e.mark = line.text, undated
		return r.add(e)
	}
	var parts []string
	for _, piece := range line.pieces {
		if part := titlePart(piece); part != "" {
			parts = append(parts, part)
		}
	}
	e.title = strings.Join(parts, " ")
	// Two dates may be a range, or a holiday and the day on which it is kept.
	if n := len(line.periods); n > 1 && (e.title != "" || n == 2 && !alone) {
		return invalid("it has several dates").Try("give each a line of its own, write a range as 2031-12-24 to 2031-12-26, or add a header")
	}
	before := strings.TrimSpace(line.pieces[0])
	dayLeads := !yearFirstForm.MatchString(line.periods[0].from.text)
	if (dayLeads || looksLikeADate(before)) && cutRange.MatchString(before) || openRange.MatchString(line.pieces[1]) {
		return invalid("%.60q has part of another date", line.text).Try("write a range in full, as in 2031-12-24 to 2031-12-26")
	}
	if m := markOf(e.title); m == markedWorking {
		e.mark = m
	}
	for _, p := range line.periods {
		s, err := dates.span(p)
		if err != nil {
			return err
		}
		e.spans = append(e.spans, s)
	}
	return r.add(e)
}

// titlePart drops the punctuation and the weekday that stand beside a date.
func titlePart(piece string) string {
	const punctuation = " \t,;:|=-–—*•\"'"
	part := strings.Trim(piece, punctuation)
	if first, rest, _ := strings.Cut(part, " "); weekdayWords.has(fold(first)) && (rest == "" || len(fold(first)) > 2) {
		part = strings.Trim(rest, punctuation)
	}
	if !hasContent(part) {
		return ""
	}
	return part
}

// under puts an entry in a named list. The name is a mark, a region, or says nothing.
func (e *entry) under(name string) {
	word := fold(name)
	if m := markOf(name); m != (mark{}) {
		e.mark, e.label = m, name
	} else if !listWords.has(word) && !everywhereWords.has(word) && strings.Trim(word, "0123456789") != "" && !isMonth(name) {
		e.scopes = append(slices.Clip(e.scopes), scope{"list " + strconv.Itoa(len(e.scopes)), []string{tidy(name)}})
	}
}

// isMonth leaves short names alone, some of which are codes of countries.
func isMonth(name string) bool {
	name = strings.Trim(name, "0123456789 ")
	return monthOf(name) != 0 && (len(name) > 3 || name != strings.ToUpper(name))
}
