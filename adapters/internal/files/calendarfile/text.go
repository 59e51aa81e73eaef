package calendarfile

import (
	"encoding/csv"
	"errors"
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
