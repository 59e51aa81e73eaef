package dispatch

import (
	"testing"
	"time"

	"github.com/belfry/belfry/domain/task"
)

// A next due time that an older build chose under other zone rules is an hour off.
func TestNewZoneRulesMoveTheNextTime(t *testing.T) {
	t.Parallel()
	for _, off := range []time.Duration{-time.Hour, time.Hour} {
		w := newWorld(t, 1, time.Date(2027, 6, 1, 0, 0, 0, 0, time.UTC))
		w.boot()
		c := must(w.put("a", `{"schedule": {"cron": "0 9 * * *", "timezone": "Europe/Lisbon"}}`))
		right := c.Clock.Next
		c.Clock.Next = right.Add(off)
		w.mute = true
		w.settle()
		w.pass(c)
		w.boot()
		if w.task("a").Next != right.Add(off) {
			t.Error("a replay changed a time that the log holds")
		}
		w.settle()
		if w.task("a").Next != right || right != task.At(time.Date(2027, 6, 1, 8, 0, 0, 0, time.UTC)) {
			t.Errorf("the next time is %s, want %s", w.task("a").Next, right)
		}
	}
}
