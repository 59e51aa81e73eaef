package sink

import (
	"testing"
	"time"
)

func TestCheck(t *testing.T) {
	due := map[int64]time.Time{1: time.Unix(0, 5000), 2: time.Unix(0, 9000)}
	for _, c := range []struct {
		name     string
		arrivals []Arrival
		want     string
	}{
		{"on the dot and late", []Arrival{{ID: 2, At: 9000}, {ID: 1, At: 9999}}, ""},
		{"lost", []Arrival{{ID: 1, At: 5000}}, "1 never arrived"},
		{"a repeat hides no loss", []Arrival{{ID: 1, At: 5000}, {ID: 1, At: 6000}}, "1 never arrived; 1 repeated"},
		{"early", []Arrival{{ID: 1, At: 4999}, {ID: 2, At: 6000}}, "2 fired early, by up to 3µs"},
		{"not due", []Arrival{{ID: 1, At: 5000}, {ID: 2, At: 9000}, {ID: -1, At: 9000}}, "1 fired that were not due"},
	} {
		got := ""
		if err := Check(due, c.arrivals).Err(); err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
