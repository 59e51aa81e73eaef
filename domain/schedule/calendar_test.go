package schedule_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/domain/schedule"
)

func TestCalendarSpec(t *testing.T) {
	t.Parallel()
	for _, c := range [][2]string{
		{`{}`, `{"dates":[]}`},
		{`{"dates":["2029-5-31"," 2029-03-30","2029-05-31"],"weekend":[]}`, `{"dates":["2029-03-30","2029-05-31"],"weekend":[]}`},
		{`{"weekend":["SAT","Friday"]}`, `{"dates":[],"weekend":["friday","saturday"]}`},
		{
			`{"recurring":[{"start":"2029-12-25","rrule":"rrule:freq=yearly","days":1}]}`,
			`{"dates":[],"recurring":[{"start":"2029-12-25","rrule":"FREQ=YEARLY"}]}`,
		},
		{`{"dates":["2029-01-01","01/02/2029"]}`, `dates[1]: "01/02/2029" could be 1 February or 2 January`},
		{`{"dates":["2029-1-1"],"working":["2029-1-6"],"names":{"2029-1-1":" New\nYear ","2029-01-06":""}}`,
			`{"dates":["2029-01-01"],"working":["2029-01-06"],"names":{"2029-01-01":"New Year"}}`},
		{`{"working":[],"names":{}}`, `{"dates":[]}`},
		{`{"dates":["2029-01-06"],"working":["2029-1-6"]}`, `working: 2029-01-06 is both a day off and a working day`},
		{`{"names":{"2029-01-01":"New Year"}}`, `names: 2029-01-01 has a name, but is in neither`},
		{`{"dates":["2029-01-01"],"names":{"2029-01-01":"` + strings.Repeat("x", 201) + `"}}`, `names.2029-01-01: a day's name has at most 200`},
		{`{"weekend":["caturday"]}`, `weekend[0]: "caturday" is not a weekday`},
		{`{"weekend":["mon","tue","wed","thu","fri","sat","sun"]}`, `weekend: all seven days`},
		{`{"recurring":[{"start":"2029-12-25","rrule":"FREQ=HOURLY"}]}`, `recurring[0].rrule: `},
	} {
		var spec, stored schedule.CalendarSpec
		must(0, json.Unmarshal([]byte(c[0]), &spec))
		cal, err := schedule.NewCalendar(spec)
		if err != nil {
			if !strings.HasPrefix(err.Error(), c[1]) {
				t.Errorf("%s: %v", c[0], err)
			}
			continue
		}
		text := must(json.Marshal(cal.Spec()))
		must(0, json.Unmarshal(text, &stored))
		if string(text) != c[1] || !reflect.DeepEqual(stored, cal.Spec()) {
			t.Errorf("%s is stored as %s", c[0], text)
		}
	}
}

func TestNamesCountTowardsACalendarsSize(t *testing.T) {
	t.Parallel()
	var spec schedule.CalendarSpec
	names := map[string]string{}
	for i := range schedule.MaxCalendarDates {
		date := utc("2000-01-01T00:00:00Z").AddDate(0, 0, i).Format(time.DateOnly)
		spec.Dates, names[date] = append(spec.Dates, date), "x"
	}
	if _, err := schedule.NewCalendar(spec); err != nil {
		t.Fatalf("the largest calendar without names does not load: %v", err)
	}
	spec.Names = names
	if _, err := schedule.NewCalendar(spec); err == nil || !strings.Contains(err.Error(), "400 KB") {
		t.Errorf("got %v", err)
	}
}

func TestWorkingDatesAndNames(t *testing.T) {
	t.Parallel()
	cal := must(schedule.NewCalendar(schedule.CalendarSpec{
		Dates: []string{"2031-06-06"}, Working: []string{"2031-06-07", "2033-01-01"}, Names: map[string]string{"2031-06-06": "Summer day"},
		Recurring: []schedule.RecurringDays{{Name: "Year opens", Start: "2030-12-31", RRule: "FREQ=YEARLY", Shift: 1}},
	}))
	for _, c := range [][4]string{
		{`{"cron":"0 9 * * *","calendar":"c"}`, "2031-06-06", "2031-06-07", ""},
		{`{"every":"1d","start":"2031-06-01T09:00:00Z","calendar":"c"}`, "2031-06-06", "2031-06-07", ""},
		{`{"rrule":"FREQ=WEEKLY;BYDAY=SA","start":"2031-01-04T09:00:00Z","calendar":"c"}`, "2031-05-01", "2031-06-07", ""},
		{`{"cron":"0 9 * * FRI","calendar":"c","roll":"next"}`, "2031-06-06", "2031-06-07",
			"moved from 2031-06-06 (Summer day), a day off in the calendar c"},
		{`{"cron":"0 9 * * SUN","calendar":"c","roll":"previous"}`, "2031-06-02", "2031-06-07",
			"moved from 2031-06-08, a day off in the calendar c"},
		{`{"cron":"0 9 1 1 *","calendar":"c","roll":"next"}`, "2032-01-01", "2032-01-02",
			"moved from 2032-01-01 (Year opens), a day off in the calendar c"},
		{`{"cron":"0 9 1 1 *","calendar":"c","roll":"next"}`, "2033-01-01", "2033-01-01", ""},
	} {
		next := must(schedule.Compile(specOf(c[0]), cal)).Preview(utc(c[1]+"T00:00:00Z"), 1)[0]
		if next.At.Format(time.DateOnly) != c[2] || next.Note != c[3] {
			t.Errorf("%s from %s: %+v", c[0], c[1], next)
		}
	}
	daily := must(schedule.Compile(specOf(`{"cron":"0 9 * * *","calendar":"c"}`), cal))
	why, _ := daily.Excluded(utc("2031-06-06T00:00:00Z"), utc("2031-06-07T00:00:00Z"))
	if why.String() != "2031-06-06 (Summer day) is a day off in the calendar c" {
		t.Errorf("got %q", why)
	}
}

