package calendarfile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/belfry/belfry/adapters/api"
)

func (r *reader) readJSON(text string) (api.Calendar, error) {
	root, err := parseJSON(text)
	if err != nil {
		return api.Calendar{}, err
	}
	if isOwnFormat(root) {
		return r.readOwn(text)
	}
	w := jsonWalker{}
	if err := w.walk(root, entry{}); err != nil {
		return api.Calendar{}, err
	}
	if err := r.readTables(w.tables); err != nil {
		return api.Calendar{}, err
	}
	return r.build()
}

// jsonWalker makes a table of each list of days.
type jsonWalker struct{ tables []*table }

// field is a cell of a row that is yet to find its column.
type field struct{ name, text string }

func (w *jsonWalker) walk(n *node, list entry) error {
	if len(w.tables) > maxEntries/10 {
		return tooMuch()
	}
	t := &table{list: list}
	var err error
	switch {
	case n.kind == '[':
		err = w.walkArray(n, t, nil)
	case isRecord(n):
		err = w.addRecord(n, t)
	default:
		err = w.walkObject(n, t)
	}
	if len(t.rows) > 0 {
		w.tables = append(w.tables, t)
	}
	return err
}

// walkArray reads dates, objects, or rows whose columns have the given names.
func (w *jsonWalker) walkArray(n *node, t *table, names []*node) (err error) {
	for i, item := range n.children {
		flat := item.kind == '[' && !slices.ContainsFunc(item.children, func(c *node) bool { return !c.isScalar() })
		switch {
		case item.isScalar():
			err = t.addRow(item, field{"date", item.text})
		case flat && i == 0 && !item.hasDates && names == nil:
			names = item.children
		case flat && slices.ContainsFunc(item.children, func(c *node) bool { return !c.isDate }) || flat && names != nil:
			err = t.addCells(item, names)
		case item.kind == '{' && (isRecord(item) || !item.hasDates):
			err = w.addRecord(item, t)
		default:
			err = w.walk(item, t.list)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// walkObject reads an object whose keys are dates, names of days, or names of lists.
func (w *jsonWalker) walkObject(n *node, t *table) (err error) {
	hasLists := slices.ContainsFunc(n.children, func(c *node) bool { return c.hasDates && !c.isScalar() })
	for _, c := range n.children {
		if word := fold(c.key); c.isScalar() && !c.isDate && regionWords.has(word) {
			t.list.scopes = append(slices.Clip(t.list.scopes), scopeOf(word, c.text))
		} else if c.isScalar() && kindWords.has(word) {
			t.list.mark = cmp.Or(markOf(c.text), t.list.mark)
		} else if c.isScalar() && (word == "name" || word == "title") {
			t.list.title = c.text
			// It names a region if it heads a list of holidays, and a holiday if it heads its dates.
			if slices.ContainsFunc(n.children, isListOfHolidays) && n.key == "" {
				t.list.title = ""
				t.list.under(c.text)
			}
		}
	}
	byDate := slices.ContainsFunc(n.children, func(c *node) bool { return c.keyIsDate })
	byName := slices.ContainsFunc(n.children, func(c *node) bool { return c.isDate }) && !hasLists
	for _, c := range n.children {
		list := t.list
		switch {
		case c.keyIsDate || byDate && looksLikeADate(c.key):
			err = t.addKeyed(c)
		case byName && c.isScalar() && (c.isDate || looksLikeADate(c.text)):
			err = t.addRow(c, field{"date", c.text}, field{"name", c.key})
		case c.isScalar() || !c.hasDates && !hasDateParts(keysOf(firstItem(c))):
		case c.kind == '[' && n.child("columns") != nil:
			rows := &table{list: list}
			w.tables = append(w.tables, rows)
			err = w.walkArray(c, rows, n.child("columns").children)
		case isRecord(c):
			err = w.addRecord(c, t)
		default:
			list.under(c.key)
			err = w.walk(c, list)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func isListOfHolidays(n *node) bool {
	word := fold(n.key)
	return n.hasDates && !n.isScalar() && (strings.Contains(word, "holidays") || word == "events")
}

func firstItem(n *node) *node {
	if n.kind == '[' && len(n.children) > 0 {
		return n.children[0]
	}
	return n
}

func keysOf(n *node) (keys []string) {
	for _, c := range n.children[:min(len(n.children), maxColumns)] {
		keys = append(keys, c.key)
	}
	return keys
}

// isRecord reports whether an object is one day, or one range of days, and not a holder of lists.
func isRecord(n *node) bool {
	if n.kind != '{' {
		return false
	}
	dated, others := false, 0
	for _, c := range n.children {
		word := fold(c.key)
		switch {
		case c.keyIsDate:
			return false
		case c.kind == '[' && c.hasDates && markOf(c.key) != markedWorking:
			return false
		case c.isDate && (namesADate(word) && !listWords.has(word) || dateWords.has(word)), isNestedDate(c):
			dated = true
		case c.kind == '{' && c.hasDates && !endWords.has(word):
			return false
		case c.isDate:
			others++
		}
	}
	// With no key that says "date", a name beside a lone date tells it from a map of names to dates.
	return dated || others == 1 && slices.ContainsFunc(n.children, func(c *node) bool { return !c.isDate && nameWords.has(fold(c.key)) })
}

// isNestedDate finds "date": {"iso": …} and "start": {"date": …}.
func isNestedDate(n *node) bool {
	word := fold(n.key)
	return n.kind == '{' && (word == "date" || startWords.has(word)) && slices.ContainsFunc(n.children, func(c *node) bool { return c.isDate })
}

func (w *jsonWalker) addRecord(n *node, t *table) error {
	fields := fieldsOf(n)
	named := slices.IndexFunc(fields, func(f field) bool { return nameWords.has(fold(f.name)) && f.text != "" })
	if named < 0 && n.key != "" && looksLikeAName(n.key) {
		fields = append(fields, field{"name", n.key})
	}
	for _, c := range n.children {
		if c.kind == '[' && c.hasDates { // the working days that make up for it
			list := t.list
			list.under(c.key)
			if named >= 0 {
				list.label = fields[named].text + " (" + c.key + ")"
			}
			if err := w.walk(c, list); err != nil {
				return err
			}
		}
	}
	return t.addRow(n, fields...)
}

func looksLikeAName(key string) bool { return strings.Trim(fold(key), "0123456789") != "" }

// fieldsOf flattens an object. Of a nested value it keeps the date or the name.
func fieldsOf(n *node) (fields []field) {
	for _, c := range n.children {
		switch {
		case c.isScalar():
			fields = append(fields, field{c.key, c.text})
		case c.kind == '{' && c.hasDates:
			if i := slices.IndexFunc(c.children, func(inner *node) bool { return inner.isDate }); i >= 0 {
				name := c.key
				if c.children[i].key == "date" {
					name += ".date"
				}
				fields = append(fields, field{name, c.children[i].text})
			}
		case c.kind == '[' && !c.hasDates && !nameWords.has(fold(c.key)):
			var texts []string
			for _, item := range c.children {
				texts = append(texts, textOf(item))
			}
			fields = append(fields, field{c.key, strings.Join(texts, "|")})
		case !c.hasDates:
			fields = append(fields, field{c.key, textOf(c)})
		}
	}
	return fields
}

func textOf(n *node) string {
	for _, key := range []string{"text", "en", "name", "code"} {
		if c := n.child(key); c != nil {
			return textOf(c)
		}
	}
	if len(n.children) > 0 {
		return textOf(n.children[0])
	}
	return n.text
}

// addKeyed adds the value of a date: a name, a yes or no, an object, or a list of those.
func (t *table) addKeyed(n *node) error {
	values := []*node{n}
	if n.kind == '[' && len(n.children) > 0 {
		values = n.children
	}
	for _, v := range values {
		fields := []field{{"date", n.key}}
		switch {
		case v.kind == '{':
			fields = append(fields, slices.DeleteFunc(fieldsOf(v), func(f field) bool { return fold(f.name) == "date" })...)
		case v.kind == 't' || v.kind == 'f':
			fields = append(fields, field{"is_holiday", v.text})
		case v.kind == '0' && v.text != "1":
			return within(v.where(), invalid("%s has the code %.20s, and the file does not say what that means", n.key, v.text).
				Try("write true for a day off, or its name"))
		case markOf(v.text) == markedWorking:
			fields = append(fields, field{"type", v.text})
		case v.kind == '"':
			fields = append(fields, field{"name", v.text})
		}
		if err := t.addRow(v, fields...); err != nil {
			return err
		}
	}
	return nil
}

func (t *table) addRow(n *node, fields ...field) error {
	row := tableRow{where: n.where()}
	for _, f := range fields {
		i := slices.IndexFunc(t.columns, func(c *column) bool { return c.name == f.name })
		if i < 0 {
			i = t.addColumn(f.name).index
		}
		if i >= maxColumns {
			return tooMuch()
		}
		row.cells = append(row.cells, make([]string, max(i+1-len(row.cells), 0))...)
		if row.cells[i] != "" && row.cells[i] != f.text {
			return within(row.where, invalid("%.40q is given twice", f.name))
		}
		row.cells[i] = f.text
	}
	return t.append(row)
}

func (t *table) addCells(n *node, names []*node) error {
	row := tableRow{where: n.where()}
	for i, cell := range n.children[:min(len(n.children), maxColumns)] {
		if i == len(t.columns) && i < len(names) {
			t.addColumn(textOf(names[i]))
		} else if i == len(t.columns) {
			t.addColumn("")
		}
		row.cells = append(row.cells, cell.text)
	}
	return t.append(row)
}

func (t *table) append(row tableRow) error {
	t.rows = append(t.rows, row)
	if len(t.rows) > maxEntries || len(t.rows)*len(t.columns) > 2*maxValues {
		return tooMuch()
	}
	return nil
}
