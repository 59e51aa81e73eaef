package ledger

import (
	"cmp"
	"hash/maphash"
	"iter"
	"slices"
	"strconv"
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

// facet is one fact that a Filter can ask for.
type facet struct {
	kind byte
	text string
}

// facets is a Bloom filter of facets.
type facets [16]uint64

func (f *facets) add(x facet) {
	h := maphash.Comparable(seed, x)
	f[h&15] |= 1 << (h >> 4 & 63)
	f[h>>10&15] |= 1 << (h >> 14 & 63)
}

func (f *facets) covers(need *facets) bool {
	for i, bits := range need {
		if f[i]&bits != bits {
			return false
		}
	}
	return true
}

func ownerFacet(id account.ID) facet { return facet{'o', strconv.Itoa(int(id))} }

func (f *Filter) facets() (wanted []facet) {
	for _, x := range []facet{{'s', string(f.Status)}, {'q', f.Queue}, {'k', string(f.Kind)}, {'c', f.Calendar}, {'j', f.Jar}, {'x', f.Secret}} {
		if x.text != "" {
			wanted = append(wanted, x)
		}
	}
	for _, label := range f.Labels {
		wanted = append(wanted, facet{'l', label})
	}
	if f.Owner != 0 {
		wanted = append(wanted, ownerFacet(f.Owner))
	}
	if f.Open {
		wanted = append(wanted, facet{kind: 'r'})
	}
	return wanted
}

// facetsOf appends every facet of a task.
func facetsOf(all []facet, t *task.Task) []facet {
	tr := t.Traits()
	all = append(all, ownerFacet(t.Owner), facet{'s', string(t.Status())}, facet{'q', tr.Queue}, facet{'k', string(tr.Kind)}, facet{'c', tr.Calendar})
	if tr.Kind == task.KindJar {
		all = append(all, facet{'j', tr.Target})
	}
	if len(t.Open) > 0 {
		all = append(all, facet{kind: 'r'})
	}
	for _, name := range tr.SecretNames() {
		all = append(all, facet{'x', name})
	}
	for _, pair := range tr.LabelPairs() {
		name, _, _ := strings.Cut(pair, "=")
		all = append(all, facet{'l', pair}, facet{'l', name})
	}
	return all
}

// summary is what a scan needs to know of a leaf to pass over it.
type summary struct {
	facets
	soonest task.Instant
}

func (l *leaf) summarize() *summary {
	if f := l.summary.Load(); f != nil {
		return f
	}
	f := new(summary)
	var all, before []facet
	for _, t := range l.tasks {
		if t == nil {
			continue
		}
		if due := t.Due(); due != 0 && (f.soonest == 0 || due < f.soonest) {
			f.soonest = due
		}
		all, before = facetsOf(before[:0], t), all
		if !slices.Equal(all, before) {
			for _, x := range all {
				f.add(x)
			}
		}
	}
	l.summary.Store(f)
	return f
}

// Tasks yields the tasks that the filter picks, by number. The state must not
// change meanwhile.
func (s *State) Tasks(f Filter) iter.Seq[*task.Task] {
	wanted := f.facets()
	var need facets
	for _, x := range wanted {
		need.add(x)
	}
	return func(yield func(*task.Task) bool) {
		var has []facet
		picks := func(t *task.Task) bool {
			if t == nil || !f.Hidden && !t.Visible() || t.Latest() <= f.ChangedAfter ||
				f.After != 0 && (t.Number == f.After || t.Number < f.After != f.Backward) || f.Word != "" && !t.Mentions(f.Word) {
				return false
			}
			if len(wanted) > 0 {
				has = facetsOf(has[:0], t)
			}
			return !slices.ContainsFunc(wanted, func(x facet) bool { return !slices.Contains(has, x) })
		}
		visit := func(_ uint64, l *leaf) bool {
			frozen := l.generation != s.tasks.generation
			if l.latest <= f.ChangedAfter || len(wanted) > 0 && frozen && !l.summarize().covers(&need) {
				return true
			}
			for i := range leafSize {
				if f.Backward {
					i = leafSize - 1 - i
				}
				if t := l.tasks[i]; picks(t) && !yield(t) {
					return false
				}
			}
			return true
		}
		if f.Backward {
			s.tasks.leaves.Descend((f.After-1)/leafSize, visit) // an After of zero wraps to the end
		} else {
			s.tasks.leaves.Ascend(f.After/leafSize, visit)
		}
	}
}

// Upcoming returns the n tasks that are due soonest, of one owner or, for zero, of all.
func (s *State) Upcoming(owner account.ID, n int) (soonest []*task.Task) {
	var need facets
	if owner != 0 {
		need.add(ownerFacet(owner))
	}
	beats := func(due task.Instant) bool { return due != 0 && (len(soonest) < n || n > 0 && due < soonest[n-1].Next) }
	s.tasks.leaves.Scan(func(_ uint64, l *leaf) bool {
		if l.generation != s.tasks.generation {
			if sum := l.summarize(); !beats(sum.soonest) || !sum.covers(&need) {
				return true
			}
		}
		for _, t := range l.tasks {
			if t.Visible() && beats(t.Due()) && cmp.Or(owner, t.Owner) == t.Owner {
				i, _ := slices.BinarySearchFunc(soonest, t.Next+1, func(other *task.Task, at task.Instant) int { return cmp.Compare(other.Next, at) })
				soonest = slices.Insert(soonest, i, t)
				soonest = soonest[:min(len(soonest), n)]
			}
		}
		return true
	})
	return soonest
}
