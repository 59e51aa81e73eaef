package schedule_test

import (
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/schedule"
)

// TestTimes gives each schedule's first times from 2029 on, in local time. A
// final full stop means that there are no more.
func TestTimes(t *testing.T) {
	t.Parallel()
	cal := holidays("2029-03-30", "2029-05-31")
	for _, c := range [][3]string{
		{"no month is lost to a holiday",
			`{"cron":"0 18 LW * *","timezone":"Europe/Lisbon","calendar":"pt","roll":"previous","start":"2029-03-01"}`,
			"2029-03-29T18:00:00+01:00 2029-04-30T18:00:00+01:00 2029-05-30T18:00:00+01:00 2029-06-29T18:00:00+01:00"},
		{
			"months clamp and recover", `{"every":"1mo","start":"2032-01-31 09:00"}`,
			"2032-01-31T09:00:00Z 2032-02-29T09:00:00Z 2032-03-31T09:00:00Z",
		},
		{"a leap day's years", `{"every":"2y","start":"2032-02-29"}`, "2032-02-29T00:00:00Z 2034-02-28T00:00:00Z 2036-02-29T00:00:00Z"},
		{
			"a start in a gap keeps its wall time", `{"every":"1d","start":"2029-03-11 02:30","timezone":"america/new_york"}`,
			"2029-03-11T03:30:00-04:00 2029-03-12T02:30:00-04:00",
		},
		{
			"a start in the repeated hour runs", `{"every":"1d","start":"2029-11-04T06:30:00.25Z","timezone":"America/New_York"}`,
			"2029-11-04T01:30:00.25-05:00 2029-11-05T01:30:00.25-05:00",
		},
		{
			"24h is elapsed", `{"every":"24h","start":"2029-03-10 09:00","timezone":"America/New_York"}`,
			"2029-03-10T09:00:00-05:00 2029-03-11T10:00:00-04:00",
		},
		{
			"a bare end includes its day", `{"every":"12h","start":"2029-01-01 11:00","end":"2029-01-01","timezone":"UTC+5:30"}`,
			"2029-01-01T11:00:00+05:30 2029-01-01T23:00:00+05:30 .",
		},
		{
			"a ragged interval", `{"every":"1500ms","start":"2029-01-05T23:59:58.2Z","except":[{"day_type":"weekend"}]}`,
			"2029-01-05T23:59:58.2Z 2029-01-05T23:59:59.7Z 2029-01-08T00:00:01.2Z",
		},
		{"nanoseconds round up", `{"at":"2029-01-01T00:00:00.0000001Z"}`, "2029-01-01T00:00:00.000001Z ."},
		{"a one-shot rolls", `{"at":"2029-03-30 09:00","calendar":"pt","roll":"NEXT"}`, "2029-04-02T09:00:00Z ."},
		{
			"end bounds the original", `{"every":"1mo","start":"2029-04-30","end":"2029-06-30","calendar":"pt","roll":"next"}`,
			"2029-04-30T00:00:00Z 2029-05-30T00:00:00Z 2029-07-02T00:00:00Z .",
		},
		{"the second 20th", `{"every":"1d","start":"2029-01-05","only":[{"day":20,"nth":2}]}`, "2029-02-20T00:00:00Z ."},
		{
			"the last Monday", `{"cron":"0 0 * * *","start":"2029-01-01","end":"2031-01-03","only":[{"weekday":"Monday","nth":"last"}]}`,
			"2030-12-30T00:00:00Z .",
		},
		{
			"last within a count", `{"every":"1d","start":"2029-01-05","count":3,"except":[{"day_type":"weekend","nth":"last"}]}`,
			"2029-01-05T00:00:00Z 2029-01-06T00:00:00Z 2029-01-08T00:00:00Z",
		},
		{
			"except wins", `{"cron":"@daily","only":[{"day":1},{"date":"2029-02-14"}],"except":[{"month":"feb","day":1}]}`,
			"2029-01-01T00:00:00Z 2029-02-14T00:00:00Z 2029-03-01T00:00:00Z",
		},
		{
			"millennia away", `{"cron":"* * * * * *","only":[{"year":9999,"month":12,"day":31}],"end":"9999-12-31 00:00:01"}`,
			"9999-12-31T00:00:00Z 9999-12-31T00:00:01Z .",
		},
		{"nothing after 9999", `{"every":"1d","start":"9999-12-30 23:00","timezone":"America/New_York"}`, "9999-12-30T23:00:00-05:00 ."},
		{"after_finish has a first time", `{"after_finish":"1h","start":"2029-03-29 23:30","calendar":"pt"}`, "2029-04-02T00:30:00Z ."},
		{"whole steps", `{"cron":"45/15 */24 1 */12 *"}`, "2029-01-01T00:45:00Z 2030-01-01T00:45:00Z"},
		{
			"a step over Sunday", `{"cron":"0 0 * January Friday-TUE/2"}`,
			"2029-01-02T00:00:00Z 2029-01-05T00:00:00Z 2029-01-07T00:00:00Z 2029-01-09T00:00:00Z",
		},
		{
			"plain and numbered weekdays", `{"rrule":"FREQ=MONTHLY;BYDAY=MO,1FR","start":"2029-01-01"}`,
			"2029-01-01T00:00:00Z 2029-01-05T00:00:00Z 2029-01-08T00:00:00Z 2029-01-15T00:00:00Z",
		},
		{
			"week 53 only where it exists", `{"rrule":"FREQ=YEARLY;BYWEEKNO=53;BYDAY=SA","start":"2033-01-01"}`,
			"2033-01-01T00:00:00Z 2038-01-02T00:00:00Z 2044-01-02T00:00:00Z",
		},
		{"a year of every second, ranked", `{"rrule":"FREQ=YEARLY;BYDAY=MO,TU,WE,TH,FR,SA,SU;BYHOUR=` + upTo(24) + `;BYMINUTE=` +
			upTo(60) + `;BYSECOND=` + upTo(60) + `;BYSETPOS=-1,2","start":"2029-01-01"}`,
			"2029-01-01T00:00:01Z 2029-12-31T23:59:59Z"},
		{
			"indented lines", `{"rrule":"\n  DTSTART:20290101T090000Z\n  RRULE:FREQ=DAILY;COUNT=2\n"}`,
			"2029-01-01T09:00:00Z 2029-01-02T09:00:00Z .",
		},
		{
			"an EXRULE's COUNT", `{"rrule":"DTSTART:20290101T090000Z\nRRULE:FREQ=HOURLY\nEXRULE:FREQ=HOURLY;INTERVAL=2;COUNT=2"}`,
			"2029-01-01T10:00:00Z 2029-01-01T12:00:00Z 2029-01-01T13:00:00Z",
		},
		{
			"seven months of silence a year",
			`{"rrule":"DTSTART:20290531T235900Z\nRRULE:FREQ=MINUTELY\nEXRULE:FREQ=MINUTELY;BYMONTH=6,7,8,9,10,11,12"}`,
			"2029-05-31T23:59:00Z 2030-01-01T00:00:00Z",
		},
	} {
		s, err := schedule.Compile(specOf(c[1]), cal)
		if err != nil {
			t.Errorf("%s: %v", c[0], err)
			continue
		}
		n := len(strings.Fields(c[2]))
		var got []string
		for _, o := range s.Preview(utc("2029-01-01T00:00:00Z").Add(-7*time.Hour), n) {
			got = append(got, o.Local)
		}
		if len(got) < n {
			got = append(got, ".")
		}
		if strings.Join(got, " ") != c[2] {
			t.Errorf("%s:\n got %v\nwant %s", c[0], got, c[2])
		}
	}
}

