package schedule_test

import (
	"flag"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/domain/schedule"
)

var seeds = flag.Uint64("seeds", 150, "how many random schedules each property test tries")

func TestAgreesWithANaiveWalk(t *testing.T) {
	t.Parallel()
	for seed := range *seeds {
		r := rand.New(rand.NewPCG(seed, 1))
		m := randomModel(r)
		spec, want := m.spec(), m.walk()
		spec.Count = schedule.Positive(1 + r.IntN(len(want)+2))
		s, err := schedule.Compile(spec, holidays(m.off...))
		if err != nil {
			if len(want) > 0 || !strings.Contains(err.Error(), "never fires") {
				t.Fatalf("seed %d: %+v: %v", seed, spec, err)
			}
			continue
		}
		// The walk is sorted and free of repeats, so equal times strictly increase.
		if got := take(s, time.Time{}, len(want)+1); !sameTimes(got, want) {
			t.Fatalf("seed %d: %+v off %v\n got %v\nwant %v", seed, spec, m.off, got, want)
		}
		if last, ok, err := s.LastOfCount(); err != nil || ok != (int(spec.Count) <= len(want)) || ok && !last.Equal(want[spec.Count-1]) {
			t.Fatalf("seed %d: %+v: LastOfCount = %v, %v, %v", seed, spec, last, ok, err)
		}
		for range 20 {
			from := m.start.Add(time.Duration(r.IntN(16*24*60)-24*60) * time.Minute)
			to := from.Add(time.Duration(r.IntN(10*24*60)) * time.Minute)
			i, _ := slices.BinarySearchFunc(want, from, time.Time.Compare)
			j, _ := slices.BinarySearchFunc(want, to.Add(1), time.Time.Compare)
			if got := take(s, from, 3); !sameTimes(got, want[i:min(i+3, len(want))]) {
				t.Fatalf("seed %d: %+v: the tail from %v is %v", seed, spec, from, got)
			}
			if count, last := s.Span(from, to); count != int64(j-i) || j > i && !last.Equal(want[j-1]) {
				t.Fatalf("seed %d: %+v: Span(%v, %v) = %d, %v; want %d", seed, spec, from, to, count, last, j-i)
			}
		}
	}
}

// The model tracks each original by name through a series of calendar edits,
// some made while the task is behind, and the schedule must fire exactly when
// one that has not yet run is due.
func TestRebaseGivesEachOriginalOnce(t *testing.T) {
	t.Parallel()
	for seed := range *seeds {
		r := rand.New(rand.NewPCG(seed, 2))
		m := randomModel(r)
		m.roll = pick(r, "previous", "next")
		spec := m.spec()
		s, err := schedule.Compile(spec, holidays(m.off...))
		if err != nil {
			continue // it never fires, as the test above confirms
		}
		type waiting struct {
			original
			due  time.Time
			owed bool
		}
		var pending []waiting
		for _, o := range m.originals() {
			due, _ := m.due(o, m.off)
			pending = append(pending, waiting{original: o, due: due})
		}
		handled, now := m.start.Add(-30*day), m.start.Add(-3*day)
		runUntil := func(until time.Time) {
			var want []time.Time
			pending = slices.DeleteFunc(pending, func(w waiting) bool {
				if !w.due.After(until) {
					want = append(want, w.due)
				}
				return !w.due.After(until)
			})
			want = sortedOnce(want)
			got := slices.DeleteFunc(take(s, handled.Add(1), len(want)+1), until.Before)
			if count, _ := s.Span(handled.Add(1), until); !sameTimes(got, want) || count != int64(len(want)) {
				t.Fatalf("seed %d: %+v memo %s, after %v, span %d\n got %v\nwant %v", seed, spec, s.Memo(), handled, count, got, want)
			}
			handled = until
		}
		for range 8 {
			now = now.Add(time.Duration(1+r.IntN(4*24*4)) * 15 * time.Minute)
			runUntil(pick(r, handled, now.Add(-15*time.Minute), now.Add(-time.Microsecond)))
			off := randomDates(r, m.start)
			for i, w := range pending {
				if due, _ := m.due(w.original, off); !w.owed && !due.Equal(w.due) {
					pending[i].due = due
					if !due.After(now) {
						pending[i].due, pending[i].owed = now, true
					}
				}
			}
			cal := holidays(off...)
			s = must(schedule.Load(spec, s.Rebase(cal, handled, now).Memo(), cal))
		}
		runUntil(m.end.Add(60 * day))
		if memo := s.Rebase(holidays(), handled, handled).Memo(); memo != "" {
			t.Fatalf("seed %d: the carry outlived its use: %s", seed, memo)
		}
	}
}
