package webhook

import (
	"errors"
	"net/url"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"

	"github.com/belfry/belfry/domain/task"
)

// maxHost is the longest name that DNS can hold, with its final dot.
const maxHost = 254

// These complete "the URL" and "the redirect's URL".
var (
	errNotCallable = errors.New("is not a valid http or https URL")
	errLongHost    = errors.New("has a host name of more than 253 characters")
	errBadHost     = errors.New("has an international host name that is not valid")
)

// parseURL reads a URL into the form in which it is sent. base is nil, or the URL that redirected to it.
func parseURL(base *url.URL, text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil {
		return nil, errNotCallable
	}
	// net/url would give up the path as written, and with it a %2F, for one character that needs escaping.
	u.RawPath = escape(u.RawPath, "\"<>\\^`{|}")
	u.RawQuery = escape(u.RawQuery, "")
	if base != nil {
		u = base.ResolveReference(u)
	}
	if !task.Callable(u) {
		return nil, errNotCallable
	}
	name := u.Hostname()
	if utf8.RuneCountInString(name) <= maxHost && strings.ContainsFunc(name, func(r rune) bool { return r >= utf8.RuneSelf }) {
		ascii, err := idna.Lookup.ToASCII(name)
		if err != nil || ascii == "" {
			return nil, errBadHost
		}
		u.Host, name = strings.Replace(u.Host, name, ascii, 1), ascii
	}
	if len(name) > maxHost {
		return nil, errLongHost
	}
	if len(u.Host) > maxHost+len("[]:65535") {
		return nil, errNotCallable
	}
	return u, nil
}

// escape percent-encodes spaces, bytes outside ASCII, and those in also. Escapes that are there stay.
func escape(text, also string) string {
	const hex = "0123456789ABCDEF"
	var escaped []byte
	copied := 0
	for i := range len(text) {
		if c := text[i]; c <= ' ' || c >= 0x7f || strings.IndexByte(also, c) >= 0 {
			escaped = append(append(escaped, text[copied:i]...), '%', hex[c>>4], hex[c&0xf])
			copied = i + 1
		}
	}
	if escaped == nil {
		return text
	}
	return string(escaped) + text[copied:]
}
