package taskfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/goccy/go-json/jsontext"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/files/textfile"
)

// Text is left bare only where no YAML reader, of 1.1 or 1.2, could take it for anything else.
var (
	bare     = regexp.MustCompile(`^(?:[\pL/][\pL\d_./@+=-]*(?:[ :][\pL\d_./@+=-]+)*|\d+(?:ms|s|m|h|d|w|mo|y))$`)
	reserved = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|true|false|null)$`)
)

// Writer writes a file, a task at a time.
type Writer struct {
	out   io.Writer
	tasks int
	err   error
}

// NewWriter returns a Writer. Close ends the file.
func NewWriter(out io.Writer) *Writer { return &Writer{out: out} }

// Task writes a task's definition and owner, under lines of comment.
func (w *Writer) Task(t api.Task, comments ...string) {
	var text bytes.Buffer
	w.tasks++
	if w.tasks == 1 {
		text.WriteString("tasks:")
	}
	text.WriteString("\n")
	for _, line := range comments {
		text.WriteString("  " + comment(line))
	}
	encoded, err := json.Marshal(api.Task{Spec: t.Spec, Owner: t.Owner})
	if err == nil {
		text.WriteString("  -")
		err = emit(&text, jsontext.NewDecoder(bytes.NewReader(encoded)), "    ", true)
	}
	w.write(text.String(), err)
}

// Comment writes a line of comment at the margin.
func (w *Writer) Comment(line string) { w.write(comment(line), nil) }

// Close ends the file, and returns the first error of any write.
func (w *Writer) Close() error {
	if w.tasks == 0 {
		w.write("tasks: []\n", nil)
	}
	return w.err
}

func (w *Writer) write(text string, err error) {
	if w.err == nil {
		w.err = err
		if err == nil {
			_, w.err = io.WriteString(w.out, text)
		}
	}
}

func comment(line string) string {
	return "# " + strings.Map(func(r rune) rune {
		if !strconv.IsPrint(r) {
			return ' '
		}
		return r
	}, line) + "\n"
}

// emit writes the decoder's next value after a "name:" or, if inList, a "-".
func emit(out *bytes.Buffer, in *jsontext.Decoder, indent string, inList bool) error {
	token, err := in.ReadToken()
	if err != nil {
		return err
	}
	opened, empty := token.Kind(), "[]"
	switch opened {
	case '{':
		empty = "{}"
	case '[':
	case '"':
		fmt.Fprintf(out, " %s\n", quote(token.String()))
		return nil
	default:
		fmt.Fprintf(out, " %s\n", token)
		return nil
	}
	lead := "\n" + indent
	if inList {
		lead = " "
	}
	for ; in.PeekKind() != '}' && in.PeekKind() != ']'; lead, empty = indent, "" {
		if opened == '[' {
			out.WriteString(lead + "-")
		} else if name, err := in.ReadToken(); err != nil {
			return err
		} else {
			out.WriteString(lead + quote(name.String()) + ":")
		}
		if err := emit(out, in, indent+"  ", opened == '['); err != nil {
			return err
		}
	}
	if empty != "" {
		out.WriteString(" " + empty + "\n")
	}
	_, err = in.ReadToken()
	return err
}

func quote(text string) string {
	switch {
	case textfile.Damaged(text): // as an escape, it is not taken for a byte that was replaced
		return strings.ReplaceAll(strconv.Quote(text), "\uFFFD", `\uFFFD`)
	case bare.MatchString(text) && !reserved.MatchString(text):
		return text
	case strings.ContainsAny(text, `"\`) && !strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }):
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return strconv.Quote(text) // YAML knows each of Go's escapes
}
