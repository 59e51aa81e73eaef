package ledger

import (
	"hash/maphash"
	"slices"
	"strconv"
	"strings"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/task"
)

// facet is one fact that a Filter can ask for.
type facet struct {
	kind byte
	text string
}

func ownerFacet(id account.ID) facet { return facet{'o', strconv.Itoa(int(id))} }

func (f *Filter) facets() (wanted []facet) {
	for _, x := range []facet{
		{'s', string(f.Status)}, {'q', f.Queue}, {'k', string(f.Kind)}, {'c', f.Calendar}, {'j', f.Jar}, {'x', f.Secret},
	} {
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
	all = append(all, ownerFacet(t.Owner), facet{'s', string(t.Status())}, facet{'q', tr.Queue},
		facet{'k', string(tr.Kind)}, facet{'c', tr.Calendar})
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

// bloom is a Bloom filter: facets in its first half, and in its second every
// three bytes in a row of the tasks' headings.
type bloom [2 * bloomHalf]uint64

const bloomHalf = 16

func (b *bloom) add(x facet) {
	h := maphash.Comparable(seed, x)
	b[h%bloomHalf] |= 1 << (h >> 4 & 63)
	b[h>>10%bloomHalf] |= 1 << (h >> 14 & 63)
}

func (b *bloom) addText(text string) {
	for i := 2; i < len(text); i++ {
		h := (uint32(text[i-2])<<16 | uint32(text[i-1])<<8 | uint32(text[i])) * 2654435761 >> 22
		b[bloomHalf+h%bloomHalf] |= 1 << (h >> 4)
	}
}

func (b *bloom) covers(need *bloom) bool {
	for i, bits := range need {
		if b[i]&bits != bits {
			return false
		}
	}
	return true
}

// needing is what a summary must cover for one of its tasks to have the facets and the word.
func needing(facets []facet, word string) (need bloom) {
	for _, x := range facets {
		need.add(x)
	}
	need.addText(word)
	return need
}

// summary is what a scan needs to know of a part of the table to pass over it.
type summary struct {
	bloom
	soonest task.Instant
	// worded is set if it has the headings. Only a search pays for reading them.
	worded bool
}

func (sum *summary) due(at task.Instant) {
	if at != 0 && (sum.soonest == 0 || at < sum.soonest) {
		sum.soonest = at
	}
}

func summarizeLeaf(l *leaf, worded bool) *summary {
	if sum := l.summary.Load(); sum != nil && (sum.worded || !worded) {
		return sum
	}
	sum := &summary{worded: worded}
	var all, before []facet
	for _, t := range l.slots {
		if t == nil {
			continue
		}
		sum.due(t.Due())
		if worded {
			sum.addText(t.Heading())
		}
		all, before = facetsOf(before[:0], t), all
		if !slices.Equal(all, before) {
			for _, x := range all {
				sum.add(x)
			}
		}
	}
	l.summary.Store(sum)
	return sum
}

func summarizeBranch(b *branch, worded bool) *summary {
	if sum := b.summary.Load(); sum != nil && (sum.worded || !worded) {
		return sum
	}
	sum := &summary{worded: worded}
	for _, l := range b.slots {
		if l == nil {
			continue
		}
		part := summarizeLeaf(l, worded)
		sum.due(part.soonest)
		for i, bits := range part.bloom {
			sum.bloom[i] |= bits
		}
	}
	b.summary.Store(sum)
	return sum
}
