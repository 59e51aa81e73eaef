package ledger

import (
	"cmp"
	"hash/maphash"
	"slices"

	"github.com/google/uuid"
	"github.com/tidwall/btree"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/task"
)

// State is the fold of the log. Fork makes a frozen copy in constant time,
// which is how readers get a view that holds only what is on disk while the
// writer decides ahead of it.
type State struct {
	Facts
	*Catalog

	tasks table
	names *btree.BTreeG[nameEntry]
	// foreign finds the tasks whose id was chosen by a client.
	foreign  *btree.Map[string, uint64]
	owners   *btree.Map[account.ID, Tally]
	notices  *btree.Map[string, *Notice]
	receipts receipts
	// spans holds those that have ended, by their last frame.
	spans *btree.Map[uint64, span]
}

// Facts is the part of the state that is plain values.
type Facts struct {
	// Seq is the last frame applied, and Alive its time.
	Seq   uint64
	Alive task.Instant
	// Bytes sums the events of all frames so far.
	Bytes uint64
	// Epoch is the sequence of the frame with which the writer took over.
	Epoch uint64
	// ChangeSeq and ChangeHash are the head of the hash chain.
	ChangeSeq  uint64
	ChangeHash string
	// Span sums up the latest changes.
	Span span
	// Blind is the last change of a snapshot in format 1, which had no spans.
	Blind uint64

	LastNumber uint64
	Outage     Outage
	// Restored is set from a restore until an admin releases it. Nothing starts meanwhile.
	Restored bool
	// RestoredFrom is the last moment that the backup knew of.
	RestoredFrom task.Instant
	// SkipUntil is the time up to which an admin chose to skip after a restore.
	SkipUntil task.Instant
	All       Tally

	// Leaps holds the recent spans that the clock may have got wrong, oldest first. It is never changed in place.
	Leaps []Leap `json:",omitempty"`
	// Jump is the clock's latest jump, and SetBack the frame of its latest jump backwards.
	Jump    Outage
	SetBack uint64
	// Corrected is set while that one is taken to have undone a leap.
	Corrected bool
}

// Tally sums up one owner's tasks, or everyone's.
type Tally struct {
	// Tasks counts them, in the order of task.Statuses.
	Tasks [len(task.Statuses)]int
	// Heads holds the latest record of each of task.Outcomes.
	Heads [len(task.Outcomes)]task.Pos
	// Bytes is what an owner's tasks count for against max_bytes.
	Bytes int64 `json:"-"`
}

// Count is the number of tasks with a status.
func (t Tally) Count(s task.Status) int { return t.Tasks[slices.Index(task.Statuses[:], s)] }

// Total is the number of tasks.
func (t Tally) Total() (n int) {
	for _, count := range t.Tasks {
		n += count
	}
	return n
}

type nameEntry struct{ hash, number uint64 }

func nameHash(owner account.ID, name string) uint64 {
	return maphash.String(seed, name) + uint64(owner)
}

// NewState returns the state of an empty log.
func NewState() *State {
	byHash := func(a, b nameEntry) bool { return a.hash < b.hash || a.hash == b.hash && a.number < b.number }
	return &State{
		Catalog: new(Catalog), tasks: newTable(), receipts: newReceipts(), spans: new(btree.Map[uint64, span]),
		names:   btree.NewBTreeGOptions(byHash, btree.Options{NoLocks: true, Degree: 16}),
		foreign: new(btree.Map[string, uint64]), owners: new(btree.Map[account.ID, Tally]), notices: new(btree.Map[string, *Notice]),
	}
}

// Fork returns an independent copy. Only one goroutine may fork or change a state.
func (s *State) Fork() *State {
	return &State{
		Facts: s.Facts, Catalog: s.Catalog, tasks: s.tasks.fork(), names: s.names.Copy(), spans: s.spans.Copy(),
		foreign: s.foreign.Copy(), owners: s.owners.Copy(), notices: s.notices.Copy(), receipts: s.receipts.fork(),
	}
}

// Task finds a task by number, hidden ones too.
func (s *State) Task(number uint64) *task.Task { return s.tasks.get(number) }

// TaskByID finds a task, hidden ones too.
func (s *State) TaskByID(id uuid.UUID) *task.Task {
	if t := s.tasks.get(task.NumberIn(id)); t != nil && t.ID == id {
		return t
	}
	if number, ok := s.foreign.Get(string(id[:])); ok {
		return s.tasks.get(number)
	}
	return nil
}

// TaskByName finds one of an owner's tasks.
func (s *State) TaskByName(owner account.ID, name string) (found *task.Task) {
	hash := nameHash(owner, name)
	s.names.Ascend(nameEntry{hash: hash}, func(e nameEntry) bool {
		if e.hash != hash {
			return false
		}
		if t := s.tasks.get(e.number); t.Owner == owner && t.Name() == name {
			found = t
		}
		return found == nil
	})
	return found
}

// Tally sums up an owner's tasks, or everyone's for zero.
func (s *State) Tally(owner account.ID) Tally {
	if owner == 0 {
		return s.All
	}
	t, _ := s.owners.Get(owner)
	return t
}

// put replaces a task and keeps every index in step. Either side may be nil.
func (s *State) put(old, t *task.Task) {
	either := cmp.Or(t, old)
	s.tasks.set(either.Number, t)
	if old == nil || t == nil {
		s.indexID(either, t != nil)
	}
	if old == nil || t == nil || old.Change != t.Change {
		if was, is := entryOf(old), entryOf(t); was != is {
			if was.number != 0 {
				s.names.Delete(was)
			}
			if is.number != 0 {
				s.names.Set(is)
			}
		}
	}
	was, is := countOf(old), countOf(t)
	switch {
	case was == is:
	case was.owner == is.owner:
		s.recount(is.owner, was, is)
	default:
		s.recount(was.owner, was, counted{})
		s.recount(is.owner, counted{}, is)
	}
}

func (s *State) indexID(t *task.Task, present bool) {
	switch {
	case task.NumberIn(t.ID) == t.Number:
	case present:
		s.foreign.Set(string(t.ID[:]), t.Number)
	default:
		s.foreign.Delete(string(t.ID[:]))
	}
}

func entryOf(t *task.Task) nameEntry {
	if !t.Visible() || t.Name() == "" {
		return nameEntry{}
	}
	return nameEntry{nameHash(t.Owner, t.Name()), t.Number}
}

type counted struct {
	owner  account.ID
	status task.Status
	bytes  int64
}

func countOf(t *task.Task) counted {
	if !t.Visible() {
		return counted{}
	}
	return counted{t.Owner, t.Status(), taskBytes(t.Definition, len(t.Open))}
}

func (s *State) recount(owner account.ID, was, is counted) {
	if owner == 0 {
		return
	}
	own := s.Tally(owner)
	add := func(c counted, n int) {
		if c.owner != 0 {
			i := slices.Index(task.Statuses[:], c.status)
			own.Tasks[i] += n
			s.All.Tasks[i] += n
		}
	}
	add(was, -1)
	add(is, +1)
	own.Bytes += is.bytes - was.bytes
	s.owners.Set(owner, own)
}

// recorded makes a place the latest record of its outcome.
func (s *State) recorded(owner account.ID, outcome task.RunStatus, pos task.Pos) {
	own, i := s.Tally(owner), outcome.Outcome()
	own.Heads[i], s.All.Heads[i] = pos, pos
	s.owners.Set(owner, own)
}
