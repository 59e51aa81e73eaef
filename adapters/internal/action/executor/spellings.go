package executor

import (
	"encoding/base64"
	"net/url"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

// minPart is the shortest part or encoding of a secret that is masked by itself.
// Shorter ones turn up in other text by chance.
const minPart = 8

// secrets holds the values of an attempt's secrets.
type secrets struct {
	values map[string]string
	// url is the request's URL with its secrets filled in, and inURL names those.
	url   string
	inURL []string
}

func (s *secrets) size() (bytes int) {
	for _, value := range s.values {
		bytes += len(value)
	}
	return bytes
}

// spellings lists the forms in which the secrets are sent or commonly shown, apart from escapes.
func (s *secrets) spellings() []string {
	var all []string
	for _, value := range s.values {
		trimmed := strings.TrimSpace(value)
		all = appendBase64(append(all, value, trimmed, asLatin1(trimmed)), value)
		// A final backslash may make an escape with whatever follows it.
		all = appendPart(all, strings.TrimRight(trimmed, `\`))
		for line := range strings.Lines(trimmed) {
			all = appendPart(all, strings.TrimSpace(line))
		}
	}
	if len(s.inURL) > 0 {
		all = s.appendURLParts(all)
	}
	return all
}

func appendPart(all []string, part string) []string {
	if len(part) < minPart {
		return all
	}
	return append(all, part)
}

// asLatin1 is how Python, Node and Java read a header that holds UTF-8.
func asLatin1(value string) string {
	if utf8.RuneCountInString(value) == len(value) {
		return value
	}
	var text strings.Builder
	for _, b := range []byte(value) {
		text.WriteRune(rune(b))
	}
	return text.String()
}

// appendBase64 adds the value's encoding, and the characters that depend on it
// alone at each of the three places where it can start inside a longer text.
func appendBase64(all []string, value string) []string {
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		for before := range 3 {
			encoded := encoding.EncodeToString([]byte("\x00\x00"[:before] + value))
			if before == 0 {
				all = appendPart(all, encoded)
			}
			all = appendPart(all, encoded[(before*8+5)/6:(before+len(value))*8/6])
		}
	}
	return all
}

// appendURLParts adds what becomes of a secret in a URL. A request takes the URL apart
// into a host, credentials and a target, and a receiver takes the target further apart.
func (s *secrets) appendURLParts(all []string) []string {
	u, err := url.Parse(s.url)
	if err != nil {
		return all // nothing was sent
	}
	host := u.Hostname()
	password, _ := u.User.Password()
	credentials := u.User.Username() + ":" + password
	var secretHost, secretCredentials bool
	for _, name := range s.inURL {
		value := s.values[name]
		sent, _, _ := strings.Cut(value, "#")
		all = append(all, sent)
		for part := range strings.FieldsFuncSeq(sent, func(r rune) bool { return strings.ContainsRune(":@/?&=;", r) }) {
			all = appendPart(all, part)
		}
		// A query's value ends only at an ampersand, and may hold the other separators.
		for parameter := range strings.SplitSeq(sent, "&") {
			_, value, _ := strings.Cut(parameter, "=")
			all = appendPart(appendPart(all, parameter), value)
		}
		secretHost = secretHost || overlap(value, host)
		plain, _ := url.PathUnescape(value)
		secretCredentials = secretCredentials || overlap(plain, password) || overlap(plain, u.User.Username())
		if password != "" && strings.Contains(plain, password) {
			all = append(all, password)
		}
		if whole, err := url.Parse(sent); err == nil && whole.Host != "" && len(whole.RequestURI()) > 1 {
			all = appendPart(appendPart(append(all, whole.RequestURI()), whole.Path), whole.RawQuery)
		}
	}
	// No lookup is made of a longer name, and encoding one takes quadratic time.
	if secretHost && len(host) <= 255*utf8.UTFMax {
		ascii, _ := idna.Lookup.ToASCII(host)
		all = append(all, host, ascii)
	}
	if secretCredentials {
		all = append(all, base64.StdEncoding.EncodeToString([]byte(credentials)))
	}
	return all
}

// overlap reports whether one text holds the other.
func overlap(a, b string) bool {
	return a != "" && b != "" && (strings.Contains(a, b) || strings.Contains(b, a))
}
