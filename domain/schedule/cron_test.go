package schedule_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/schedule"
)

// firstTimes is a schedule's first three times from Saturday 1 March 2031, without that year or zero seconds.
func firstTimes(s *schedule.Schedule) string {
	var times []string
	for _, t := range take(s, utc("2031-03-01T00:00:00Z"), 3) {
		times = append(times, strings.TrimSuffix(strings.TrimPrefix(t.Format("2006-01-02 15:04:05"), "2031-"), ":00"))
	}
	return strings.Join(times, ", ")
}

func TestEachDialectReadsALineAsItsSystemDoes(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		dialect    schedule.Dialect
		line, want string
	}{
		{"quartz", "0 45 7 ? * 2-6", "03-03 07:45, 03-04 07:45, 03-05 07:45"},
		{"spring", "0 45 7 ? * 2-6", "03-01 07:45, 03-04 07:45, 03-05 07:45"},
		{" Quartz", "0 20 16 ? * 6#2", "03-14 16:20, 04-11 16:20, 05-09 16:20"},
		{"vixie", "0 20 16 ? * 6#2", "03-08 16:20, 04-12 16:20, 05-10 16:20"},
		{"spring", "0 10 6 1-7 * MON", "03-03 06:10, 04-07 06:10, 05-05 06:10"},
		{"vixie", "0 10 6 1-7 * MON", "03-01 06:10, 03-02 06:10, 03-03 06:10"},
		{"aws", "0 17 * * ? *", "03-01 17:00, 03-02 17:00, 03-03 17:00"},
		{"vixie", "0 17 * * ? *", "03-01 00:17, 03-01 01:17, 03-01 02:17"},

		{"quartz", "0 0 8 ? * 6L", "03-28 08:00, 04-25 08:00, 05-30 08:00"},
		{"quartz", "0 0 8 ? * L", "03-01 08:00, 03-08 08:00, 03-15 08:00"},
		{"quartz", "0 0 8 ? * 6-2/2", "03-02 08:00, 03-07 08:00, 03-09 08:00"},
		{"quartz", "0 0 8 ? * FRI#2,WED", "03-12 08:00, 04-09 08:00, 05-14 08:00"},
		{"quartz", "0 0 8 ? * MONDAY-FRIDAY", "03-03 08:00, 03-10 08:00, 03-17 08:00"},
		{"quartz", "0 0 8 1 JUN/3 ?", "06-01 08:00, 2032-06-01 08:00, 2033-06-01 08:00"},
		{"quartz", "0 7/0 /12 * * ?", "03-01 00:07, 03-01 12:07, 03-02 00:07"},
		{"quartz", "0 0 8 31W 8 ?", "08-29 08:00, 2032-08-31 08:00, 2033-08-31 08:00"},
		{"quartz", "0 0 8 1W * ?", "03-03 08:00, 04-01 08:00, 05-01 08:00"},
		{"quartz", "0 0 8 L-30 * ?", "03-01 08:00, 05-01 08:00, 07-01 08:00"},
		{"quartz", "0 0 8 1 1 ? */20", "2050-01-01 08:00, 2070-01-01 08:00, 2090-01-01 08:00"},
		{"quartz", "0 0 8 29 2 ? 2031-2035,2040", "2032-02-29 08:00, 2040-02-29 08:00"},
		{"spring", "0 0 8 31W 8 ?", "2032-08-31 08:00, 2033-08-31 08:00, 2034-08-31 08:00"},
		{"spring", "0 0 8 * * */3", "03-02 08:00, 03-03 08:00, 03-06 08:00"},
		{"spring", "0 0 8 * * 0/3", "03-01 08:00, 03-02 08:00, 03-05 08:00"},
		{"spring", "0 0 8 * * SUN-TUE", "03-02 08:00, 03-03 08:00, 03-04 08:00"},
		{"spring", "0 0 8 * * 1#1,5L", "03-03 08:00, 03-28 08:00, 04-07 08:00"},
		{"spring", "0 */90 * * * *", "03-01 00:00, 03-01 01:00, 03-01 02:00"},
		{"spring", "@weekly", "03-02 00:00, 03-09 00:00, 03-16 00:00"},
		{"aws", "cron(30 6 ? * 2#1 2032)", "2032-01-05 06:30, 2032-02-02 06:30, 2032-03-01 06:30"},
		{"vixie", "0 */48 * * *", "03-01 00:00, 03-02 00:00, 03-03 00:00"},
		{"vixie", "0 0 5,* * MON", "03-01 00:00, 03-02 00:00, 03-03 00:00"},

		// These have one reading.
		{"", "0 5 4 * * ? *", "03-01 04:05, 03-02 04:05, 03-03 04:05"},
		{"", "0 0 7 1 * ? 2031", "03-01 07:00, 04-01 07:00, 05-01 07:00"},
		{"", "0 0 12 L-2W * ?", "03-28 12:00, 04-28 12:00, 05-29 12:00"},
		{"", "0 45 7 ? * 2-6 *", "03-03 07:45, 03-04 07:45, 03-05 07:45"},
		{"", "0 45 7 ? * MON-FRI", "03-03 07:45, 03-04 07:45, 03-05 07:45"},
		{"", "0 45 7 * * 1-5", "03-03 07:45, 03-04 07:45, 03-05 07:45"},
		{"vixie", "45 7 ? * 1-5", "03-03 07:45, 03-04 07:45, 03-05 07:45"},
		{"", "45 7 ? * MON-FRI *", "03-03 07:45, 03-04 07:45, 03-05 07:45"},
		{"", "0 45 7 ? * 1-7", "03-01 07:45, 03-02 07:45, 03-03 07:45"},
		{"", "0 0 8 28W 3 ?", "03-28 08:00, 2032-03-29 08:00, 2033-03-28 08:00"},
		{"", "cron(0 17 * * ? *)", "03-01 17:00, 03-02 17:00, 03-03 17:00"},
		{"", "30 */5 * * * *", "03-01 00:00:30, 03-01 00:05:30, 03-01 00:10:30"},
	} {
		spec := schedule.Spec{Cron: c.line, Dialect: c.dialect}
		compiled, err := schedule.Compile(spec, nil)
		if err != nil {
			t.Errorf("%s %q: %v", c.dialect, c.line, err)
			continue
		}
		for _, s := range []*schedule.Schedule{compiled, must(schedule.Load(spec, "", nil))} {
			if got := firstTimes(s); got != c.want || schedule.CronWarning(spec) != "" {
				t.Errorf("%s %q:\n got %s %s\nwant %s", c.dialect, c.line, got, schedule.CronWarning(spec), c.want)
			}
		}
	}
}

