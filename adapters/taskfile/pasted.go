package taskfile

import (
	"regexp"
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

// unpaste undoes what a web page, a chat or an editor does to YAML's layout: a Markdown fence, no-break spaces and
// tabs. Values and line numbers stay as they are.
func unpaste(text string) string {
	lines := strings.Split(text, "\n")
	dropFence(lines)
	var tabs, spaces bool
	// A block of text belongs to the field at column parent. Its own indent is that of its first line.
	parent, block := -1, 0
	for i, line := range lines {
		rest := strings.TrimLeft(line, indentSpaces)
		indent := []rune(line[:len(line)-len(rest)])
		switch {
		case parent >= 0 && (rest == "" || width(indent) > parent):
			if block == 0 && rest != "" {
				block = len(indent)
			}
			if block > 0 {
				indent = indent[:min(block, len(indent))]
			}
			rest = line[len(string(indent)):]
		default:
			lead := structure.FindString(rest)
			parent, block = -1, 0
			if lead != "" && opensBlock.MatchString(rest[len(lead):]) {
				parent = width(indent)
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
		lines[i] = strings.Repeat(" ", width(indent)) + rest
	}
	if tabs && spaces { // how they line up depends on the editor
		return text
	}
	return strings.Join(lines, "\n")
}

// width gives a tab two columns, so that one more tab lines a field up with the one after a dash.
func width(indent []rune) int { return len(indent) + strings.Count(string(indent), "\t") }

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
