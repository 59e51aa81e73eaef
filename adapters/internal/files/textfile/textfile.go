// Package textfile turns the bytes of a file that someone saved into text.
package textfile

import (
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode reads UTF-8, or the UTF-16 that a byte order mark announces, as
// PowerShell's > writes it. A byte that is neither becomes U+FFFD, so that an
// accent in a comment does not cost the file.
func Decode(data []byte) string {
	// After a UTF-8 mark, BOMOverride passes bytes on unchecked, so the decoder follows it.
	decoder := transform.Chain(unicode.BOMOverride(transform.Nop), unicode.UTF8.NewDecoder())
	text, _, _ := transform.Bytes(decoder, data) // these replace, and never fail
	return string(text)
}

// Damaged reports whether Decode replaced a byte in a value. A reader refuses
// such a value where it matters, as in a command.
func Damaged(value string) bool { return strings.Contains(value, "\uFFFD") }
