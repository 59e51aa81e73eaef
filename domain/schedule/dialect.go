package schedule

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/belfry/belfry/domain/problem"
)

const chooseDialect = "choose one with schedule.dialect (--dialect on the command line)"

func dialectOf(s Spec) (Dialect, error) {
	d := Dialect(keyword(string(s.Dialect)))
	switch {
	case d == "":
	case !slices.Contains([]Dialect{Vixie, Quartz, Spring, AWS}, d):
		return d, problem.Field("schedule.dialect", "%.40q is not vixie, quartz, spring or aws", s.Dialect)
	case s.Cron == "":
		return d, problem.Field("schedule.dialect", "only a cron line has a dialect").Try("leave it out")
	}
	return d, nil
}

// title is the dialect's name in a sentence.
func dialectTitle(d Dialect) string {
	switch d {
	case Quartz:
		return "Quartz"
	case Spring:
		return "Spring"
	case AWS:
		return "AWS"
	default:
		return "cron"
	}
}

// quartzLike reports whether weekdays are 1 to 7 from Sunday, and one day field must be a ?.
func quartzLike(d Dialect) bool { return d == Quartz || d == AWS }

// cronLineOf reads the spec's line. With no dialect, Vixie's reading comes first, so a
// stored line keeps its times even if [Compile] would refuse it as ambiguous.
func cronLineOf(s Spec) (cronLine, error) {
	d, err := dialectOf(s)
	if err != nil {
		return cronLine{}, err
	}
	line, err := parseCron(s.Cron, d)
	if err == nil || d != "" {
		return line, err
	}
	// Spring is not tried: all that it adds are steps such as */90, which never mean what they seem to.
	for _, other := range []Dialect{Quartz, AWS} {
		line, otherErr := parseCron(s.Cron, other)
		if otherErr == nil || other == likelyDialect(s.Cron) {
			return line, otherErr
		}
	}
	return line, err
}

// likelyDialect picks whose refusal explains a line that no dialect accepts.
func likelyDialect(text string) Dialect {
	switch fields := strings.Fields(keyword(text)); {
	case awsWrapper.MatchString(keyword(text)), len(fields) == 6 && (fields[2] == "?" || fields[4] == "?"):
		return AWS
	case len(fields) == 7:
		return Quartz
	}
	return Vixie
}

var awsWrapper = regexp.MustCompile(`^cron\s*\((.*)\)$`)

// reading is what a line means in one or more dialects.
type reading struct {
	line     cronLine
	dialects []string
}

// ambiguityOf says how the dialects differ over the spec's line, or is empty if it
// names a dialect or they agree.
func ambiguityOf(s Spec) string {
	// Only six fields can be read in two ways.
	if keyword(string(s.Dialect)) != "" || len(strings.Fields(s.Cron)) != 6 {
		return ""
	}
	var readings []reading
	for _, d := range []Dialect{Quartz, Spring, AWS, ""} {
		line, err := parseCron(s.Cron, d)
		if err != nil {
			continue
		}
		i := slices.IndexFunc(readings, func(r reading) bool { return r.line.sameTimes(line) })
		if i < 0 {
			i, readings = len(readings), append(readings, reading{line: line})
		}
		readings[i].dialects = append(readings[i].dialects, string(cmp.Or(d, Vixie)))
	}
	if len(readings) < 2 {
		return ""
	}
	each := make([]string, len(readings))
	for i, r := range readings {
		each[i] = "as " + strings.Join(r.dialects, " or ") + " it runs " + r.line.words()
	}
	return strings.Join(each, "; ")
}

// checkNewCron refuses a line that the dialects read differently, or that has a stray
// range, unless it is the stored one.
func checkNewCron(s Spec, previous *Spec) error {
	words := func(spec *Spec) []string { return strings.Fields(keyword(spec.Cron)) }
	if s.Cron == "" || previous != nil && previous.Dialect == "" && slices.Equal(words(previous), words(&s)) {
		return nil
	}
	if readings := ambiguityOf(s); readings != "" {
		return problem.Field("schedule.cron", "%.80q can be read in more than one way: %s", s.Cron, readings).Try(chooseDialect)
	}
	if line, _ := cronLineOf(s); line.stray != nil { // any other fault is for build to report
		return at("schedule.cron", line.stray)
	}
	return nil
}

// CronWarning points out a stored line that names no dialect although the
// dialects read it differently. It is empty for any other schedule.
func CronWarning(s Spec) string {
	// None of the other dialects has five fields, so such a line is taken, but some schedulers cut Quartz's down to five.
	if fields := strings.Fields(s.Cron); s.Dialect == "" && len(fields) == 5 && fields[2] == "?" &&
		strings.ContainsAny(fields[4][:1], "1234567") {
		return "weekdays are counted as in Unix, where 1 is Monday; if the line comes from a system where 1 is Sunday, write their names"
	}
	readings := ambiguityOf(s)
	if readings == "" {
		return ""
	}
	return "the cron line is read as vixie, which may not be what was meant: " + readings + "; " + chooseDialect
}