func TestYearsBoundACount(t *testing.T) {
	t.Parallel()
	s := must(schedule.Compile(schedule.Spec{Cron: "0 0 * * * ? 2031,2033", Timezone: "Pacific/Auckland"}, nil))
	count, last := s.Span(utc("2030-01-01T00:00:00Z"), utc("2040-01-01T00:00:00Z"))
	if count != 2*365*24 || !last.Equal(utc("2033-12-31T10:00:00Z")) {
		t.Errorf("got %d times up to %v", count, last)
	}
}

func TestAnAmbiguousLineIsRefusedUnlessItIsStored(t *testing.T) {
	t.Parallel()
	for line, readings := range map[string][]string{
		"0 45 7 ? * 2-6":   {"as quartz it runs at 07:45 on Monday to Friday", "as spring or vixie it runs at 07:45 on Tuesday to Saturday"},
		"0 20 16 ? * 6#2":  {"as quartz it runs at 16:20 on the 2nd Friday", "as spring or vixie it runs at 16:20 on the 2nd Saturday"},
		"0 10 6 1-7 * MON": {"as spring it runs at 06:10 on the 1st to 7th of every month if that falls on Monday", "and also on Monday"},
		"0 17 * * ? *":     {"as aws it runs at 17:00 every day", "as vixie it runs every hour at minute 17"},
		"0 9 ? * 2 *":      {"as aws it runs at 09:00 on Monday", "as vixie it runs every hour at minute 9 in February"},
		"0 0 9 * * */2":    {"as spring it runs at 09:00 on Monday, Wednesday, Friday and Sunday", "as vixie it runs at 09:00 on Tuesday"},
		"0 0 9 1 JAN/6 ?":  {"as quartz it runs at 09:00 on the 1st of January;", "of January and July"},
		"0 0 9 31W * ?":    {"as quartz or vixie", "as spring it runs at 09:00 on the weekday nearest the 31st (unless"},
	} {
		stored := schedule.Spec{Cron: line}
		chosen := schedule.Spec{Cron: line, Dialect: schedule.Vixie}
		_, err := schedule.Compile(stored, nil)
		if !errors.Is(err, problem.Invalid) {
			t.Fatalf("%q: got %v", line, err)
		}
		for _, words := range append(readings, "schedule.dialect") {
			if !strings.Contains(err.Error(), words) || !strings.Contains(schedule.CronWarning(stored), words) {
				t.Errorf("%q does not say %q:\n%v\n%s", line, words, err, schedule.CronWarning(stored))
			}
		}
		want := firstTimes(must(schedule.Compile(chosen, nil)))
		edited := must(schedule.CompileEdit(schedule.Spec{Cron: " " + strings.ToLower(line), End: "2040-01-01"}, &stored, nil))
		if loaded := must(schedule.Load(stored, "", nil)); firstTimes(loaded) != want || firstTimes(edited) != want {
			t.Errorf("%q: loaded %s, edited %s; want %s", line, firstTimes(loaded), firstTimes(edited), want)
		}
		for _, previous := range []schedule.Spec{chosen, {Cron: "0 1 2 ? * 3"}} {
			if _, err := schedule.CompileEdit(stored, &previous, nil); err == nil {
				t.Errorf("%q was accepted in place of %+v", line, previous)
			}
		}
	}
}

