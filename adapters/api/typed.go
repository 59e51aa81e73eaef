package api

import (
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"
)

// SplitUsers reads a list of users as people type it, with commas, semicolons or blanks.
func SplitUsers(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) })
}

// SizeLimit shows a limit in bytes as people would type it, and none as "".
func SizeLimit(bytes int64) string {
	if bytes == 0 {
		return ""
	}
	return humanize.IBytes(uint64(bytes))
}
