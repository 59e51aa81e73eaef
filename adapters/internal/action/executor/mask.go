package executor

import (
	"cmp"
	"io"
	"slices"
	"sort"
	"strings"
)

const (
	masked = "***"
	// pieceSize is the length of the parts in which a longer secret is looked for.
	// It bounds the work for each byte of output, and hides a long secret that is only partly shown.
	pieceSize = 64
	// maskBlock is how much of a stream is looked at at once.
	maskBlock = 32 << 10
)

// masker hides an attempt's secrets. Encoders differ in which characters they
// escape and how, so it does not list their results: it decodes the text, one
// layer of escapes at a time, and looks in each layer.
type masker struct {
	// pieces is sorted.
	pieces []string
	starts [256]bool
}

func newMasker(values []string) *masker {
	m := new(masker)
	slices.Sort(values)
	for _, value := range slices.Compact(values) {
		m.add(value)
		// What looks like an escape in a secret is decoded along with the real ones.
		for range maxLayers {
			decoded, changed := layer{text: value}.decode(true)
			if !changed {
				break
			}
			value = decoded.text
			m.add(value)
		}
	}
	slices.Sort(m.pieces)
	m.pieces = slices.Compact(m.pieces)
	return m
}

func (m *masker) add(value string) {
	for i := 0; i < len(value); i += pieceSize {
		end := min(i+pieceSize, len(value))
		piece := value[max(end-pieceSize, 0):end]
		m.pieces, m.starts[piece[0]] = append(m.pieces, piece), true
	}
}

// match returns the length of the longest piece that text starts with, and
// whether text is the start of a longer one.
func (m *masker) match(text string) (longest int, open bool) {
	pieces := m.pieces
	for depth := 0; len(pieces) > 0; depth++ {
		// All of pieces start with text[:depth].
		if len(pieces) == 1 {
			if strings.HasPrefix(text, pieces[0]) {
				return len(pieces[0]), false
			}
			return longest, strings.HasPrefix(pieces[0], text)
		}
		if len(pieces[0]) == depth {
			longest, pieces = depth, pieces[1:]
		}
		if depth == len(text) {
			return longest, true
		}
		c := text[depth]
		pieces = pieces[sort.Search(len(pieces), func(i int) bool { return pieces[i][depth] >= c }):]
		pieces = pieces[:sort.Search(len(pieces), func(i int) bool { return pieces[i][depth] > c })]
	}
	return longest, false
}

// span is a range of bytes.
type span struct{ from, to int }

// find returns the secrets in text, in order. Unless the text has ended, more of it
// may show a secret or an escape that begins at settled or later.
func (m *masker) find(text string, ended bool) (found []span, settled int) {
	l, settled := layer{text: text}, len(text)
	for depth, changed := 0, true; changed; depth++ {
		for i := range len(l.text) {
			if !m.starts[l.text[i]] {
				continue
			}
			size, open := m.match(l.text[i:])
			if open && !ended {
				settled = min(settled, l.source(i))
			}
			if size > 0 {
				found = join(found, span{l.source(i), l.source(i + size)})
			}
		}
		if depth == maxLayers {
			break
		}
		l, changed = l.decode(ended)
	}
	slices.SortFunc(found, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	return found, l.boundary(settled)
}

func join(spans []span, next span) []span {
	if last := len(spans) - 1; last >= 0 && spans[last].from <= next.from && next.from <= spans[last].to {
		spans[last].to = max(spans[last].to, next.to)
		return spans
	}
	return append(spans, next)
}

// text masks a whole text. If it was cut short, an ending that may be the start of a secret is left out.
func (m *masker) text(s string, cutShort bool) string {
	var out strings.Builder
	w := newMaskWriter(m, &out)
	_, _ = io.WriteString(w, s)
	if !cutShort {
		w.flush()
	}
	return out.String()
}

// maskWriter masks a stream, in which a secret may be split over writes.
// Secrets that touch or overlap become one mask.
type maskWriter struct {
	masker *masker
	to     io.Writer
	// held is the text that is not settled. The last mask reaches up to held[hidden], or ended earlier if that is negative.
	held   string
	hidden int
	out    []byte
}

func newMaskWriter(m *masker, to io.Writer) *maskWriter {
	return &maskWriter{masker: m, to: to, hidden: -1}
}

func (w *maskWriter) Write(p []byte) (int, error) {
	for block := range slices.Chunk(p, maskBlock) {
		w.held += string(block)
		if err := w.release(false); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

func (w *maskWriter) flush() { _ = w.release(true) }

// release writes what is settled.
func (w *maskWriter) release(ended bool) error {
	found, settled := w.masker.find(w.held, ended)
	w.out = w.out[:0]
	for _, s := range found {
		if s.from > settled {
			break
		}
		if s.from > w.hidden {
			w.out = append(append(w.out, w.held[max(w.hidden, 0):s.from]...), masked...)
		}
		w.hidden = max(w.hidden, s.to)
	}
	if w.hidden < settled {
		w.out = append(w.out, w.held[max(w.hidden, 0):settled]...)
	}
	w.held, w.hidden = w.held[settled:], max(w.hidden-settled, -1)
	_, err := w.to.Write(w.out)
	return err
}
