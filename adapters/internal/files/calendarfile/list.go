package calendarfile

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// listLine is a line of a list, under its heading.
type listLine struct {
	where, text, heading string
	periods              []period
	pieces               []string
}

// readList reads a date or a range from each line, and takes the rest of the line as its title.
func (r *reader) readList(text string) error {
	var lines []listLine
	dates, heading, found := r.newDating(), "", 0
	for i, raw := range strings.Split(text, "\n") {
		line := listLine{where: fmt.Sprintf("line %d", i+1), text: strings.TrimSpace(raw), heading: heading}
		if !hasContent(line.text) || isComment(line.text) || strings.HasPrefix(line.text, "# ") || aboutTheFile(line.text) {
			continue
		}
		dated, remark, _ := strings.Cut(line.text, " #")
		line.periods, line.pieces = findPeriods(dated)
		line.pieces = append(line.pieces, remark)
		found += len(line.periods)
		if found > maxEntries {
			return tooMuch()
		}
		isHeading := strings.HasSuffix(dated, ":") || strings.HasPrefix(dated, "[") && strings.HasSuffix(dated, "]")
		switch {
		case len(line.periods) == 0 && looksLikeADate(dated):
			return within(line.where, notADate(line.text))
		case len(line.periods) == 0 && isHeading:
			heading = strings.Trim(dated, "[]: ")
		case len(line.periods) > 0 || len(lines) > 0:
			lines = append(lines, line)
		default:
			r.note(fmt.Sprintf("%s, %.60q, was read as a title", line.where, line.text))
		}
		for _, p := range line.periods {
			dates.observe(p)
		}
	}
	for _, line := range lines {
		if err := r.addLine(line, dates, found == len(line.periods)); err != nil {
			return within(line.where, err)
		}
	}
	return nil
}

var (
	// cutRange finds the start of a range whose first date has no year, and openRange an end that is only a day.
	cutRange  = regexp.MustCompile(`(?i)\d\S* ?(?:\pL+\.? ?)?(?:[-–—&+/]| to| and) *$|\d,$`)
	openRange = regexp.MustCompile(`^(?:[-–—~,/]|\.\.)\d{1,2}(?:$|[^\d\pL])|^ ?(?:[-–—~,/&+]|to|and) ?\d{1,2} *(?:$|,)`)
)

func (r *reader) addLine(line listLine, dates *dating, alone bool) error {
	e := entry{where: line.where}
	e.under(line.heading)
	if len(line.periods) == 0 {
		e.title, e.mark = line.text, undated
		return r.add(e)
	}
	var parts []string
	for _, piece := range line.pieces {
		if part := titlePart(piece); part != "" {
			parts = append(parts, part)
		}
	}
	e.title = strings.Join(parts, " ")
	// Two dates may be a range, or a holiday and the day on which it is kept.
	if n := len(line.periods); n > 1 && (e.title != "" || n == 2 && !alone) {
		return invalid("it has several dates").Try("give each a line of its own, write a range as 2031-12-24 to 2031-12-26, or add a header")
	}
	before := strings.TrimSpace(line.pieces[0])
	dayLeads := !yearFirstForm.MatchString(line.periods[0].from.text)
	if (dayLeads || looksLikeADate(before)) && cutRange.MatchString(before) || openRange.MatchString(line.pieces[1]) {
		return invalid("%.60q has part of another date", line.text).Try("write a range in full, as in 2031-12-24 to 2031-12-26")
	}
	if _, kept, _ := strings.Cut(strings.ToLower(e.title), "observed"); looksLikeADate(strings.Trim(kept, " )")) {
		return invalid("%.60q has part of another date", line.text).Try("keep only the day that is off, with its year")
	}
	if m := markOf(e.title); m == markedWorking {
		e.mark = m
	}
	for _, p := range line.periods {
		s, err := dates.span(p)
		if err != nil {
			return err
		}
		e.spans = append(e.spans, s)
	}
	return r.add(e)
}

// titlePart drops the punctuation and the weekday that stand beside a date.
func titlePart(piece string) string {
	const punctuation = " \t,;:|=-–—*•\"'"
	part := strings.Trim(piece, punctuation)
	if first, rest, _ := strings.Cut(part, " "); weekdayWords.has(fold(first)) && (rest == "" || len(fold(first)) > 2) {
		part = strings.Trim(rest, punctuation)
	}
	if !hasContent(part) {
		return ""
	}
	return part
}

// under puts an entry in a named list. The name is a mark, a region, or says nothing.
func (e *entry) under(name string) {
	word := fold(name)
	if m := markOf(name); m != (mark{}) {
		e.mark, e.label = m, name
	} else if !listWords.has(word) && !everywhereWords.has(word) && strings.Trim(word, "0123456789") != "" && !isMonth(name) {
		e.scopes = append(slices.Clip(e.scopes), scope{"list " + strconv.Itoa(len(e.scopes)), []string{tidy(name)}})
	}
}

// isMonth leaves short names alone, some of which are codes of countries.
func isMonth(name string) bool {
	name = strings.Trim(name, "0123456789 ")
	return monthOf(name) != 0 && (len(name) > 3 || name != strings.ToUpper(name))
}