func upTo(n int) string {
	values := make([]int, n)
	for i := range values {
		values[i] = i
	}
	return numbers(values, "")
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	const start = `,"start":"2029-01-01"}`
	for _, c := range [][3]string{
		{`{}`, "", "does not say when"},
		{`{"at":"2029-01-01","cron":"@daily"}`, "", "both at and cron"},
		{`{"at":"01/02/2029"}`, ".at", "year first"},
		{`{"at":"2029-02-29 09:00"}`, ".at", "no such date"},
		{`{"at":"2029-01-06","calendar":"pt"}`, ".calendar", "never fires"},
		{`{"every":"500ms"` + start, ".every", "least interval"},
		{`{"every":"15"` + start, ".every", "number and a unit"},
		{`{"every":"1M"` + start, ".every", "minutes or months"},
		{`{"every":"1d12h"` + start, ".every", "mixes"},
		{`{"every":"1h"}`, ".start", "none"},
		{`{"every":"1h","end":"2028-01-01"` + start, ".end", "before its start"},
		{`{"every":"1w","only":[{"weekday":"tue"}]` + start, ".only", "never fires"},
		{`{"every":"168h","only":[{"weekday":"wed"}]` + start, ".only", "never fires"},
		{`{"every":"1s","except":[{"day_type":"weekday"},{"day_type":"weekend"}]` + start, ".except", "never fires"},
		{`{"every":"1.5s","calendar":"pt","roll":"next"` + start, ".roll", "whole number"},
		{`{"after_finish":"2d","end":"2029-01-02"` + start, ".end", "never fires"},
		{`{"cron":"0 25 * * *"}`, ".cron", `the hour field "25"`},
		{`{"cron":"*/90 * * * *"}`, ".cron", "needs every"},
		{`{"cron":"1,,2 * * * *"}`, ".cron", "missing"},
		{`{"cron":"*-5 * * * *"}`, ".cron", "star"},
		{`{"cron":"0 0 * * 5#6"}`, ".cron", "weekday field"},
		{`{"cron":"0 9 * *"}`, ".cron", "this has 4"},
		{`{"cron":"@reboot"}`, ".cron", "macro"},
		{`{"cron":"CRON_TZ=UTC 0 9 * * *"}`, ".cron", "timezone"},
		{`{"cron":"@yearly","start":"2029-02-01","end":"2029-03-01"}`, ".end", "never fires"},
		{`{"cron":"@daily","timezone":"IST"}`, ".timezone", "Asia/Kolkata, Europe/Dublin or Asia/Jerusalem"},
		{`{"cron":"@daily","timezone":"est"}`, ".timezone", "America/New_York"},
		{`{"cron":"@daily","timezone":"New York"}`, ".timezone", "did you mean America/New_York"},
		{`{"cron":"@daily","timezone":"Local"}`, ".timezone", "not a known"},
		{`{"cron":"@daily","roll":"next"}`, ".roll", "needs a calendar"},
		{`{"cron":"@daily","only":[{"day":1},{"day":2},{"day":32}]}`, ".only[2].day", "32"},
		{`{"cron":"@daily","except":[{"month":0}]}`, ".except[0].month", "1 to 12"},
		{`{"cron":"@daily","except":[{}]}`, ".except[0]", "picks no days"},
		{`{"cron":"@daily","except":[{"date":"2029-01-01","day":1}]}`, ".except[0].date", "combined"},
		{`{"cron":"@daily","except":[{"day":1,"nth":5}]}`, ".except[0].nth", "last"},
		{`{"cron":"@daily","except":[{"day":1,"nth":"last"}]}`, ".except[0].nth", "set end"},
		{`{"cron":"@daily","only":[{"day":30,"month":2}]}`, ".only", "never fires"},
		{`{"cron":"@daily","only":[` + strings.Repeat(`{"day":1},`, 1000) + `{"day":1}]}`, "", "limit is 1000"},
		{`{"rrule":"FREQ=DAILY;INTERVAL=0"` + start, ".rrule", "INTERVAL"},
		{`{"rrule":"BYDAY=MO"` + start, ".rrule", "FREQ is missing"},
		{`{"rrule":"FREQ=WEEKLY;BYDAY=1MO"` + start, ".rrule", "needs FREQ=MONTHLY"},
		{`{"rrule":"FREQ=DAILY;COUNT=2;UNTIL=20300101"` + start, ".rrule", "COUNT and UNTIL"},
		{`{"rrule":"FREQ=SECONDLY;COUNT=2000000000"` + start, ".rrule", "takes too long"},
		{`{"rrule":"FREQ=DAILY\nEXRULE:FREQ=DAILY"` + start, ".rrule", "never fires"},
		{`{"rrule":"RRULE:FREQ=DAILY;COUNT=9\nRRULE:FREQ=WEEKLY\nEXRULE:FREQ=WEEKLY"` + start, ".rrule", "give it an end"},
		{`{"rrule":"FREQ=DAILY;COUNT=1\nEXDATE:20290101"` + start, ".rrule", "never fires"},
		{`{"rrule":"FREQ=DAILY\nSUMMARY:Report"` + start, ".rrule", `"SUMMARY" is not a line`},
		{`{"rrule":"FREQ=DAILY","start":"soon"}`, ".start", "not a date"},
		{`{"rrule":"DTSTART;TZID=Asia/Tokyo:20290101T090000","timezone":"Europe/Paris"}`, ".rrule", "make them agree"},
		{`{"rrule":"` + strings.Repeat(" ", 70_000) + `"}`, ".rrule", "64 KiB"},
	} {
		_, err := schedule.Compile(specOf(c[0]), holidays())
		if !errors.Is(err, problem.Invalid) || problem.From(err).Location != "schedule"+c[1] || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%.100s: got %v; want schedule%s and %q", c[0], err, c[1], c[2])
		}
	}
}

