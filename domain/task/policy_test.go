package task

import (
	"testing"
	"time"
)

func TestRunsThatFailTogetherRetryApart(t *testing.T) {
	p := Policy{MaxAttempts: 5, Backoff: 10 * time.Second, MaxBackoff: 10 * time.Second}
	for _, c := range []struct{ retryAfter, from, to time.Duration }{
		{0, 8 * time.Second, 10 * time.Second},
		{time.Minute, time.Minute, 72 * time.Second},
	} {
		var tenths [10]int
		for number := range uint64(1000) {
			owner := &Task{Number: number, ID: NewID(number, 0, 0)}
			r := &Run{ID: owner.RunID(1, 0), Attempts: []Attempt{{Ending: Ending{Status: Failed}}}}
			wait, _ := p.NextAttempt(r, c.retryAfter)
			if again, _ := p.NextAttempt(r, c.retryAfter); wait < c.from || wait > c.to || again != wait {
				t.Fatalf("waits of %s and then %s, want the same from %s to %s", wait, again, c.from, c.to)
			}
			tenths[min((wait-c.from)*10/(c.to-c.from), 9)]++
		}
		for _, n := range tenths {
			if n < 60 || n > 140 {
				t.Fatalf("1,000 retries spread as %v", tenths)
			}
		}
	}
}

func TestRetryAfterIsObeyedUpToADay(t *testing.T) {
	p := Policy{MaxAttempts: 5, Backoff: time.Second, MaxBackoff: time.Second}
	if wait, _ := p.NextAttempt(&Run{Attempts: []Attempt{{Ending: Ending{Status: Failed}}}}, 1<<62); wait != 24*time.Hour {
		t.Errorf("got %s", wait)
	}
}
