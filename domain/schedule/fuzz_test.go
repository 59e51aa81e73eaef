package schedule_test

import (
	"errors"
	"testing"
	"time"

	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/schedule"
)

// checkSpec holds for any spec: it is refused as invalid, or it fires and all
// the ways of asking about it agree.
func checkSpec(t *testing.T, spec schedule.Spec) {
	t.Helper()
	spec = schedule.WithDefaults(spec, benchNow, "America/New_York", nil)
	s, err := schedule.Compile(spec, benchCalendar)
	if err != nil {
		if !errors.Is(err, problem.Invalid) || problem.From(err).Location == "" {
			t.Fatalf("not a refusal of a field: %v", err)
		}
		return
	}
	times := take(s, time.Time{}, 5)
	if len(times) == 0 {
		t.Fatal("accepted, but never fires")
	}
	loaded := must(schedule.Load(spec, s.Memo(), benchCalendar))
	if again := take(loaded, time.Time{}, 5); !sameTimes(again, times) {
		t.Fatalf("compiled %v, loaded %v", times, again)
	}
	if count, last := s.Span(times[0], times[len(times)-1]); count != int64(len(times)) || !last.Equal(times[len(times)-1]) {
		t.Fatalf("Span = %d, %v over %v", count, last, times)
	}
	if preview := s.Preview(times[0], 1); s.Describe() == "" || !preview[0].At.Equal(times[0]) {
		t.Fatalf("%q previews as %v", s.Describe(), preview)
	}
}

func FuzzRRule(f *testing.F) {
	for _, c := range readCases(f, "rrule_edge.json") {
		f.Add(c.Schedule.RRule)
	}
	f.Add("FREQ=YEARLY;BYWEEKNO=-1,53;BYYEARDAY=-1;BYDAY=53MO,FR;BYSETPOS=-1;BYSECOND=1,2")
	f.Fuzz(func(t *testing.T, text string) { checkSpec(t, schedule.Spec{RRule: text}) })
}

func FuzzCron(f *testing.F) {
	for _, c := range readCases(f, "cron.json") {
		f.Add(c.Schedule.Cron)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, dialect := range []schedule.Dialect{"", schedule.Vixie, schedule.Quartz, schedule.Spring, schedule.AWS} {
			checkSpec(t, schedule.Spec{Cron: text, Dialect: dialect, Calendar: "pt", Roll: "next"})
		}
	})
}

func FuzzTimesAndIntervals(f *testing.F) {
	f.Add("1h30m", "2031-03-05 09:00", "europe/lisbon", "sun")
	f.Add("1.5s", "9999-12-31T23:59:50.5+01:00", "UTC-3:30", "")
	f.Add("1y 6 months", "0001-01-01", "+14", "friday")
	f.Fuzz(func(t *testing.T, interval, start, zone, weekday string) {
		var except []schedule.DayRule
		if weekday != "" {
			except = []schedule.DayRule{{Weekday: weekday}}
		}
		checkSpec(t, schedule.Spec{At: start, Timezone: zone, Except: except})
		checkSpec(t, schedule.Spec{Every: interval, Start: start, Timezone: zone, Except: except})
		checkSpec(t, schedule.Spec{AfterFinish: interval, Start: start, Timezone: zone, Except: except})
	})
}
