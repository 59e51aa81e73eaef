package dispatch

import (
	"testing"
	"time"
)

func TestNewTaskDoesNotBlockAHealthyOneOnItsHost(t *testing.T) {
	t.Parallel()
	w, starts := hanging(t, "healthy")
	w.hang("call", 1100, 1100, 1)
	w.wait(2 * time.Second)
	w.pass(must(w.put("new", `{"schedule": {"at": "2027-01-04"}}`)))
	w.wait(13 * time.Second)
	if *starts != 16 {
		t.Errorf("the healthy task started %d times of 16, beside %d open calls", *starts, len(w.d.flights))
	}
}
