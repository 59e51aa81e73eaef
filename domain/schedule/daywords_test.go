package schedule_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/belfry/belfry/domain/schedule"
)

func TestDayRulesAsPeopleTypeThem(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]schedule.DayRule{
		"2031-03-05":                        {Date: "2031-03-05"},
		"Thursdays day=27":                  {Weekday: "Thursday", Day: 27},
		"weekends August year=2031":         {DayType: "weekend", Month: "August", Year: 2031},
		"nth=last Month=6 day_type=weekday": {Nth: "last", Month: "6", DayType: "weekday"},
		"weekday=tues":                      {Weekday: "tues"},
	} {
		got, err := schedule.ParseDayRule(strings.Fields(text))
		again, _ := schedule.ParseDayRule(schedule.TypeDayRule(got))
		if err != nil || got != want || again != want {
			t.Errorf("%s: got %+v (%v), which is typed %q", text, got, err, schedule.TypeDayRule(got))
		}
	}
	for text, want := range map[string]string{
		"monday friday": "only one weekday", "week=3": "is not one of", "day=0": "1 or more", "year=soon": "1 or more",
	} {
		if _, err := schedule.ParseDayRule(strings.Fields(text)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
