package ledger

import (
	"hash/maphash"
	"sync/atomic"

	"github.com/tidwall/btree"

	"github.com/belfry/belfry/domain/task"
)

const (
	fanOut     = 64
	branchSize = fanOut * fanOut
)

var (
	generations atomic.Uint64
	seed        = maphash.MakeSeed()
)

// table holds tasks by number, in leaves of branches. A fork shares both until they are written.
type table struct {
	branches *btree.Map[uint64, *branch]
	// generation is zero until the first write after a fork.
	generation uint64
}

type (
	leaf   = node[task.Task]
	branch = node[leaf]
)

type node[T any] struct {
	// generation is that of the one table that may write this node in place.
	generation uint64
	slots      [fanOut]*T
	latest     task.Pos
	// summary lets a filtered scan pass over the node. The first reader that
	// needs it works it out, so the writer pays nothing for it.
	summary atomic.Pointer[summary]
}

// own returns the node, which may be nil, in a form that a generation may write.
func (n *node[T]) own(generation uint64) *node[T] {
	switch {
	case n == nil:
		return &node[T]{generation: generation}
	case n.generation == generation:
		return n
	}
	return &node[T]{generation: generation, slots: n.slots, latest: n.latest}
}

func (n *node[T]) empty() bool { return n.slots == [fanOut]*T{} }

func newTable() table { return table{branches: btree.NewMap[uint64, *branch](8)} }

func (tb *table) fork() table {
	if tb.generation != 0 { // a table that readers share is never written, not even here
		tb.generation = 0
	}
	return table{branches: tb.branches.Copy()}
}

func (tb *table) get(number uint64) *task.Task {
	if b, ok := tb.branches.Get(number / branchSize); ok {
		if l := b.slots[number/fanOut%fanOut]; l != nil {
			return l.slots[number%fanOut]
		}
	}
	return nil
}

// set stores a task, or removes it when t is nil.
func (tb *table) set(number uint64, t *task.Task) {
	if tb.generation == 0 {
		tb.generation = generations.Add(1)
	}
	shared, _ := tb.branches.Get(number / branchSize)
	b := shared.own(tb.generation)
	if b != shared {
		tb.branches.Set(number/branchSize, b)
	}
	slot := &b.slots[number/fanOut%fanOut]
	l := (*slot).own(tb.generation)
	*slot, l.slots[number%fanOut] = l, t
	if t != nil {
		l.latest, b.latest = max(l.latest, t.Latest()), max(b.latest, t.Latest())
	} else if l.empty() {
		*slot = nil
		if b.empty() {
			tb.branches.Delete(number / branchSize)
		}
	}
}

// walk is one pass over the table.
type walk struct {
	// from is the first number to visit.
	from     uint64
	backward bool
	// Nodes with no event after changedAfter are passed over, and so are those
	// that enters refuses, if it is set. visit must still judge each task.
	changedAfter task.Pos
	enters       func(*summary) bool
	worded       bool
	visit        func(*task.Task) bool
}

func (tb *table) walk(w *walk) {
	visit := func(key uint64, b *branch) bool {
		return walkNode(tb, w, b, key*branchSize, fanOut, summarizeBranch, func(first uint64, l *leaf) bool {
			return walkNode(tb, w, l, first, 1, summarizeLeaf, func(_ uint64, t *task.Task) bool { return w.visit(t) })
		})
	}
	if w.backward {
		tb.branches.Descend(w.from/branchSize, visit)
	} else {
		tb.branches.Ascend(w.from/branchSize, visit)
	}
}

// walkNode visits the slots of a node whose numbers start at first, width to a slot.
func walkNode[T any](
	tb *table, w *walk, n *node[T], first, width uint64, summarize func(*node[T], bool) *summary, visit func(uint64, *T) bool,
) bool {
	frozen := n.generation != tb.generation // a summary of any other would go out of date
	if n.latest <= w.changedAfter || w.enters != nil && frozen && !w.enters(summarize(n, w.worded)) {
		return true
	}
	for i := range uint64(fanOut) {
		if w.backward {
			i = fanOut - 1 - i
		}
		low := first + i*width
		passed := w.backward && low > w.from || !w.backward && low+width <= w.from
		if slot := n.slots[i]; slot != nil && !passed && !visit(low, slot) {
			return false
		}
	}
	return true
}
