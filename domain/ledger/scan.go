package ledger

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/task"
)

// Filter picks tasks. Zero fields pick all.
type Filter struct {
	Owner  account.ID
	Status task.Status
	Queue  string
	Kind   task.Kind
	// Labels are name=value, or a bare name for any value.
	Labels                []string
	Calendar, Jar, Secret string
	// Word is text, in lower case, that the name or the description holds.
	Word string
	// Open picks tasks with an open run.
	Open bool
	// ChangedAfter picks tasks with an event after that place.
	ChangedAfter task.Pos
	// After is the number at which the scan resumes, in either direction.
	After    uint64
	Backward bool
	// Hidden adds deleted and internal tasks.
	Hidden bool
}

// Tasks yields the tasks that the filter picks, by number. The state must not
// change meanwhile.
func (s *State) Tasks(f Filter) iter.Seq[*task.Task] {
	wanted := f.facets()
	need := needing(wanted, f.Word)
	return func(yield func(*task.Task) bool) {
		var has []facet
		picks := func(t *task.Task) bool {
			if !f.Hidden && !t.Visible() || t.Latest() <= f.ChangedAfter || f.Word != "" && !strings.Contains(t.Heading(), f.Word) {
				return false
			}
			if len(wanted) > 0 {
				has = facetsOf(has[:0], t)
			}
			return !slices.ContainsFunc(wanted, func(x facet) bool { return !slices.Contains(has, x) })
		}
		w := walk{
			changedAfter: f.ChangedAfter, from: f.After + 1, backward: f.Backward, worded: f.Word != "",
			visit: func(t *task.Task) bool { return !picks(t) || yield(t) },
		}
		if f.Backward {
			w.from = f.After - 1 // an After of zero wraps to the end
		}
		if need != (bloom{}) {
			w.enters = func(sum *summary) bool { return sum.covers(&need) }
		}
		s.tasks.walk(&w)
	}
}

// Upcoming returns the n tasks that are due soonest, of one owner or, for zero, of all.
func (s *State) Upcoming(owner account.ID, n int) (soonest []*task.Task) {
	need := needing((&Filter{Owner: owner}).facets(), "")
	beats := func(due task.Instant) bool { return due != 0 && (len(soonest) < n || n > 0 && due < soonest[n-1].Next) }
	s.tasks.walk(&walk{
		enters: func(sum *summary) bool { return beats(sum.soonest) && sum.covers(&need) },
		visit: func(t *task.Task) bool {
			if t.Visible() && beats(t.Due()) && cmp.Or(owner, t.Owner) == t.Owner {
				i, _ := slices.BinarySearchFunc(soonest, t.Next+1, func(other *task.Task, at task.Instant) int { return cmp.Compare(other.Next, at) })
				soonest = slices.Insert(soonest, i, t)
				soonest = soonest[:min(len(soonest), n)]
			}
			return true
		},
	})
	return soonest
}
