package report

import (
	"errors"
	"io"
	"math"
	"strings"
	"testing"
)

func TestStatistics(t *testing.T) {
	values := []float64{40, 10, 30, 20}
	for p, want := range map[float64]float64{0: 10, 50: 20, 51: 30, 99: 40, 100: 40} {
		if got := Percentile(values, p); got != want {
			t.Errorf("p%v is %v, want %v", p, got, want)
		}
	}
	if even, odd := Median(values), Median(values[:3]); even != 25 || odd != 30 || !math.IsNaN(Median(nil)) {
		t.Errorf("the medians are %v, %v and %v", even, odd, Median(nil))
	}
	for v, want := range map[float64]string{0: "0", 0.012345: "0.0123", 999.7: "1,000", 1234567: "1,230,000"} {
		if got := Number(v); got != want {
			t.Errorf("%v is written %s, want %s", v, got, want)
		}
	}
}

func TestRatioIsAgainstTheBestSoundRival(t *testing.T) {
	table := Table{Columns: []string{"us", "a", "b"}, Subject: "us", Rivals: []string{"a", "b"}, Progress: io.Discard}
	rate, late := Figure{Name: "rate", Higher: true, Target: Target{Times: 2}}, Figure{Name: "late", Target: Target{Times: 2}}
	table.Add(rate, "us", 20, nil)
	table.Add(rate, "us", 40, nil)
	table.Add(rate, "a", 10, nil)
	table.Add(rate, "b", 20, nil)
	table.Add(late, "us", 2, nil)
	table.Add(late, "a", 8, nil)
	table.Add(late, "b", 1, errors.New("fired early"))
	for _, want := range []string{
		"| rate | 30 (20–40) | 10 | 20 | 1.5x b | 2x: **missed** |",
		"| late | 2 | 8 | failed [1] | 4x a | 2x: met |",
		"1. b: fired early",
	} {
		if got := table.Markdown(); !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, got)
		}
	}
	if table.Failed("us") || !table.Failed("b") {
		t.Error("only b has failed")
	}
}
