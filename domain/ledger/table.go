package ledger

import (
	"hash/maphash"
	"sync/atomic"

	"github.com/tidwall/btree"

	"github.com/belfry/belfry/domain/task"
)

const leafSize = 64

var (
	generations atomic.Uint64
	seed        = maphash.MakeSeed()
)

// table holds tasks by number. A fork shares its leaves until they are written.
type table struct {
	leaves *btree.Map[uint64, *leaf]
	// generation is zero until the first write after a fork.
	generation uint64
}

type leaf struct {
	// generation is that of the one table that may write this leaf in place.
	generation uint64
	tasks      [leafSize]*task.Task
	latest     task.Pos
	// summary lets a filtered scan pass over the leaf. The first reader that
	// needs it works it out, so the writer pays nothing for it.
	summary atomic.Pointer[summary]
}

func newTable() table { return table{leaves: new(btree.Map[uint64, *leaf])} }

func (tb *table) fork() table {
	if tb.generation != 0 { // a table that readers share is never written, not even here
		tb.generation = 0
	}
	return table{leaves: tb.leaves.Copy()}
}

func (tb *table) get(number uint64) *task.Task {
	if l, ok := tb.leaves.Get(number / leafSize); ok {
		return l.tasks[number%leafSize]
	}
	return nil
}

// set stores a task, or removes it when t is nil.
func (tb *table) set(number uint64, t *task.Task) {
	if tb.generation == 0 {
		tb.generation = generations.Add(1)
	}
	l, ok := tb.leaves.Get(number / leafSize)
	if !ok || l.generation != tb.generation {
		own := &leaf{generation: tb.generation}
		if ok {
			own.tasks, own.latest = l.tasks, l.latest
		}
		l = own
		tb.leaves.Set(number/leafSize, l)
	}
	l.tasks[number%leafSize] = t
	if t != nil {
		l.latest = max(l.latest, t.Latest())
	} else if l.tasks == [leafSize]*task.Task{} {
		tb.leaves.Delete(number / leafSize)
	}
}
