package executor

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"net/url"
	"slices"
	"strings"
)

const masked = "***"

// masker hides the values of an attempt's secrets. It is a guard against
// accidents: a job that encodes a secret in its own way still shows it.
type masker struct {
	// values is longest first, so that a secret that holds another is hidden whole.
	values   []string
	replacer *strings.Replacer
}

func newMasker(secrets map[string]string) *masker {
	if len(secrets) == 0 {
		return nil
	}
	m := new(masker)
	for _, value := range secrets {
		quoted, _ := json.Marshal(value)
		m.values = append(m.values, value, strings.TrimSpace(value), string(quoted[1:len(quoted)-1]), url.QueryEscape(value))
	}
	slices.SortFunc(m.values, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	m.values = slices.DeleteFunc(slices.Compact(m.values), func(v string) bool { return v == "" })
	var pairs []string
	for _, value := range m.values {
		pairs = append(pairs, value, masked)
	}
	m.replacer = strings.NewReplacer(pairs...)
	return m
}

func (m *masker) text(s string) string {
	if m == nil {
		return s
	}
	return m.replacer.Replace(s)
}

// maskWriter masks a stream, in which a secret may be split over writes.
type maskWriter struct {
	*masker
	to   io.Writer
	held []byte
}

func (w *maskWriter) Write(p []byte) (int, error) {
	w.held = append(w.held, p...)
	safe := w.safeEnd()
	_, err := w.replacer.WriteString(w.to, string(w.held[:safe]))
	w.held = append(w.held[:0], w.held[safe:]...)
	return len(p), err
}

// safeEnd is how much of what is held can be masked now: up to the first place
// where a secret may have begun and is not yet complete.
func (w *maskWriter) safeEnd() int {
	for i := 0; i < len(w.held); i++ {
		rest := w.held[i:]
		for _, value := range w.values {
			if rest[0] != value[0] {
				continue
			}
			if len(rest) < len(value) && strings.HasPrefix(value, string(rest)) {
				return i
			}
			if bytes.HasPrefix(rest, []byte(value)) {
				i += len(value) - 1
				break
			}
		}
	}
	return len(w.held)
}

func (w *maskWriter) flush() { _, _ = w.replacer.WriteString(w.to, string(w.held)) }
