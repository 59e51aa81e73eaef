package calendarfile

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/belfry/belfry/adapters/api"
)

var dateOrders = []api.DateOrder{api.DayFirst, api.MonthFirst, api.YearFirst}

// Months and weekdays in English, German, French, Spanish, Portuguese, Italian and Dutch.
var (
	monthNames = []words{
		wordsOf("january jan januar jänner janvier janv enero ene janeiro gennaio januari"),
		wordsOf("february feb februar février févr febrero fevereiro fev febbraio februari"),
		wordsOf("march mar märz mrz mars marzo março maart"),
		wordsOf("april apr avril avr abril abr aprile"),
		wordsOf("may mai mayo maio maggio mei"),
		wordsOf("june jun juni juin junio junho giugno"),
		wordsOf("july jul juli juillet juil julio julho luglio"),
		wordsOf("august aug août agosto ago augustus"),
		wordsOf("september sep sept septembre septiembre setembro set settembre"),
		wordsOf("october oct oktober okt octobre octubre outubro out ottobre"),
		wordsOf("november nov novembre noviembre novembro"),
		wordsOf("december dec dezember dez décembre diciembre dic dezembro dicembre"),
	}
	weekdayWords = wordsOf(`monday tuesday wednesday thursday friday saturday sunday mon tue tues wed thu thur thurs fri sat sun
		montag dienstag mittwoch donnerstag freitag samstag sonntag mo di mi do fr sa so lundi mardi mercredi jeudi vendredi samedi dimanche
		lunes martes miércoles jueves viernes sábado domingo segunda-feira terça-feira quarta-feira quinta-feira sexta-feira
		lunedì martedì mercoledì giovedì venerdì sabato domenica maandag dinsdag woensdag donderdag vrijdag zaterdag zondag
		月 火 水 木 金 土 日 一 二 三 四 五 六 월 화 수 목 금 토 일`)
	rangeWords = wordsOf("to until till through thru bis au al a até 至")
)

func monthOf(name string) int {
	word := fold(name)
	return 1 + slices.IndexFunc(monthNames, func(w words) bool { return w.has(word) })
}

// The spellings of a date, each matched at the start of a word.
const (
	dayNumber = `(\d{1,2})(?:st|nd|rd|th|er|º)?`
	through   = `\.? ?(?:-|–|—|to|bis|au|al) ?`
)

var (
	yearFirstForm = regexp.MustCompile(`^(\d{4}) ?[-/.,;\t 年년] ?(\d{1,2}) ?[-/.,;\t 月월] ?(\d{1,2})[日일]?`)
	compactForm   = regexp.MustCompile(`^((?:19|2[01])\d\d)(\d\d)(\d\d)`)
	numbersForm   = regexp.MustCompile(`^(?:(\d{1,2})\.? ?[-–] ?)??(\d{1,2})(?:\. ?|[-/])(\d{1,2})(?:\. ?|[-/])(\d{4}|\d\d)`)
	dayMonthForm  = regexp.MustCompile(`(?i)^(?:` + dayNumber + through + `)?` + dayNumber +
		`[-/. ]*(?:de |of )?(\pL{3,10})[-/., ]*(?:de )?(\d{4})`)
	// A year of two digits needs the tight spelling, or "24 Dec - 26 Dec" would have one.
	shortYearForm = regexp.MustCompile(`^()(\d{1,2})[-/](\pL{3,4})[-/](\d\d)`)
	monthDayForm  = regexp.MustCompile(`(?i)^(\pL{3,10})[-/. ]*(?:` + dayNumber + through + `)??` + dayNumber + `[-/, ]+(\d{4})`)
	yearMonthForm = regexp.MustCompile(`^(\d{4})[-/. ](\pL{3,10})[-/. ]+(\d{1,2})`)
	dateForms     = []*regexp.Regexp{yearFirstForm, compactForm, numbersForm, dayMonthForm, shortYearForm, monthDayForm, yearMonthForm}

	timeForm = regexp.MustCompile(`(?i)^(?:T|,? +)(\d{1,2}):(\d\d)(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?( ?(?:z|utc|gmt)\b|[+-]\d\d:?\d\d)?`)
	// dateShape finds what was meant as a date, though it cannot be read as one.
	dateShape = regexp.MustCompile(`(?:^|[^\d.:/-])(?:\d{1,2}[./-]\d{1,2}|\d{4}[./-]\w{1,2}[./-]\w)(?:$|[^\d:]|\d\b)|\d{1,2}[月월]`)
)

// written is a date as a file spells it.
type written struct {
	text string
	// readings has the date in each of dateOrders, or zero where that gives none. Most spellings give the same in all.
	readings [3]time.Time
	// inUTC is the time of day, if the date has one in UTC.
	inUTC time.Duration
	// clock is the time of day as it is written, if it is timed.
	clock time.Duration
	timed bool
	// fromDay is the day of the same month on which it starts, as in "24-26 December 2031".
	fromDay int
}

func number(digits string) int {
	n, _ := strconv.Atoi(digits) // the forms match only digits, and absent is zero
	return n
}

