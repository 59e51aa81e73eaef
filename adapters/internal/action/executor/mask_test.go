package executor

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"

	"github.com/belfry/belfry/domain/task"
)

func maskerOf(values ...string) *masker {
	s := secrets{values: map[string]string{}}
	for i, value := range values {
		s.values[strconv.Itoa(i)] = value
	}
	return newMasker(s.spellings())
}

func inParts(m *masker, parts []string) string {
	var out strings.Builder
	w := newMaskWriter(m, &out)
	for _, part := range parts {
		_, _ = w.Write([]byte(part))
	}
	w.flush()
	return out.String()
}

func byteByByte(text string) (parts []string) {
	for i := range len(text) {
		parts = append(parts, text[i:i+1])
	}
	return parts
}

func unquoted(text string) string { return text[1 : len(text)-1] }

// encoders spell a text as the receivers of requests do.
var encoders = map[string]func(string) string{
	"query":       url.QueryEscape,
	"path":        url.PathEscape,
	"only spaces": func(s string) string { return strings.ReplaceAll(s, " ", "%20") },
	"every byte, in lower case": func(s string) (out string) {
		for _, b := range []byte(s) {
			out += fmt.Sprintf("%%%02x", b)
		}
		return out
	},
	"Go's JSON": func(s string) string {
		quoted, _ := json.Marshal(s)
		return unquoted(string(quoted))
	},
	"ordinary JSON": func(s string) string { return unquoted(strconv.Quote(s)) },
	"PHP's JSON": func(s string) (out string) {
		for _, unit := range utf16.Encode([]rune(unquoted(strconv.Quote(s)))) {
			switch {
			case unit == '/':
				out += `\/`
			case unit > 0x7f:
				out += fmt.Sprintf(`\u%04x`, unit)
			default:
				out += string(rune(unit))
			}
		}
		return out
	},
	"HTML": html.EscapeString,
}

func TestASecretIsMaskedUnderAnyTwoEncodings(t *testing.T) {
	for _, secret := range []string{
		"correct horse battery", `p@ss/wo+rd=&<"é😀'>?x`, `50%41 \n&amp; c:\dir`, "two\nlines\tapart",
		strings.Repeat("long é/", 40) + "!",
	} {
		m := maskerOf(secret)
		for first, inner := range encoders {
			for second, outer := range encoders {
				for _, spelt := range []string{secret, inner(secret), outer(inner(secret))} {
					text := `(a%20b "` + spelt + `" 100%`
					const want = `(a%20b "***" 100%`
					if whole, split := m.text(text, false), inParts(m, byteByByte(text)); whole != want || split != want {
						t.Fatalf("%q as %s in %s: got %q, and %q byte by byte", secret, first, second, whole, split)
					}
				}
			}
		}
	}
}

func TestOtherSpellingsAreMasked(t *testing.T) {
	const secret = "sesame?>~ öffne dich"
	encode := func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }
	m := maskerOf(secret, " padded\n", `c:\a & b\`, "first line of a key\r\nsecond line of a key")
	for text, want := range map[string]string{
		encode(secret):                                    "***",
		url.QueryEscape(encode(secret)):                   "***",
		base64.URLEncoding.EncodeToString([]byte(secret)): "***",
		encode("ann:" + secret):                           "YW5uOn***A==",
		encode("anna:" + secret + "!"):                    "YW5uYTp***gh",
		`sesame?>~ \u00c3\u00b6ffne dich`:                 "***",
		`sesame?>~ \xc3\xb6ffne dich`:                     "***",
		`"c:\a &amp; b\"`:                                 `"***\"`,
		"[padded]":                                        "[***]",
		"2: second line of a key\n":                       "2: ***\n",
		"sesame, a line, 5% & more\\":                     "sesame, a line, 5% & more\\",
	} {
		if got := m.text(text, false); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestWhatARequestMakesOfASecretInItsURLIsMasked(t *testing.T) {
	for _, c := range []struct{ url, secret, echo, want string }{
		{"https://ann:$@example.com/", "p%40ss", "Basic YW5uOnBAc3M= p@ss", "Basic *** ***"},
		{"https://$@example.com/", "key", "Basic a2V5Og==", "Basic ***"},
		{"https://example.com/?k=$", "abc#def", "/?k=abc", "/?k=***"},
		{"https://example.com/?k=$", "first-half&second-half", `{"k": "first-half", "second-half": ""}`, `{"k": "***", "***": ""}`},
		{"$", "https://a.test/T1/B2?k=3", "Cannot POST /T1/B2?k=3 at a.test", "Cannot POST *** at ***"},
		{"$", "https://ann:pw@a.test", "Basic YW5uOnB3 pw /", "Basic *** *** /"},
		{"https://$.example/", "Bücher", "no such host: xn--bcher-kva.example", "no such host: ***"},
		{"https://ann:pw@example.com/$", "token", "YW5uOnB3 example.com/token", "YW5uOnB3 example.com/***"},
	} {
		s := secrets{values: map[string]string{"s": c.secret}, url: strings.Replace(c.url, "$", c.secret, 1), inURL: []string{"s"}}
		if got := newMasker(s.spellings()).text(c.echo, false); got != c.want {
			t.Errorf("%s: got %q, want %q", s.url, got, c.want)
		}
	}
}

func TestABodyThatIsCutInsideASecretShowsNoneOfIt(t *testing.T) {
	m := maskerOf("correct horse battery")
	const spelt = "correct%20horse%20battery"
	for n := range len(spelt) {
		if got := m.text("k="+spelt[:n], true); got != "k=" {
			t.Errorf("got %q", got)
		}
	}
}

func TestMaskingDoesNotDependOnHowOutputIsSplit(t *testing.T) {
	bits := rapid.SampledFrom([]string{
		"a", "b", "ab", " ", "+", "%", "2", "5", "%20", "%25", "%61", `\`, `\u00`, "61", "e9", "é", `\ud83d`, `\ude00`,
		"&", "amp;", "#97;",
	})
	text := func(least, most int) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(bits, least, most), func(parts []string) string { return strings.Join(parts, "") })
	}
	rapid.Check(t, func(t *rapid.T) {
		secret := text(1, 3).Draw(t, "secret")
		m := maskerOf(secret, text(1, 3).Draw(t, "other"))
		parts := rapid.SliceOf(text(0, 4)).Draw(t, "parts")
		whole := strings.Join(parts, "")
		want := m.text(whole, false)
		got, single := inParts(m, parts), inParts(m, byteByByte(whole))
		if got != want || single != want || strings.Contains(want, secret) {
			t.Fatalf("got %q and %q, want %q", got, single, want)
		}
	})
}

func TestMaskingTakesBoundedMemory(t *testing.T) {
	nearly := strings.Repeat("a", 64<<10-1) + "b"
	m := maskerOf(nearly, "x")
	var out strings.Builder
	w := newMaskWriter(m, &out)
	for _, unit := range []string{"a", "x", `\`, "%25"} {
		for range 64 {
			_, _ = w.Write([]byte(strings.Repeat(unit, 4096)))
			if len(w.held) > 4*pieceSize {
				t.Fatalf("%d bytes of %q are held back", len(w.held), unit)
			}
		}
		if unit == "x" && out.String() != masked {
			t.Errorf("a run of secrets became %d bytes", out.Len())
		}
	}

	var before, after runtime.MemStats
	largest := strings.Repeat("é%2525+\\?", task.MaxSecretBytes/10)
	runtime.ReadMemStats(&before)
	maskerOf(largest)
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > 200*task.MaxSecretBytes {
		t.Errorf("the largest secrets allocate %d bytes", used)
	}
}
