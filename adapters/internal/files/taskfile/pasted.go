package taskfile

import (
	"reflect"
	"regexp"
	"slices"
	"strings"
)

const indentSpaces = " \t\u00a0\u3000"

var (
	fence = regexp.MustCompile("^```\\w*\\s*$")
	// structure is a line's dashes, its field's name and the spaces after them, which are no part of any value.
	structure  = regexp.MustCompile(`^(?:-[ \x{A0}\x{3000}]+)*(?:[\w.-]+:(?:[ \x{A0}\x{3000}]+|$))?`)
	opensBlock = regexp.MustCompile(`^[|>][+-]?\s*(?:#.*)?$`)
	plainSpace = strings.NewReplacer("\u00a0", " ", "\u3000", " ")
)

// tabWidth is the distance between an editor's tab stops. At 2, one more tab lines a field up with the one after a dash.
type tabWidth int

// parsePasted reads text that is wrong as it was typed. It returns neither tasks nor an error if plain spaces
// do not settle what was meant.
func parsePasted(text string) (found []Entry, _ error) {
	for _, tab := range []tabWidth{2, 4, 8} {
		plain, mixed := unpaste(text, tab)
		if plain == text {
			return nil, nil
		}
		entries, err := parse(plain)
		switch {
		case !mixed:
			return entries, err
		case err != nil || !allRead(entries):
		case found != nil && !reflect.DeepEqual(found, entries):
			return nil, nil
		default:
			found = entries
		}
	}
	return found, nil
}

func allRead(entries []Entry) bool {
	return !slices.ContainsFunc(entries, func(e Entry) bool { return e.Err != nil })
}

// unpaste undoes what a web page, a chat or an editor does to YAML's layout: a Markdown fence, no-break spaces and
// tabs. Values and line numbers stay as they are. mixed says that both tabs and spaces indent, so their width matters.
func unpaste(text string, tab tabWidth) (plain string, mixed bool) {
	lines := strings.Split(text, "\n")
	dropFence(lines)
	var tabs, spaces bool
	// A block of text belongs to the field at column parent. Its own indent is that of its first line.
	parent, block := -1, 0
	for i, line := range lines {
		rest := strings.TrimLeft(line, indentSpaces)
		indent := []rune(line[:len(line)-len(rest)])
		switch {
		case parent >= 0 && (rest == "" || tab.columns(indent) > parent):
			if block == 0 && rest != "" {
				block = tab.columns(indent)
			}
			n := 0
			for column := 0; n < len(indent) && column < block; n++ {
				column = tab.advance(column, indent[n])
			}
			if block > 0 {
				indent = indent[:n]
			}
			rest = line[len(string(indent)):]
		default:
			lead := structure.FindString(rest)
			parent, block = -1, 0
			if lead != "" && opensBlock.MatchString(rest[len(lead):]) {
				parent = tab.columns(indent)
				if strings.Contains(lead, ":") {
					parent += len([]rune(lead)) - len([]rune(strings.TrimLeft(lead, "-"+indentSpaces)))
				}
			}
			rest = plainSpace.Replace(lead) + rest[len(lead):]
		}
		if rest != "" && rest[0] != '#' {
			tabs = tabs || strings.Contains(string(indent), "\t")
			spaces = spaces || strings.Trim(string(indent), "\t") != ""
		}
		lines[i] = strings.Repeat(" ", tab.columns(indent)) + rest
	}
	return strings.Join(lines, "\n"), tabs && spaces
}

func (w tabWidth) advance(column int, r rune) int {
	if r == '\t' {
		return column + int(w) - column%int(w)
	}
	return column + 1
}

func (w tabWidth) columns(indent []rune) (column int) {
	for _, r := range indent {
		column = w.advance(column, r)
	}
	return column
}

// dropFence empties the first and last lines that have text, if both are a Markdown fence.
func dropFence(lines []string) {
	first, last := 0, len(lines)-1
	for first < last && strings.TrimSpace(lines[first]) == "" {
		first++
	}
	for first < last && strings.TrimSpace(lines[last]) == "" {
		last--
	}
	if first < last && fence.MatchString(lines[first]) && fence.MatchString(lines[last]) {
		lines[first], lines[last] = "", ""
	}
}