var billing = schedule.Spec{Cron: "0 18 LW * *", Timezone: "Europe/Lisbon", Calendar: "pt-holidays", Roll: "previous"}

func TestCalendarWarning(t *testing.T) {
	t.Parallel()
	s := must(schedule.Compile(billing, holidays("2029-03-30", "2029-05-31")))
	if warning := s.CalendarWarning(utc("2029-05-30T17:00:00Z")); warning != "" {
		t.Errorf("warned too soon: %s", warning)
	}
	if warning := s.CalendarWarning(utc("2029-06-29T17:00:00Z")); !strings.Contains(warning, "pt-holidays ran out on 2029-05-31") {
		t.Errorf("got %q", warning)
	}
	endless := must(schedule.NewCalendar(schedule.CalendarSpec{Recurring: []schedule.RecurringDays{{Start: "2020-12-25",
		RRule: "FREQ=YEARLY"}}}))
	for _, cal := range []*schedule.Calendar{holidays(), endless} {
		if warning := must(schedule.Compile(billing, cal)).CalendarWarning(utc("2090-01-01T00:00:00Z")); warning != "" {
			t.Errorf("%+v cannot run out: %s", cal.Spec(), warning)
		}
	}
}

func TestCalendarEdits(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name          string
		before, after *schedule.Calendar
		handled, now  string
		next, memo    string
	}{
		{
			"a holiday is withdrawn after the moved run", holidays("2029-03-30"), holidays(),
			"2029-03-29T17:00:00Z", "2029-03-30T08:00:00Z",
			"2029-04-30T17:00:00Z", `{"settled":{"2029-03-30":[[0,64801]]}}`,
		},
		{
			"a holiday is declared on the morning itself", holidays(), holidays("2029-03-30"),
			"2029-03-30T07:00:00Z", "2029-03-30T08:00:00Z",
			"2029-03-30T08:00:00Z", `{"owed":["2029-03-30T08:00:00Z"]}`,
		},
		{
			"the edit is made at the handled instant", holidays(), holidays("2029-03-30"),
			"2029-03-30T08:00:00Z", "2029-03-30T08:00:00Z",
			"2029-03-30T08:00:00.000001Z", `{"owed":["2029-03-30T08:00:00.000001Z"]}`,
		},
		{
			"a holiday is declared in good time", holidays(), holidays("2029-03-30"),
			"2029-02-28T18:00:00Z", "2029-03-10T08:00:00Z",
			"2029-03-29T17:00:00Z", "",
		},
	} {
		s := must(schedule.Compile(billing, c.before)).Rebase(c.after, utc(c.handled), utc(c.now))
		if next, _ := s.Next(utc(c.handled)); !next.Equal(utc(c.next)) || s.Memo() != c.memo {
			t.Errorf("%s: next %v, memo %s", c.name, next, s.Memo())
		}
	}
}

func TestExcluded(t *testing.T) {
	t.Parallel()
	const daily = `"rrule":"DTSTART:20290101T090000Z\nRRULE:FREQ=DAILY`
	for _, c := range [][3]string{
		{`{"cron":"0 18 LW * *","timezone":"Europe/Lisbon","calendar":"pt","roll":"previous"}`, "2029-03-30T17:00:00Z",
			"2029-03-30 is a day off in the calendar pt, so it was moved to 2029-03-29T17:00:00Z"},
		{`{"cron":"0 9 * * *","calendar":"pt"}`, "2029-03-30T09:00:00Z", "2029-03-30 is a day off in the calendar pt"},
		{
			`{"cron":"0 9 * * *","except":[{"day":2},{"day_type":"weekend"}]}`, "2029-03-31T09:00:00Z",
			"the rule except[1] (weekends) excludes that day",
		},
		{`{"cron":"0 9 * * *","only":[{"weekday":"wed"}]}`, "2029-03-29T09:00:00Z", "it runs only on Wednesdays, which leaves out that day"},
		{`{` + daily + `\nEXDATE:20290329T090000Z"}`, "2029-03-29T09:00:00Z", "an EXDATE excludes that time"},
		{`{` + daily + `\nEXDATE:20290330"}`, "2029-03-30T09:00:00Z", "an EXDATE excludes that day"},
		{`{` + daily + `\nEXRULE:FREQ=WEEKLY;BYDAY=FR"}`, "2029-03-30T09:00:00Z", "an EXRULE excludes that time"},
		{`{"cron":"0 9 * * WED","calendar":"pt"}`, "0001-01-01T00:00:00Z", ""},
	} {
		s := must(schedule.Compile(specOf(c[0]), holidays("2029-03-30")))
		first, ok := s.Excluded(utc("2029-03-28T00:00:00Z"), utc("2029-04-03T00:00:00Z"))
		at, why := first.At, first.String()
		if !at.Equal(utc(c[1])) || why != c[2] || ok != (why != "") {
			t.Errorf("%s: %v %q", c[0], at, why)
		}
	}
}