func TestNegativeCountIsRefused(t *testing.T) {
	t.Parallel()
	if _, err := schedule.Compile(schedule.Spec{At: "2029-01-06", Count: -1}, nil); err == nil ||
		problem.From(err).Location != "schedule.count" {
		t.Errorf("got %v", err)
	}
}

func TestFollowing(t *testing.T) {
	t.Parallel()
	for _, c := range [][3]string{
		{`"90s"`, "2029-01-05T10:00:00.5Z", "2029-01-05T10:01:30.5Z"},
		{`"90s"`, "2028-01-05T10:00:00Z", "2029-01-01T00:01:30Z"},
		{`"1d","timezone":"America/New_York"`, "2029-03-10T14:00:00Z", "2029-03-11T13:00:00Z"},
		{`"1d","except":[{"day_type":"weekend"}]`, "2029-01-05T10:00:00Z", "2029-01-08T10:00:00Z"},
		{`"3d","calendar":"pt","roll":"previous"`, "2029-01-03T10:00:00Z", "2029-01-05T10:00:00Z"},
		{`"1d","calendar":"pt","roll":"previous"`, "2029-01-05T10:00:00Z", "2029-01-08T10:00:00Z"},
		{`"1d","end":"2029-01-05"`, "2029-01-05T10:00:00Z", "0001-01-01T00:00:00Z"},
	} {
		s := must(schedule.Compile(specOf(`{"start":"2029-01-01","after_finish":`+c[0]+`}`), holidays()))
		if got, ok := s.Following(utc(c[1])); !got.Equal(utc(c[2])) || ok == got.IsZero() {
			t.Errorf("%s after %s: %v, %v", c[0], c[1], got, ok)
		}
	}
}

