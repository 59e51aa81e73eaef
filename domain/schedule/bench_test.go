package schedule_test

import (
	"runtime"
	"testing"
	"time"

	"github.com/belfry/belfry/domain/schedule"
)

var benchmarked = []struct {
	name string
	spec schedule.Spec
}{
	{"every-90s", schedule.Spec{Every: "90s"}},
	{"every-month", schedule.Spec{Every: "1mo"}},
	{"cron-weekdays", schedule.Spec{Cron: "0 9 * * MON-FRI"}},
	{"cron-every-second", schedule.Spec{Cron: "* * * * * *"}},
	{"cron-rolled", schedule.Spec{Cron: "0 18 LW * *", Calendar: "pt", Roll: "previous"}},
	{"rrule-last-workday", schedule.Spec{RRule: "FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1"}},
	{"rrule-secondly", schedule.Spec{RRule: "FREQ=SECONDLY"}},
}

var (
	benchNow      = utc("2029-01-15T12:00:00Z")
	benchCalendar = holidays("2029-03-30", "2029-05-31")
)

func startedAgo(spec schedule.Spec, years int) schedule.Spec {
	return schedule.WithDefaults(spec, benchNow.AddDate(-years, 0, 0), "Europe/Lisbon", nil)
}

func BenchmarkNext(b *testing.B) {
	for _, c := range benchmarked {
		for name, years := range map[string]int{"today": 0, "30-years-back": 30} {
			b.Run(c.name+"/"+name, func(b *testing.B) {
				s := must(schedule.Compile(startedAgo(c.spec, years), benchCalendar))
				for b.Loop() {
					s.Next(benchNow)
				}
			})
		}
	}
}

func BenchmarkSpanOfAYear(b *testing.B) {
	for _, c := range benchmarked {
		b.Run(c.name, func(b *testing.B) {
			s := must(schedule.Compile(startedAgo(c.spec, 0), benchCalendar))
			for b.Loop() {
				s.Span(benchNow, benchNow.AddDate(1, 0, 0))
			}
		})
	}
}

func BenchmarkCompile(b *testing.B) {
	run := func(name string, spec schedule.Spec) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			kept := must(schedule.Compile(spec, benchCalendar)) // as a server keeps its tasks' schedules
			for b.Loop() {
				must(schedule.Compile(spec, benchCalendar))
			}
			b.ReportMetric(bytesHeld(spec), "B/schedule")
			runtime.KeepAlive(kept)
		})
	}
	run("at", schedule.Spec{At: "2031-03-05T09:00:00Z", Timezone: "UTC"})
	for _, c := range benchmarked {
		run(c.name, startedAgo(c.spec, 0))
	}
}

func bytesHeld(spec schedule.Spec) float64 {
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	held := make([]*schedule.Schedule, 5000)
	before := heap()
	for i := range held {
		held[i] = must(schedule.Compile(spec, benchCalendar))
		held[i].Next(time.Time{})
	}
	defer runtime.KeepAlive(held)
	return (heap() - before) / float64(len(held))
}

func TestAOneShotCostsOneAllocation(t *testing.T) {
	spec := schedule.Spec{At: "2031-03-05T09:00:00.250Z", Timezone: "UTC"}
	if n := testing.AllocsPerRun(100, func() { must(schedule.Compile(schedule.WithDefaults(spec, benchNow, "UTC", nil), nil)) }); n > 1 {
		t.Errorf("%v allocations", n)
	}
}

func TestAnIdleScheduleIsSmall(t *testing.T) {
	for _, c := range benchmarked {
		if n := bytesHeld(startedAgo(c.spec, 30)); n > 1024 {
			t.Errorf("%s holds %.0f bytes", c.name, n)
		}
	}
}
