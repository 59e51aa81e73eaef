package cli

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"golang.org/x/term"
)

// printer chooses between words for people and JSON for scripts.
type printer struct {
	JSON bool `help:"Print JSON, for scripts."`
}

// show prints value as JSON if that was asked for, and otherwise calls human.
func (p printer) show(value any, human func()) error {
	if !p.JSON {
		human()
		return nil
	}
	encoder := jsonTo(os.Stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func jsonTo(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
}

// say prints one line of the result.
func say(format string, args ...any) { fmt.Println(clean(fmt.Sprintf(format, args...))) }

// note prints one line that is no part of the result.
func note(format string, args ...any) { fmt.Fprintln(os.Stderr, clean(fmt.Sprintf(format, args...))) }

// clean spells out the characters that would steer a terminal, break a line or reorder it.
func clean(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// table prints rows in columns. An empty cell at the end of a row leaves no blanks behind.
func table(rows ...[]string) {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for _, cell := range row {
			fmt.Fprint(columns, clean(cell), "\t")
		}
		fmt.Fprintln(columns)
	}
	columns.Flush()
	out := bufio.NewWriter(os.Stdout)
	defer out.Flush()
	for line := range strings.Lines(text.String()) {
		fmt.Fprintln(out, strings.TrimRight(line, " \n"))
	}
}

// details prints pairs of a name and a value, and leaves out those with no value.
func details(pairs ...string) {
	var rows [][]string
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			rows = append(rows, []string{pairs[i] + ":", pairs[i+1]})
		}
	}
	table(rows...)
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// when shows an instant in the caller's zone.
func when(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format("2006-01-02 15:04:05 MST")
}

// counted is "1 task" or "1,200 tasks".
func counted[N int | int64](n N, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(int(n), noun, "")
}
