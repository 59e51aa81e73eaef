package task

import (
	"github.com/cespare/xxhash/v2"

	"github.com/belfry/belfry/domain/due"
)

// Entry is a timer for the task. Those of one owner, queue and target form a group, and groups take turns.
func (t *Task) Entry(at Instant) due.Entry {
	tr := t.Traits()
	// The hash has no seed, so that the simulation takes the same turns each time.
	group := xxhash.Sum64String(tr.Target) ^ xxhash.Sum64String(tr.Queue) + uint64(t.Owner)
	return due.Entry{At: int64(at), ID: t.Number, Group: group}
}
