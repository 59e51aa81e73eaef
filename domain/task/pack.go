package task

import "slices"

// Most of a small task's JSON is field names, and the origin that its traits
// hold already. In memory each such phrase is one control byte, which JSON
// never has bare. That takes a typical reminder from 160 bytes to 48.
//
// Snapshots store packed text, so a phrase keeps its code for good. A phrase
// starts with a quote or a brace, and stands before those that begin like it
// and are shorter.
var phrases = [...]string{
	nameCode: `{"name":"`, describedCode: `{"description":"`, descriptionCode: `","description":"`,
	`{"schedule":{"at":"`, `{"schedule":{"`, `","schedule":{"at":"`, `","schedule":{`,
	`","timezone":"UTC"},"action":{"`, `","timezone":"`, `","start":"`, `"},"action":{"`,
	`","method":"`, `","headers":{"`, `","body":"`, `","json":{"`,
	`"}},"queue":"default"}`, `"}},"queue":"`, `"}}},"queue":"`, `"}},"labels":{"`, `","labels":{"`, `"retry":{"max_attempts":`, `"}}}`,
}

const (
	nameCode, describedCode, descriptionCode = 1, 2, 3
	// originCode stands for urlStart and the task's Target.
	originCode = 30
	urlStart   = `http":{"url":"`
	// escapeCode comes before a control byte that stands for itself.
	escapeCode = 31
)

// candidates lists the phrases' codes by a hash of their first four bytes.
var candidates = func() (all [256][]byte) {
	for code, phrase := range phrases {
		if phrase != "" {
			all[opening([]byte(phrase))] = append(all[opening([]byte(phrase))], byte(code))
		}
	}
	return all
}()

func opening(text []byte) byte { return text[1]*31 + text[2]*7 + text[3] }

func starts(text []byte, with string) bool {
	return len(text) >= len(with) && string(text[:len(with)]) == with
}

func phraseAt(text []byte, target string) (code byte, size int) {
	switch {
	case len(text) < 4:
	case text[0] == '"' || text[0] == '{':
		for _, code := range candidates[opening(text)] {
			if starts(text, phrases[code]) {
				return code, len(phrases[code])
			}
		}
	case starts(text, urlStart) && starts(text[len(urlStart):], target):
		return originCode, len(urlStart) + len(target)
	}
	return 0, 0
}

func pack(text []byte, target string) string {
	packed := make([]byte, 0, 256)
	for i := 0; i < len(text); {
		c, size := text[i], 0
		if c == '"' || c == '{' || c == urlStart[0] {
			c, size = phraseAt(text[i:], target)
		} else if c <= escapeCode {
			packed = append(packed, escapeCode)
		}
		if size == 0 {
			c, size = text[i], 1
		}
		packed, i = append(packed, c), i+size
	}
	return string(packed)
}

// unpack appends the text that was packed.
func unpack(text []byte, packed, target string) []byte {
	plain := 0 // where the bytes start that are yet to be copied
	for i := 0; i < len(packed); i++ {
		c := packed[i]
		if c > escapeCode {
			continue
		}
		text, plain = append(text, packed[plain:i]...), i+1
		switch {
		case c == escapeCode:
			i++
		case c == originCode:
			text = append(append(text, urlStart...), target...)
		case int(c) < len(phrases):
			text = append(text, phrases[c]...)
		}
	}
	return append(text, packed[plain:]...)
}

// heading returns the name and the description, still escaped, that packed text opens with.
func heading(packed string) (name, description string) {
	name, rest := leading(packed, nameCode)
	description, _ = leading(rest, describedCode, descriptionCode)
	return name, description
}

// leading returns the plain text that follows the first phrase, if that has one of the codes.
func leading(packed string, codes ...byte) (text, rest string) {
	if packed == "" || !slices.Contains(codes, packed[0]) {
		return "", packed
	}
	end := 1
	for end < len(packed) && packed[end] > escapeCode && packed[end] != '"' {
		end++
	}
	return packed[1:end], packed[end:]
}
