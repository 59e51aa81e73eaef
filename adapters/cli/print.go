package cli

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"golang.org/x/term"

	"github.com/belfry/belfry/adapters/client"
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

// counted is "1 task" or "1,200 tasks".
func counted[N int | int64](n N, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(int(n), noun, "")
}

// shorten keeps a cell from pushing a table off the screen.
func shorten(text string, most int) string {
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return text
}

// unlessZero leaves a cell empty for a number that is not set.
func unlessZero[N int | float64](n N) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprint(n)
}

// listing says how a list is shown.
type listing[T any] struct {
	// columns holds the headings, with commas.
	columns string
	row     func(T) []string
	// empty is said in place of a table with no rows.
	empty string
	// limit bounds the rows if it is above zero.
	limit int
}

func (l listing[T]) print(p printer, items iter.Seq2[T, error]) error {
	probe := 0
	if l.limit > 0 {
		probe = l.limit + 1
	}
	all, err := client.Collect(items, probe)
	if err != nil {
		return err
	}
	if len(all) == probe && probe > 0 {
		all = all[:l.limit]
		defer note("There are more; --limit 0 lists all.")
	}
	return p.show(all, func() { l.table(all) })
}

func (l listing[T]) table(all []T) {
	if len(all) == 0 {
		note("%s", l.empty)
		return
	}
	rows := [][]string{strings.Split(l.columns, ",")}
	for _, item := range all {
		rows = append(rows, l.row(item))
	}
	table(rows...)
}
