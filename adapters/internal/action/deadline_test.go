package action

import (
	"testing"
	"time"
)

func TestADeadlineIsExtendedOnceAndAfterEachSuspension(t *testing.T) {
	start := time.Unix(1e9, 0)
	d := NewDeadline(start, 30*time.Second)
	for _, step := range []struct {
		now      time.Duration
		extended bool
		at       time.Duration
	}{
		{29 * time.Second, false, 30 * time.Second},
		{30 * time.Second, true, 30*time.Second + lastLook},
		{30*time.Second + lastLook, false, 30*time.Second + lastLook},
		{95 * time.Second, true, 100 * time.Second},
		{100 * time.Second, false, 100 * time.Second},
	} {
		if extended := d.Extend(start.Add(step.now)); extended != step.extended || d.At.Sub(start) != step.at {
			t.Errorf("at %s: extended %v, to %s", step.now, extended, d.At.Sub(start))
		}
	}
	if none := NewDeadline(start, 0); none.Passed(start.Add(time.Hour)) || none.Overslept(start.Add(time.Hour)) {
		t.Error("a job with no timeout has timed out")
	}
}
