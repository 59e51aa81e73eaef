package due

import (
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestQueueIsASetInTimeOrder(t *testing.T) {
	entry := rapid.Custom(func(t *rapid.T) Entry {
		return Entry{rapid.Int64Range(0, 9).Draw(t, "at"), rapid.Uint64Range(0, 2).Draw(t, "group"), rapid.Uint64Range(0, 5).Draw(t, "id")}
	})
	rapid.Check(t, func(t *rapid.T) {
		var q Queue
		model := map[Entry]bool{}
		leave := func(take func(int64) (Entry, bool), earliest bool) func(*rapid.T) {
			return func(t *rapid.T) {
				now := rapid.Int64Range(0, 9).Draw(t, "now")
				ripe := slices.DeleteFunc(slices.Collect(maps.Keys(model)), func(e Entry) bool { return e.At > now })
				got, ok := take(now)
				if ok != (len(ripe) > 0) || ok && !slices.Contains(ripe, got) ||
					earliest && slices.ContainsFunc(ripe, func(e Entry) bool { return before(e, got) }) {
					t.Fatalf("got %v, %v from %v", got, ok, ripe)
				}
				if ok {
					delete(model, got)
				}
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"add":    func(t *rapid.T) { e := entry.Draw(t, "e"); q.Add(e); model[e] = true },
			"remove": func(t *rapid.T) { e := entry.Draw(t, "e"); q.Remove(e); delete(model, e) },
			"pop":    leave(q.Pop, true),
			"take":   leave(q.Take, false),
			"": func(t *rapid.T) {
				if q.Len() != len(model) {
					t.Fatalf("%d entries, want %d", q.Len(), len(model))
				}
			},
		})
	})
}

func TestTakeStarvesNobody(t *testing.T) {
	var q Queue
	for id := range uint64(10 * Quantum) {
		q.Add(Entry{At: 1, ID: id})
	}
	// One new entry falls due for every two that are taken.
	added := map[Entry]int64{}
	for now := int64(2); now < 25*Quantum; now++ {
		e := (Entry{At: now})
		if now%2 == 0 {
			q.Add(e)
			added[e] = now
		}
		if e, _ := q.Take(now); added[e] != 0 && now-added[e] > 3*Quantum {
			t.Fatalf("an entry waited for %d turns", now-added[e])
		}
	}
	if first, ok := q.First(); ok && first.At == 1 {
		t.Error("the large cohort is still there")
	}
}
