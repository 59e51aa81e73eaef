package executor

import (
	"html"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	// maxLayers is enough for a URL in a JSON string that is quoted in another.
	maxLayers = 3
	// escapeStarts begin the escapes of URLs, forms, string literals and HTML.
	escapeStarts = `%+\&`
	maxEntity    = len("&#x10FFFF;")
)

// layer is a text from which escapes have been removed some number of times.
type layer struct {
	text string
	// offsets holds where each byte, and the end, lay in the original. It is nil for the original.
	offsets []int32
}

func (l layer) source(i int) int {
	if l.offsets == nil {
		return i
	}
	return int(l.offsets[i])
}

// boundary is the last place in the original, up to limit, that is not inside an escape.
func (l layer) boundary(limit int) int {
	if l.offsets == nil {
		return min(limit, len(l.text))
	}
	after, _ := slices.BinarySearch(l.offsets, int32(limit+1))
	return int(l.offsets[after-1])
}

// decode removes one layer of escapes. Unless the text has ended, it stops before an unfinished one.
func (l layer) decode(ended bool) (next layer, changed bool) {
	var text []byte
	copied, end := 0, len(l.text)
	copyUpTo := func(to int) {
		if next.offsets == nil {
			text, next.offsets = make([]byte, 0, len(l.text)), make([]int32, 0, len(l.text)+1)
		}
		text = append(text, l.text[copied:to]...)
		for ; copied < to; copied++ {
			next.offsets = append(next.offsets, int32(l.source(copied)))
		}
	}
	for i := 0; i < end; {
		skip := strings.IndexAny(l.text[i:], escapeStarts)
		if skip < 0 {
			break
		}
		i += skip
		value, size := unescape(l.text[i:])
		switch {
		case size == unfinished && !ended:
			end = i
		case size <= 0:
			i++
		default:
			copyUpTo(i)
			text = append(text, value...)
			for range len(value) {
				next.offsets = append(next.offsets, int32(l.source(i)))
			}
			i += size
			copied = i
		}
	}
	if next.offsets == nil && end == len(l.text) {
		return l, false
	}
	copyUpTo(end)
	return layer{string(text), append(next.offsets, int32(l.source(end)))}, true
}

// unfinished is the size of an escape that the text ends in the middle of.
const unfinished = -1

// unescape reads the escape that text starts with. The size is zero if there is none.
func unescape(text string) (value string, size int) {
	switch {
	case text[0] == '+':
		return " ", 1
	case text[0] == '%':
		return hexByte(text, 1)
	case text[0] == '&':
		return entity(text)
	case len(text) == 1:
		return "", unfinished
	case text[1] == 'x':
		return hexByte(text, 2)
	case text[1] == 'u':
		return codePoint(text)
	}
	const letters, meanings = `"'\/bfnrt`, "\"'\\/\b\f\n\r\t"
	if i := strings.IndexByte(letters, text[1]); i >= 0 {
		return meanings[i : i+1], 2
	}
	return "", 0
}

// hexDigits reads text[from:to], and returns to as the size.
func hexDigits(text string, from, to int) (value rune, size int) {
	if strings.Trim(text[from:min(to, len(text))], "0123456789abcdefABCDEF") != "" {
		return 0, 0
	}
	if len(text) < to {
		return 0, unfinished
	}
	n, _ := strconv.ParseUint(text[from:to], 16, 16)
	return rune(n), to
}

func hexByte(text string, from int) (string, int) {
	n, size := hexDigits(text, from, from+2)
	return string([]byte{byte(n)}), size
}

// codePoint reads \uXXXX, or two of them that make a surrogate pair.
func codePoint(text string) (string, int) {
	high, size := hexDigits(text, 2, 6)
	if size <= 0 || !utf16.IsSurrogate(high) {
		return string(high), size
	}
	next := text[6:min(8, len(text))]
	if next != `\u`[:len(next)] {
		return "", 0
	}
	low, size := hexDigits(text, min(8, len(text)), 12)
	r := utf16.DecodeRune(high, low)
	if size > 0 && r == utf8.RuneError {
		return "", 0
	}
	return string(r), size
}

func entity(text string) (string, int) {
	for i := 1; i < maxEntity; i++ {
		if i == len(text) {
			return "", unfinished
		}
		switch c := text[i]; {
		case c == ';':
			if value := html.UnescapeString(text[:i+1]); utf8.RuneCountInString(value) == 1 {
				return value, i + 1
			}
			return "", 0
		case c != '#' && (c < '0' || c > '9') && (c < 'a' || c > 'z') && (c < 'A' || c > 'Z'):
			return "", 0
		}
	}
	return "", 0
}