func TestOddLinesOfEarlierFormatsKeepTheirTimes(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{
		"0 24-1 * * *":     "03-01 00:00, 03-01 01:00, 03-02 00:00",
		"0 0 30-0 * *":     "03-30 00:00, 03-31 00:00, 04-30 00:00",
		"0 0 1 NOV-0/2 *":  "11-01 00:00, 2032-11-01 00:00, 2033-11-01 00:00",
		"0 0 5,* * MON":    "03-03 00:00, 03-10 00:00, 03-17 00:00",
		"+5 ? * * FRI#L":   "03-28 00:05, 03-28 01:05, 03-28 02:05",
		"0 0 1 febuary ?":  "2032-02-01 00:00, 2033-02-01 00:00, 2034-02-01 00:00", //nolint:misspell // it was accepted
		"0 0 * * 7-2/2,7L": "03-02 00:00, 03-04 00:00, 03-09 00:00",
	} {
		stored := schedule.Spec{Cron: line}
		if got := firstTimes(must(schedule.CompileEdit(stored, &stored, nil))); got != want {
			t.Errorf("%q:\n got %s\nwant %s", line, got, want)
		}
	}
}

func TestCronRefusalsNameTheCause(t *testing.T) {
	t.Parallel()
	for _, c := range [][3]string{
		{"", "H 5 * * *", "Jenkins"}, {"", "H 5 * * *", "jitter"}, {"", "H/15 * * * *", "Jenkins"}, {"vixie", "0 H(0-7) * * *", "Jenkins"},
		{"", "Mon..Fri 09:00", "systemd"}, {"", "*-*-* 04:00:00", "systemd"}, {"", "*:0/15", "systemd"}, {"", "weekly", "systemd"},
		{"", "OnCalendar=daily", "systemd"}, {"", "0 9 * * Mon..Fri", "systemd"},
		{"", "*-*-01", "systemd"}, {"", "OnBootSec=5min", "systemd"},
		{"", "0~30 2 * * *", "cronie"}, {"aws", "rate(5 minutes)", "set every"}, {"", "at(2031-03-05T09:00:00)", "set at"},
		{"", "TZ=+05:30 0 9 * * *", "timezone"},
		{"", "x 9 * * *", `"x" is not a number from 0 to 59`}, {"", "0 9 * * THX", "the name of a weekday"},
		{"", "0 9 L-x * *", "L stands alone"},
		{"", "0 9 xW * *", "not a number"}, {"", "0 9 * * 5#x", "1 to 5"}, {"", "*/x * * * *", "step"}, {"", "0 9 L/2 * *", "cannot follow"},
		{"", "99999999999999999999 * * * *", "not a number"}, {"", "0 24-6 * * *", "0 to 23"}, {"", "0 */90 * * * *", "needs every"},
		{"", "0 0 9 * * * 2031", "Quartz needs a ?"}, {"", "0 9 ? * 8 1900", "1 to 7"}, {"", "0 0 9 * * ? 2040-2031", "ends before"},
		{"quartz", "0 9 * * *", "6 fields"}, {"quartz", "0 0 9 * * *", "needs a ?"}, {"quartz", "0 0 9 ? * ?", "needs a ?"},
		{"quartz", "0 0 9 ? * 0", "1 to 7"}, {"quartz", "0 0/60 * * * ?", "1 to 59"}, {"quartz", "0 0 9 ? * 2#1,2#3", "cannot list"},
		{"quartz", "0 0 ? * * ?", "takes ? only"}, {"quartz", "@daily", "no macros"}, {"quartz", "0 0 9 ? * FRIDAY#2", "three letters"},
		{"spring", "0 0 22-2 * * *", "cannot wrap"}, {"spring", "0 0 9 * * ? *", "6 fields"}, {"spring", "0 0 9 L-2W * ?", "cannot follow"},
		{"aws", "0 9 * * ?", "6 fields"}, {"aws", "0 9 * * * *", "needs a ?"}, {"aws", "0 9 1 JAN/3 ? *", "write numbers"},
		{"jenkins", "0 9 * * *", "schedule.dialect: \"jenkins\" is not vixie, quartz, spring or aws"},
	} {
		_, err := schedule.Compile(schedule.Spec{Dialect: schedule.Dialect(c[0]), Cron: c[1]}, nil)
		if !errors.Is(err, problem.Invalid) || !strings.Contains(err.Error(), c[2]) || strings.Contains(err.Error(), "strconv") {
			t.Errorf("%s %q: got %v; want %q", c[0], c[1], err, c[2])
		}
	}
}

func TestFiveFieldsWithAWeekdayNumberBesideAQuestionMarkArePointedOut(t *testing.T) {
	t.Parallel()
	for line, doubtful := range map[string]bool{"30 18 ? 4,5,6 6#1": true, "30 18 ? * FRI#1": false, "30 18 * * 6": false} {
		if warning := must(schedule.Compile(schedule.Spec{Cron: line}, nil)).Warning(benchNow); (warning != "") != doubtful {
			t.Errorf("%s: the warning is %q", line, warning)
		}
	}
}
