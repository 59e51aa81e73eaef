package schedule_test

import (
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/domain/schedule"
)

func TestADateMayEndInItsYear(t *testing.T) {
	for text, want := range map[string]string{
		"31/01/2031":          "2031-01-31 00:00",
		"1/31/2031 09:30":     "2031-01-31 09:30",
		"05.05.2031":          "2031-05-05 00:00",
		"5 March 2031, 09:00": "2031-03-05 09:00",
		"Mar 5, 2031":         "2031-03-05 00:00",
		"05-Mar-2031":         "2031-03-05 00:00",
		"05.03.2031":          "could be 5 March or 3 May",
		"31/02/2031":          "is not a date",
		"31/01/31":            "is not a date",
		"1/31/2031 9:30 PM":   "is not a date",
	} {
		at, _, err := schedule.ParseTime(text, time.UTC)
		got := at.Format("2006-01-02 15:04")
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}