// civil is zero if there is no such date.
func civil(year string, month, day int) time.Time {
	y := number(year)
	if len(year) == 2 {
		y = 1969 + (y+31)%100 // as POSIX reads it: 1969 to 2068
	}
	t := time.Date(y, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	if int(t.Month()) != month || t.Day() != day || y < 1600 {
		return time.Time{}
	}
	return t
}

func plainDate(year string, month int, day string) written {
	t := civil(year, month, number(day))
	return written{readings: [3]time.Time{t, t, t}}
}

// dateAt reads the date at the start of text. Its text is empty if there is none.
func dateAt(text string) (w written) {
	const longest = 80
	text = text[:min(len(text), longest)]
	length := 0
	for _, form := range dateForms {
		m := form.FindStringSubmatch(text)
		if m == nil || len(text) > len(m[0]) && isDigit(rune(text[len(m[0])])) {
			continue
		}
		if found, ok := readForm(form, m); ok {
			w, length = found, len(m[0])
			break
		}
	}
	if length == 0 {
		return written{}
	}
	if m := timeForm.FindStringSubmatch(text[length:]); m != nil {
		length += len(m[0])
		w.readClock(m[0])
		if slices.Contains([]string{"z", "utc", "gmt", "0000"}, fold(m[3])) {
			w.inUTC = w.clock
		}
	}
	w.text = text[:length]
	return w
}

func readForm(form *regexp.Regexp, m []string) (w written, ok bool) {
	month := 0
	switch form {
	case yearFirstForm, compactForm:
		return plainDate(m[1], number(m[2]), m[3]), true
	case numbersForm:
		a, b := number(m[2]), number(m[3])
		w.fromDay, w.readings[0] = number(m[1]), civil(m[4], b, a)
		if w.fromDay == 0 {
			w.readings[1] = civil(m[4], a, b)
		}
		if len(m[2]) == 2 && len(m[4]) == 2 && w.fromDay == 0 {
			w.readings[2] = civil(m[2], b, number(m[4]))
		}
		return w, true
	case dayMonthForm, shortYearForm:
		month = monthOf(m[3])
		w = plainDate(m[4], month, m[2])
		w.fromDay = number(m[1])
	case monthDayForm:
		month = monthOf(m[1])
		w = plainDate(m[4], month, m[3])
		w.fromDay = number(m[2])
	case yearMonthForm:
		month = monthOf(m[2])
		w = plainDate(m[1], month, m[3])
	}
	return w, month != 0
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

func hasDigit(text string) bool { return strings.ContainsFunc(text, isDigit) }

// period is a date, or a range of dates.
type period struct{ from, to written }

// findPeriods splits text into its dates and ranges, and the pieces around them.
func findPeriods(text string) (periods []period, pieces []string) {
	start, inWord := 0, false
	for i, r := range text {
		wordStarts := !inWord && (isDigit(r) || unicode.IsLetter(r) && r < unicode.MaxASCII)
		inWord = isDigit(r) || unicode.In(r, unicode.Latin)
		if i < start || !wordStarts {
			continue
		}
		w := dateAt(text[i:])
		if w.text == "" {
			continue
		}
		between := text[start:i]
		start = i + len(w.text)
		if last := len(periods) - 1; last >= 0 && periods[last].to.text == "" && joinsRange(between) {
			periods[last].to = w
		} else {
			periods, pieces = append(periods, period{from: w}), append(pieces, between)
		}
	}
	return periods, append(pieces, text[start:])
}

func joinsRange(between string) bool {
	joint := slices.DeleteFunc(strings.Fields(between), func(word string) bool { return weekdayWords.has(fold(word)) })
	return len(joint) == 1 && (rangeWords.has(fold(joint[0])) || slices.Contains([]string{"-", "--", "–", "—", "~", "～", "..", "/"}, joint[0]))
}

// periodIn reads a cell that holds a date or a range, and at most a weekday beside it.
func periodIn(cell string) (period, bool) {
	const longest = 100
	if len(cell) < len("1/1/31") || len(cell) > longest || !hasDigit(cell) {
		return period{}, false
	}
	periods, pieces := findPeriods(cell)
	if len(periods) != 1 || slices.ContainsFunc(pieces, func(p string) bool { return fold(p) != "" && !weekdayWords.has(fold(p)) }) {
		return period{}, false
	}
	return periods[0], true
}

// looksLikeADate reports whether text has a date that findPeriods would pass over: one with a slip, or with no year.
func looksLikeADate(text string) bool {
	if !hasDigit(text) {
		return false
	}
	parts := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t,;|./-\"", r) })
	isDay := func(i int) bool { return 0 <= i && i < len(parts) && dayOnly.MatchString(parts[i]) }
	for i, part := range parts {
		isYear := len(part) == 4 && number(part) >= 1900
		if isDay(i-2) && isYear || (isDay(i-1) || isDay(i+1)) && (isYear || monthOf(part) != 0) {
			return true
		}
	}
	return dateShape.MatchString(text)
}

var dayOnly = regexp.MustCompile(`(?i)^` + dayNumber + `$`)

func notADate(text string) error {
	refusal := invalid("%.60q is not a date", text)
	if len(text) == 5 && number(text) > 0 {
		return refusal.Try("it may be a spreadsheet's day number; format the column as dates and save the file again")
	}
	return refusal.Try("write it with its year, as in 2031-12-25")
}
