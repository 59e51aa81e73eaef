package sink

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// Audit compares what arrived with what was due.
type Audit struct {
	// Arrived is when each due job first arrived, by id.
	Arrived map[int64]time.Time
	// Stray counts the arrivals of jobs that were not due at all.
	Lost, Repeated, Early, Stray int
	// Earliest is how far the earliest job came before its time.
	Earliest time.Duration
}

// Check audits arrivals against the due time of each id. It allows no slack,
// since sender and sink read the same clock.
func Check(due map[int64]time.Time, arrivals []Arrival) Audit {
	audit := Audit{Arrived: make(map[int64]time.Time, len(due))}
	for _, a := range arrivals {
		want, expected := due[a.ID]
		if !expected {
			audit.Stray++
			continue
		}
		at := time.Unix(0, a.At)
		if first, seen := audit.Arrived[a.ID]; seen {
			audit.Repeated++
			if first.Before(at) {
				continue
			}
		}
		audit.Arrived[a.ID] = at
		if at.Before(want) {
			audit.Early++
			audit.Earliest = max(audit.Earliest, want.Sub(at))
		}
	}
	audit.Lost = len(due) - len(audit.Arrived)
	return audit
}

// Err names every fault, and is nil if there was none.
func (a Audit) Err() error {
	var faults []string
	note := func(n int, what string) {
		if n > 0 {
			faults = append(faults, fmt.Sprintf("%d %s", n, what))
		}
	}
	note(a.Lost, "never arrived")
	note(a.Repeated, "repeated")
	note(a.Early, fmt.Sprintf("fired early, by up to %v", a.Earliest.Round(time.Microsecond)))
	note(a.Stray, "fired that were not due")
	if faults == nil {
		return nil
	}
	return errors.New(strings.Join(faults, "; "))
}
