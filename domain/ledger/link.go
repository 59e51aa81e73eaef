package ledger

import (
	"math/bits"
	"slices"

	"github.com/belfry/belfry/domain/task"
)

// Link ties a change to its task's earlier ones, so that nobody has to read them
// all. Every change but a creation has one, from format 3 on.
type Link struct {
	// Ordinal counts the task's linked changes from 1. Skip is the one whose
	// ordinal is this one's without its lowest set bit.
	Ordinal uint64   `json:"n"`
	Skip    task.Pos `json:"skip,omitempty"`
	// The rest is the task just before the change. Its definition, its plan, its
	// latest backfill and its latest change that was not about a run are the
	// first such from these places back: usually right there.
	Saved    task.Pos     `json:"saved"`
	Plan     task.Pos     `json:"plan"`
	Backfill task.Pos     `json:"backfill"`
	Edit     task.Pos     `json:"edit"`
	Created  task.Instant `json:"created"`
	Updated  task.Instant `json:"updated"`
	Pause    *task.Pause  `json:"pause,omitempty"`
}

// ChangesOf returns a task's index. Where no change has been linked yet, every search starts at the latest.
func ChangesOf(t *task.Task) task.ChangeIndex {
	if t.Changes == nil {
		return task.ChangeIndex{Saved: t.Change, Plan: t.Change, Backfill: t.Change, Edit: t.Change}
	}
	return *t.Changes
}

func linkAfter(t *task.Task) *Link {
	index := ChangesOf(t)
	return &Link{
		Ordinal: index.Count + 1, Skip: skipOf(index.Trail, index.Count),
		Saved: index.Saved, Plan: index.Plan, Backfill: index.Backfill, Edit: index.Edit,
		Created: t.Created, Updated: t.Updated, Pause: t.Pause,
	}
}

func indexAfter(old *task.Task, e *Event, pos task.Pos) *task.ChangeIndex {
	index := ChangesOf(old)
	index.Trail, index.Count = extend(index.Trail, index.Count, pos), index.Count+1
	if e.Saved != nil {
		index.Saved = pos
	}
	if e.Run == nil {
		index.Edit = pos
	}
	if e.SetsPlan() {
		index.Plan = pos
	}
	if e.AsksBackfill() {
		index.Backfill = pos
	}
	return &index
}

// SetsPlan reports whether the event gives its task a new schedule, or rebases it.
func (e *Event) SetsPlan() bool {
	return e.Clock != nil && (e.Saved != nil || e.Type == TaskRescheduled)
}

// AsksBackfill reports whether the event is the request of a backfill.
func (e *Event) AsksBackfill() bool {
	return e.Type == RunRequested && e.Run.Trigger == task.Backfill && !e.Run.Reopened
}

// A trail holds the places of those of count entries whose ordinal is count
// with low bits cleared. kept is what stays of it when the next entry is added.
func kept(trail []task.Pos, count uint64) []task.Pos {
	return trail[:len(trail)-bits.TrailingZeros64(count+1)]
}

func extend(trail []task.Pos, count uint64, pos task.Pos) []task.Pos {
	return append(slices.Clip(kept(trail, count)), pos)
}

// skipOf is the far link of the next entry.
func skipOf(trail []task.Pos, count uint64) task.Pos {
	earlier := kept(trail, count)
	if len(earlier) == 0 {
		return 0
	}
	return earlier[len(earlier)-1]
}
