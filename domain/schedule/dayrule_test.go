package schedule_test

import (
	"testing"

	"github.com/belfry/belfry/domain/schedule"
)

func TestCountDoesNotBoundANumberedDay(t *testing.T) {
	t.Parallel()
	const daily = `{"every": "1d", "start": "2031-03-06T09:00:00Z", "count": 24, `
	for _, c := range [][3]string{
		{
			`"only": [{"day": 14}, {"day": 5, "nth": 1}]}`, "03-14 09:00, 04-05 09:00, 04-14 09:00",
			"only on the 14th and the 5th (only the first time that it comes)",
		},
		{
			`"only": [{"day": 14}], "except": [{"day": 14, "nth": 2}]}`, "03-14 09:00, 05-14 09:00, 06-14 09:00",
			"only on the 14th, except on the 14th (only the second time that it comes)",
		},
		{
			`"only": [{"weekday": "friday", "day": 13, "month": 6, "nth": 1}]}`, "06-13 09:00",
			"only on Friday the 13th in June (only the first time that it comes)",
		},
		{`"only": [{"weekday": "monday", "nth": "last"}]}`, "03-24 09:00", "only on the schedule's last Monday"},
	} {
		s := must(schedule.Compile(specOf(daily+c[0]), nil))
		if firstTimes(s) != c[1] || s.Describe() != "Every day at 09:00 (UTC), "+c[2]+", for 24 runs" {
			t.Errorf("%s: got %s: %s", c[0], firstTimes(s), s.Describe())
		}
	}
}
