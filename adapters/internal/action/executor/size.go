package executor

import (
	"strings"
	"unicode/utf8"

	"github.com/belfry/belfry/domain/protocol"
)

const (
	// keptBody is how many characters of a response body are stored.
	keptBody = 5000
	// maxReason and maxDir are in bytes of JSON. A run's event repeats them for each of its attempts.
	maxReason = 600
	maxDir    = 4096

	// ticketBytes and findingBytes cover the JSON of a ticket, and of a result without its texts.
	ticketBytes  = 80
	findingBytes = 400
)

// cut keeps the first keptBody characters, as valid text.
func cut(text string) string {
	text = strings.ToValidUTF8(text, "\uFFFD")
	if len(text) <= keptBody {
		return text
	}
	seen := 0
	for i := range text {
		if seen == keptBody {
			return strings.Clone(text[:i])
		}
		seen++
	}
	return text
}

// shorten returns valid text that takes at most limit bytes in JSON. An ellipsis shows a cut.
func shorten(text string, limit int) string {
	const ellipsis = "…"
	text = strings.ToValidUTF8(text, "\uFFFD")
	if encodedSize(text) <= limit {
		return text
	}
	size := len(ellipsis)
	for i, r := range text {
		size += encodedRuneSize(r)
		if size > limit {
			return text[:i] + ellipsis
		}
	}
	return text
}

// encodedSize is the most that text takes inside a JSON string, whichever encoder writes it.
func encodedSize(text string) (size int) {
	for _, r := range text {
		size += encodedRuneSize(r)
	}
	return size
}

func encodedRuneSize(r rune) int {
	switch {
	case r == '"', r == '\\', r == '\n':
		return len(`\n`)
	case r < ' ', r == '<', r == '>', r == '&', r == '\u2028', r == '\u2029', r == utf8.RuneError:
		return len(`\u0000`)
	}
	return utf8.RuneLen(r)
}

func findingSize(f *protocol.Result) int {
	size := findingBytes + encodedSize(f.Body) + encodedSize(f.Dir)
	if f.Reason != nil {
		size += encodedSize(f.Reason.Text)
	}
	return size
}
