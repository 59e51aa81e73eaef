package task

import (
	"hash/maphash"

	"github.com/belfry/belfry/domain/due"
)

var groupSeed = maphash.MakeSeed()

// Entry is a timer for the task. Those of one owner, queue and target form a group, and groups take turns.
func (t *Task) Entry(at Instant) due.Entry {
	tr := t.Traits()
	group := maphash.String(groupSeed, tr.Target) ^ maphash.String(groupSeed, tr.Queue) + uint64(t.Owner)
	return due.Entry{At: int64(at), ID: t.Number, Group: group}
}
