package ledger

import (
	"hash/crc32"
	"iter"
	"math"
	"strings"

	"github.com/google/uuid"
	"github.com/tidwall/btree"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/task"
)

// spanChanges is how many changes a span takes before it ends with its frame.
const spanChanges = 1024

// span sums up a stretch of the log's changes, so that a search for rare ones
// reads only the stretches that may hold them. Snapshots store it.
type span struct {
	// Last is its last frame. It starts after the span before it.
	Last    uint64
	Changes int
	// The numbers in the ids of its tasks are at least Low, and below High.
	Low, High uint64
	Marks     marks
}

// marks is a Bloom filter of types, their first words, actors and owners. Its hash never changes.
type marks [4]uint64

func (m *marks) add(h uint32) {
	h *= 2654435761
	m[h>>30] |= 1 << (h >> 24 & 63)
	m[h>>22&3] |= 1 << (h >> 16 & 63)
}

func (m *marks) addText(text string) {
	if text != "" {
		m.add(crc32.ChecksumIEEE([]byte(text)))
	}
}

// ChangeQuery describes changes. Zero fields fit all.
type ChangeQuery struct {
	// Type is a whole type, or the part before its dot.
	Type, Actor string
	Owner       account.ID
	Task        uuid.UUID
}

func (q *ChangeQuery) mark(m *marks) {
	m.addText(q.Type)
	m.addText(q.Actor)
	if q.Owner != 0 {
		m.add(uint32(q.Owner))
	}
}

func (s *State) noteChange(e *Event, pos task.Pos) {
	open := &s.Span
	if open.Changes >= spanChanges && open.Last != pos.Seq() {
		s.spans.Set(open.Last, *open)
		*open = span{}
	}
	open.Last = pos.Seq()
	open.Changes++
	(&ChangeQuery{Type: string(e.Type), Actor: e.Actor, Owner: e.Owner}).mark(&open.Marks)
	family, _, _ := strings.Cut(string(e.Type), ".")
	open.Marks.addText(family)
	if e.Task != nil {
		number := task.NumberIn(*e.Task)
		if open.High == 0 || number < open.Low {
			open.Low = number
		}
		open.High = max(open.High, number+1)
	}
}

// addUnindexedSpan gives the changes so far one span, which may hold any.
func (s *State) addUnindexedSpan() {
	const all = math.MaxUint64
	s.Blind, s.Span = s.ChangeSeq, span{Last: s.ChangeSeq, Changes: spanChanges, High: all, Marks: marks{all, all, all, all}}
}

// AlignSpans makes two folds of one log comparable, though they came through
// different snapshots of format 1.
func (s *State) AlignSpans(with *State) {
	if s.Blind == with.Blind {
		return
	}
	s.Blind, s.Span, s.spans = with.Blind, with.Span, new(btree.Map[uint64, span])
	for _, p := range with.spans.Values() {
		s.spans.Set(p.Last, p)
	}
}

// Stretches yields, oldest first, the parts of the log from a sequence on that
// may hold the changes that are sought. Each ends on a change frame.
func (s *State) Stretches(q ChangeQuery, from uint64) iter.Seq2[uint64, uint64] {
	var need marks
	q.mark(&need)
	fits := func(p *span) bool {
		for i, bits := range need {
			if p.Marks[i]&bits != bits {
				return false
			}
		}
		number := task.NumberIn(q.Task)
		return q.Task == uuid.Nil || p.Low <= number && number < p.High
	}
	return func(yield func(first, last uint64) bool) {
		first, last, more := max(from, 1), uint64(0), true
		visit := func(_ uint64, p span) bool {
			if fits(&p) {
				last = p.Last // neighbours are joined
				return true
			}
			more = first > last || yield(first, last)
			first = max(from, p.Last+1)
			return more
		}
		s.spans.Ascend(from, visit)
		if more && visit(0, s.Span) && first <= last {
			yield(first, last)
		}
	}
}
