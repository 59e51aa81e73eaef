package ledger

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"
	"pgregory.net/rapid"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/task"
)

// Numbers lie around the edges of leaves and branches.
var numbers = rapid.Custom(func(t *rapid.T) uint64 {
	return rapid.SampledFrom([]uint64{3, fanOut, branchSize, branchSize + fanOut, 40 * branchSize}).Draw(t, "edge") +
		rapid.Uint64Range(0, 4).Draw(t, "off") - 2
})

var (
	words  = rapid.SampledFrom([]string{"", "a", "bill", "Billing", "pay", "payroll"})
	queues = rapid.SampledFrom([]string{"", "x", "y"})
)

func drawTask(t *rapid.T, number uint64, change task.Pos) *task.Task {
	d, err := task.Define(&task.Spec{
		Description: words.Draw(t, "description"), Queue: queues.Draw(t, "queue"),
		Schedule: schedule.Spec{At: "2031-01-01"}, Action: task.Action{Command: &task.CommandAction{Shell: "true"}},
	})
	if err != nil {
		t.Fatal(err)
	}
	return &task.Task{
		Definition: d, ID: task.NewID(number, 1, 1), Number: number, Owner: account.Root, Life: task.NoActivity,
		Change: change, Next: task.Instant(rapid.IntRange(0, 50).Draw(t, "next")),
	}
}

func TestScansAgreeWithLookingAtEveryTask(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, all, change := NewState(), []*task.Task(nil), task.Pos(0)
		t.Repeat(map[string]func(*rapid.T){
			"fork": func(*rapid.T) { s = s.Fork() },
			"put": func(t *rapid.T) {
				number := numbers.Draw(t, "number")
				old := s.Task(number)
				all = slices.DeleteFunc(all, func(other *task.Task) bool { return other == old })
				if old != nil && rapid.Bool().Draw(t, "remove") {
					s.put(old, nil)
					return
				}
				change++
				all = append(all, drawTask(t, number, change))
				s.put(old, all[len(all)-1])
				slices.SortFunc(all, func(a, b *task.Task) int { return cmp.Compare(a.Number, b.Number) })
			},
			"": func(t *rapid.T) {
				f := Filter{
					Word: strings.ToLower(words.Draw(t, "word")), Queue: queues.Draw(t, "queue"), Backward: rapid.Bool().Draw(t, "backward"),
					After:        rapid.OneOf(rapid.Just[uint64](0), numbers).Draw(t, "after"),
					ChangedAfter: task.Pos(rapid.IntRange(0, int(change)).Draw(t, "changed")),
				}
				want := slices.DeleteFunc(slices.Clone(all), func(x *task.Task) bool {
					spec := x.Spec()
					return !strings.Contains(strings.ToLower(spec.Description), f.Word) || f.Queue != "" && spec.Queue != f.Queue ||
						x.Change <= f.ChangedAfter || f.After != 0 && (f.Backward && x.Number >= f.After || !f.Backward && x.Number <= f.After)
				})
				if f.Backward {
					slices.Reverse(want)
				}
				if got := slices.Collect(s.Tasks(f)); !slices.Equal(got, want) {
					t.Fatalf("%+v picks %d tasks, not %d", f, len(got), len(want))
				}
				due := slices.DeleteFunc(slices.Clone(all), func(x *task.Task) bool { return x.Next == 0 })
				slices.SortStableFunc(due, func(a, b *task.Task) int { return cmp.Compare(a.Next, b.Next) })
				if !slices.Equal(s.Upcoming(0, 3), due[:min(3, len(due))]) {
					t.Fatal("the upcoming tasks are not the soonest")
				}
			},
		})
	})
}

func TestStretchesHoldEveryChangeSought(t *testing.T) {
	sought := rapid.Custom(func(t *rapid.T) ChangeQuery {
		return ChangeQuery{
			Type: rapid.SampledFrom([]string{"task.created", "task.paused", "jar.saved"}).Draw(t, "type"), Actor: words.Draw(t, "actor"),
			Owner: account.ID(rapid.IntRange(0, 3).Draw(t, "owner")), Task: task.NewID(numbers.Draw(t, "number"), 1, 1),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		s, frames := NewState(), rapid.SliceOfN(sought, 1, 12).Draw(t, "frames")
		for i, c := range frames {
			for line := range rapid.SampledFrom([]int{1, spanChanges / 2, spanChanges + 1}).Draw(t, "lines") {
				s.noteChange(&Event{Type: Type(c.Type), Origin: Origin{Actor: c.Actor}, Owner: c.Owner, Task: &c.Task}, task.PosOf(uint64(i+1), line))
			}
		}
		from := rapid.IntRange(0, len(frames)-1).Draw(t, "from")
		for i, c := range frames {
			family, _, _ := strings.Cut(c.Type, ".")
			for _, q := range []ChangeQuery{c, {}, {Type: family}, {Actor: c.Actor}, {Task: c.Task}} {
				seq, end, held := uint64(i+1), uint64(from), false
				for first, last := range s.Stretches(q, uint64(from+1)) {
					if first <= end || last < first || last > uint64(len(frames)) {
						t.Fatalf("the stretch from %d to %d follows %d", first, last, end)
					}
					end, held = last, held || first <= seq && seq <= last
				}
				if held != (i >= from) {
					t.Fatalf("%+v from frame %d: frame %d is held: %v", q, from+1, seq, held)
				}
			}
		}
	})
}

func TestStretchesPassOverWhatCannotMatch(t *testing.T) {
	s := NewState()
	var ids []uuid.UUID
	for seq, kind := range []Type{TaskCreated, TaskPaused, TaskCreated} {
		ids = append(ids, task.NewID(uint64(seq+1), 1, 1))
		for line := range spanChanges {
			s.noteChange(&Event{Type: kind, Task: &ids[seq]}, task.PosOf(uint64(seq+1), line))
		}
	}
	for _, q := range []ChangeQuery{{Type: string(TaskPaused)}, {Task: ids[1]}} {
		var got []uint64
		for first, last := range s.Stretches(q, 0) {
			got = append(got, first, last)
		}
		if !slices.Equal(got, []uint64{2, 2}) {
			t.Errorf("%+v reads %v", q, got)
		}
	}
}
