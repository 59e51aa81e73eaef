package schedule_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/schedule"
)

type recordedCase struct {
	Name     string
	Schedule schedule.Spec
	From     time.Time
	Count    int
	Expect   []time.Time
}

func readCases(tb testing.TB, pattern string) (all []recordedCase) {
	tb.Helper()
	files, _ := filepath.Glob(filepath.Join("testdata", pattern))
	for _, file := range files {
		var cases []recordedCase
		if err := json.Unmarshal(must(os.ReadFile(file)), &cases); err != nil {
			tb.Fatal(err)
		}
		all = append(all, cases...)
	}
	if len(all) == 0 {
		tb.Fatalf("no cases in %s", pattern)
	}
	return all
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func utc(text string) time.Time { return must(time.Parse(time.RFC3339, text)).UTC() }

func specOf(text string) (spec schedule.Spec) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&spec)
	return must(spec, err)
}

func holidays(dates ...string) *schedule.Calendar {
	return must(schedule.NewCalendar(schedule.CalendarSpec{Dates: dates}))
}

// take lists up to n times at or after from.
func take(s *schedule.Schedule, from time.Time, n int) (times []time.Time) {
	for t, ok := s.Next(from.Add(-1)); ok && len(times) < n; t, ok = s.Next(t) {
		times = append(times, t)
	}
	return times
}

func sameTimes(a, b []time.Time) bool { return slices.EqualFunc(a, b, time.Time.Equal) }

func TestRecordedCases(t *testing.T) {
	t.Parallel()
	for _, c := range append(readCases(t, "rrule*.json"), readCases(t, "cron.json")...) {
		t.Run(c.Name, func(t *testing.T) {
			compiled, err := schedule.Compile(c.Schedule, nil)
			if err != nil {
				t.Fatal(err)
			}
			loaded := must(schedule.Load(c.Schedule, compiled.Memo(), nil))
			for _, s := range []*schedule.Schedule{compiled, loaded} {
				if got := take(s, c.From, c.Count); !sameTimes(got, c.Expect) {
					t.Fatalf("%s\n got %v\nwant %v", s.Describe(), got, c.Expect)
				}
			}
			if n := len(c.Expect); n > 0 {
				if count, last := loaded.Span(c.From, c.Expect[n-1]); count != int64(n) || !last.Equal(c.Expect[n-1]) {
					t.Errorf("Span = %d, %v; want %d, %v", count, last, n, c.Expect[n-1])
				}
			}
		})
	}
}

func TestSchedulesThatNeverFireAreRefused(t *testing.T) {
	t.Parallel()
	for _, c := range readCases(t, "never.json") {
		t.Run(c.Name, func(t *testing.T) {
			_, err := schedule.Compile(c.Schedule, nil)
			if !errors.Is(err, problem.Invalid) || !strings.Contains(err.Error(), "never fires") {
				t.Fatalf("got %v", err)
			}
		})
	}
}
