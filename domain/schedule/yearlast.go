package schedule

import (
	"regexp"
	"strings"
	"time"
)

// yearLastForm is a date that ends in its year, and any time after it.
var yearLastForm = regexp.MustCompile(`^((?:\d\d?|[A-Z]{3,9})[-/., ]+(?:\d\d?|[A-Z]{3,9})[-/., ]+\d{4}),?((?:[T\s].*)?)$`)

// yearFirst respells a date such as 31.01.2031 or JAN 31, 2031, and refuses one that could be two days.
// Other text comes back as it is.
func yearFirst(text string) (string, error) {
	parts := yearLastForm.FindStringSubmatch(text)
	if parts == nil {
		return text, nil
	}
	words := strings.Join(strings.FieldsFunc(parts[1], func(r rune) bool { return strings.ContainsRune("-/., ", r) }), " ")
	var date time.Time
	found := false
	for _, layout := range []string{"2 1 2006", "1 2 2006", "2 Jan 2006", "Jan 2 2006", "2 January 2006", "January 2 2006"} {
		reading, err := time.Parse(layout, words)
		if err != nil {
			continue
		}
		if found && !reading.Equal(date) {
			return "", invalid("%q could be %s or %s", parts[1], date.Format("2 January"), reading.Format("2 January")).
				Try("write the year first, as in %s", date.Format(time.DateOnly))
		}
		date, found = reading, true
	}
	if !found {
		return text, nil
	}
	return date.Format(time.DateOnly) + parts[2], nil
}