func TestSpanCountsEverySecondOfAYear(t *testing.T) {
	t.Parallel()
	from, to := utc("2029-01-01T05:00:00Z"), utc("2030-01-01T04:59:59Z")
	for text, want := range map[string]int64{
		`"cron":"* * * * * *"`:    365 * 86400,
		`"cron":"* * 0-23 * * *"`: 365*86400 - 3600, // the repeated hour once, and the skipped one merged
		`"rrule":"FREQ=SECONDLY"`: 365 * 86400,
		`"every":"1s"`:            365 * 86400,
	} {
		s := must(schedule.Compile(specOf(`{"timezone":"America/New_York","start":"1999-01-01",`+text+`}`), nil))
		if count, last := s.Span(from, to); count != want || !last.Equal(to) {
			t.Errorf("%s: %d until %v", text, count, last)
		}
	}
}

func TestLoadRefusesAMemoThatDoesNotFit(t *testing.T) {
	t.Parallel()
	spec := schedule.Spec{RRule: "FREQ=DAILY;COUNT=3", Start: "2029-01-01 09:00"}
	if memo := must(schedule.Compile(spec, nil)).Memo(); memo != `{"last":["2029-01-03T09:00:00"]}` {
		t.Errorf("the stored form changed: %s", memo)
	}
	for _, memo := range []string{"", "{", `{"last":["soon"]}`} {
		if _, err := schedule.Load(spec, memo, nil); !errors.Is(err, problem.Damaged) {
			t.Errorf("%q: %v", memo, err)
		}
	}
}

