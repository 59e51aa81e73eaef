package crontab

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/belfry/belfry/domain/schedule"
)

const weekday = `(sun|mon|tue|wed|thu|fri|sat)((s|nes|rs|ur)?day)?`

var (
	// firstField starts a job. H is Jenkins's, which the schedule then refuses by name.
	firstField = regexp.MustCompile(`^([\d*~@]|H(\W|$))`)
	// laterField is a sixth or seventh time field, where cron has the command.
	laterField  = regexp.MustCompile(`^(?i:[\d*?][\d*?,/#L-]*|` + weekday + `([,/#L-]\S*)?)$`)
	yearField   = regexp.MustCompile(`^\d{4}`)
	randomRange = regexp.MustCompile(`^(\d{0,2})~(\d{0,2})$`)
	plainRange  = regexp.MustCompile(`\b(\d+)-(\d+)\b`)
	// fieldLimits are the least and greatest values of cron's five fields.
	fieldLimits = [5][2]int{{0, 59}, {0, 23}, {1, 31}, {1, 12}, {0, 6}}
)

// cutWord also takes the no-break spaces that a line gains when it is copied from a web page.
func cutWord(text string) (word, rest string) {
	end := strings.IndexFunc(text, unicode.IsSpace)
	if end < 0 {
		return text, ""
	}
	return text[:end], strings.TrimSpace(text[end:])
}

// splitTimes splits a job into a macro or five to seven time fields, and the rest.
func splitTimes(text string) (times []string, rest string, ok bool) {
	rest = strings.TrimPrefix(text, "-") // only quiets cronie's log
	if !firstField.MatchString(rest) {
		return nil, "", false
	}
	least, most := 5, 7
	if rest[0] == '@' {
		least, most = 1, 1
	}
	for len(times) < most {
		field, after := cutWord(rest)
		if len(times) >= least && !laterField.MatchString(field) {
			break
		}
		times, rest = append(times, field), after
	}
	return times, rest, rest != ""
}

func (r *reader) schedule(line *Line, times []string) (schedule.Spec, error) {
	spec := schedule.Spec{Timezone: cmp.Or(r.zone, r.Zone)}
	switch last := times[len(times)-1]; {
	case strings.EqualFold(last, "@reboot"):
		return spec, errors.New("@reboot is not a time; start this with the host's service manager")
	case len(times) == 1:
	case len(times) == 5:
		pickRandomValues(line, times)
	case r.Dialect != "":
		spec.Dialect = r.Dialect
	case len(times) == 7 && last == "*":
		times = times[:6]
		line.note("it has seven time fields, read as seconds first and every year last")
	case len(times) == 7 || yearField.MatchString(last):
		line.note("its last time field, %s, is read as years", last)
	default:
		line.note("it has six time fields, read with seconds first; if the last is a year, as in Supercronic, or a slip, remove it")
	}
	spec.Cron = strings.Join(times, " ")
	for _, found := range plainRange.FindAllStringSubmatch(spec.Cron, -1) {
		from, _ := strconv.Atoi(found[1])
		to, _ := strconv.Atoi(found[2])
		if from > to {
			line.note("the range %s wraps around, where many crons match nothing", found[0])
		}
	}
	return spec, r.check(spec)
}

// pickRandomValues replaces each a~b, for which cronie picks a value when it reads
// the file. The pick follows from the line, so that a second import gives the same task.
func pickRandomValues(line *Line, times []string) {
	for i, field := range times {
		items := strings.Split(field, ",")
		for n, item := range items {
			found := randomRange.FindStringSubmatch(item)
			if found == nil {
				continue
			}
			from, _ := strconv.Atoi(cmp.Or(found[1], strconv.Itoa(fieldLimits[i][0])))
			to, _ := strconv.Atoi(cmp.Or(found[2], strconv.Itoa(fieldLimits[i][1])))
			if from <= to {
				sum := crc32.ChecksumIEEE(fmt.Append(nil, i, n, line.Text))
				items[n] = strconv.Itoa(from + int(sum%uint32(to-from+1)))
				line.note("cron picks one value for %s when it starts; this task keeps %s", item, items[n])
			}
		}
		times[i] = strings.Join(items, ",")
	}
}
