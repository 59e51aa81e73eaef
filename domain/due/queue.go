// Package due is the time-ordered queue behind every timer in Belfry.
package due

import (
	"math"

	"github.com/tidwall/btree"
)

// Quantum is how many entries Take serves from one cohort before it turns to
// the next. Smaller cohorts leave in strict time order.
const Quantum = 256

// Entry is something that is due at a time. Entries with the same At and Group
// form a cohort.
type Entry struct {
	At    int64
	Group uint64
	ID    uint64
}

func before(a, b Entry) bool {
	if a.At != b.At {
		return a.At < b.At
	}
	if a.Group != b.Group {
		return a.Group < b.Group
	}
	return a.ID < b.ID
}

// Queue is a set of entries. The zero value is empty. It holds no pointer,
// timer or goroutine for an entry, and is not safe for concurrent use.
type Queue struct {
	tree *btree.BTreeG[Entry]
	// Entries are added near each other, and removed near each other.
	adding, hint btree.PathHint

	// A round of Take visits once each cohort that was due when it began, so
	// neither a huge cohort nor a stream of new ones starves the rest.
	horizon int64
	last    Entry
	taken   int // from last's cohort in this visit; zero between rounds
}

// Add puts an entry in the queue. Adding it again changes nothing.
func (q *Queue) Add(e Entry) {
	if q.tree == nil {
		q.tree = btree.NewBTreeGOptions(before, btree.Options{NoLocks: true})
	}
	q.tree.SetHint(e, &q.adding)
}

// Remove takes an entry out, if it is there.
func (q *Queue) Remove(e Entry) {
	if q.tree != nil {
		q.tree.DeleteHint(e, &q.hint)
	}
}

// Len is the number of entries.
func (q *Queue) Len() int {
	if q.tree == nil {
		return 0
	}
	return q.tree.Len()
}

// First returns the earliest entry and leaves it in the queue.
func (q *Queue) First() (Entry, bool) {
	if q.tree == nil {
		return Entry{}, false
	}
	return q.tree.Min()
}

// Pop removes the earliest entry, if it is due by now.
func (q *Queue) Pop(now int64) (Entry, bool) {
	if e, ok := q.First(); !ok || e.At > now {
		return Entry{}, false
	}
	return q.tree.PopMin()
}

// Take removes an entry that is due by now, oldest first, except that a
// cohort makes way after each Quantum: what falls due during a burst of a
// million does not wait for the million.
func (q *Queue) Take(now int64) (Entry, bool) {
	if e, ok := q.nextInRound(now); ok {
		if e.At != q.last.At || e.Group != q.last.Group {
			q.taken = 0
		}
		q.last = e
		q.taken++
		q.Remove(e)
		return e, true
	}
	e, ok := q.Pop(now)
	q.horizon, q.last, q.taken = now, e, 0
	if ok {
		q.taken = 1
	}
	return e, ok
}

func (q *Queue) nextInRound(now int64) (next Entry, ok bool) {
	if q.taken == 0 {
		return next, false
	}
	from := q.last
	if q.taken >= Quantum {
		from.ID = math.MaxUint64
	}
	q.tree.AscendHint(from, func(e Entry) bool {
		next, ok = e, e.At <= min(now, q.horizon)
		return false
	}, &q.hint)
	return next, ok
}