func TestASharedScheduleGivesEveryGoroutineTheSameTimes(t *testing.T) {
	t.Parallel()
	cal := must(schedule.NewCalendar(schedule.CalendarSpec{Recurring: []schedule.RecurringDays{{Start: "2020-12-31", RRule: "FREQ=YEARLY"}}}))
	s := must(schedule.Compile(billing, cal))
	results := make([][]time.Time, 4)
	var group sync.WaitGroup
	for i := range results {
		group.Go(func() { results[i] = take(s, benchNow, 400) })
	}
	group.Wait()
	for _, got := range results {
		if len(got) != 400 || !sameTimes(got, results[0]) {
			t.Fatal("the goroutines disagree")
		}
	}
}

// TestOutages asks what the scheduler asks when it wakes: how many times passed
// since the last one it handled, which was the newest, and what is next.
func TestOutages(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, rule, handled, now string
		passed                   int64
		newest, next             string
	}{
		{"the clock jumps an hour", `"every":"5s"`, "01T10:00:00", "01T11:00:02", 720, "01T11:00:00", "01T11:00:05"},
		{"down for 14 hours", `"cron":"* * * * *"`, "01T01:00:00", "01T15:00:30", 840, "01T15:00:00", "01T15:01:00"},
		{"no leader at the hour", `"cron":"@hourly"`, "01T09:59:58", "01T10:00:03", 1, "01T10:00:00", "01T11:00:00"},
		{"a late start does not drift", `"every":"60s"`, "01T10:00:00", "01T10:01:00.5", 1, "01T10:01:00", "01T10:02:00"},
		{"a restart does not reset the week", `"every":"7d"`, "07T00:00:00", "08T00:00:00", 1, "08T00:00:00", "15T00:00:00"},
		{"paused over a Friday", `"cron":"45 20 * * FRI"`, "05T17:00:00", "08T09:00:00", 1, "05T20:45:00", "12T20:45:00"},
	} {
		january := func(text string) time.Time { return utc("2029-01-" + text + "Z") }
		s := must(schedule.Compile(specOf(`{"start":"2029-01-01",`+c.rule+`}`), nil))
		passed, newest := s.Span(january(c.handled).Add(1), january(c.now))
		if next, _ := s.Next(january(c.now)); passed != c.passed || !newest.Equal(january(c.newest)) || !next.Equal(january(c.next)) {
			t.Errorf("%s: %d passed, the newest at %v, next %v", c.name, passed, newest, next)
		}
	}
}

func TestNthAndDayRulesOverAnAutumn(t *testing.T) {
	t.Parallel()
	s := must(schedule.Compile(specOf(`{"every":"2h","start":"2030-09-01 10:00","end":"2030-12-24 00:00","timezone":"America/Los_Angeles",
		"only":[{"day_type":"weekday"}],"except":[{"day":15,"month":10},{"weekday":"monday","nth":"last"}]}`), nil))
	if count, last := s.Span(time.Time{}, utc("2031-01-01T00:00:00Z")); count != 948 || !last.Equal(utc("2030-12-21T07:00:00Z")) {
		t.Errorf("%d runs until %v", count, last)
	}
}
