package ledger

import (
	"cmp"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"unique"

	json "github.com/goccy/go-json"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/task"
)

const snapshotChunk = 4096

// A snapshot is a gob stream of parts: a head, tasks and receipts in chunks,
// and an end. What is rare or nested is JSON inside it. Fields are matched by
// name, so renaming one here or in a stored type is a change of format.
type snapshotPart struct {
	Head     []byte
	Tasks    []taskRecord
	Receipts []keptReceipt
	End      bool
}

type snapshotHead struct {
	Format  int
	Facts   Facts
	Catalog []Placed
	Heads   map[account.ID][len(task.Outcomes)]task.Pos
	Notices map[string]*Notice
	Spans   []span
}

type taskRecord struct {
	High, Low, Number        uint64
	Owner                    account.ID
	Version, ScheduleVersion uint32
	Deleted, Internal        bool
	Next, Created, Updated   task.Instant
	Change                   task.Pos
	Text                     string
	// Packed stands in for Text when Kin, from 1, is an earlier task of the chunk with the same traits.
	// Snapshots store these names.
	Packed  string
	Kin     int
	Life    []byte
	Planned bool
	Memo    string
}

func recordOf(t *task.Task, sameTraits int) (r taskRecord, err error) {
	r = taskRecord{
		High: binary.BigEndian.Uint64(t.ID[:8]), Low: binary.BigEndian.Uint64(t.ID[8:]), Number: t.Number, Owner: t.Owner,
		Version: t.Version, ScheduleVersion: t.ScheduleVersion, Deleted: t.Deleted, Internal: t.Internal,
		Next: t.Next, Created: t.Created, Updated: t.Updated, Change: t.Change, Kin: sameTraits,
	}
	if sameTraits > 0 {
		r.Packed = t.Packed()
	} else {
		r.Text = string(t.Text())
	}
	if t.Plan != nil {
		r.Planned, r.Memo = true, t.Plan.Memo
	}
	if t.Life != task.NoActivity {
		r.Life, err = json.Marshal(t.Life)
	}
	return r, err
}

func (r *taskRecord) task(earlier []*task.Task) (t *task.Task, err error) {
	t = &task.Task{
		Number: r.Number, Owner: r.Owner, Version: r.Version, ScheduleVersion: r.ScheduleVersion, Deleted: r.Deleted,
		Internal: r.Internal, Next: r.Next, Created: r.Created, Updated: r.Updated, Change: r.Change, Life: task.NoActivity,
	}
	binary.BigEndian.PutUint64(t.ID[:8], r.High)
	binary.BigEndian.PutUint64(t.ID[8:], r.Low)
	if r.Planned {
		t.Plan = &task.Plan{Memo: r.Memo}
	}
	if r.Packed != "" && r.Kin > 0 && r.Kin <= len(earlier) {
		t.Definition = earlier[r.Kin-1].WithPacked(r.Packed)
	} else if t.Definition, err = task.Read([]byte(r.Text)); err != nil {
		return nil, err
	}
	if r.Life != nil {
		t.Life = new(task.Life)
		err = json.Unmarshal(r.Life, t.Life)
		if why := t.Last.Reason; why != nil && *why == (task.Reason{}) {
			t.Last.Reason = nil // formats 1 and 2 wrote "" for none
		}
	}
	return t, err
}

// StoredTask carries a whole task between nodes.
type StoredTask struct{ Task *task.Task }

// MarshalJSON writes the task as a snapshot holds it.
func (s StoredTask) MarshalJSON() ([]byte, error) {
	r, err := recordOf(s.Task, 0)
	if err != nil {
		return nil, err
	}
	return json.Marshal(r)
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (s *StoredTask) UnmarshalJSON(text []byte) (err error) {
	var r taskRecord
	if err = json.Unmarshal(text, &r); err == nil {
		s.Task, err = r.task(nil)
	}
	return err
}

// WriteSnapshot writes the whole state. Equal states give equal bytes.
func (s *State) WriteSnapshot(w io.Writer) error {
	head := snapshotHead{Format, s.Facts, s.Events(), map[account.ID][len(task.Outcomes)]task.Pos{}, map[string]*Notice{}, s.spans.Values()}
	s.owners.Scan(func(id account.ID, t Tally) bool {
		if t.Heads != (Tally{}).Heads {
			head.Heads[id] = t.Heads
		}
		return true
	})
	s.notices.Scan(func(key string, n *Notice) bool { head.Notices[key] = n; return true })
	var part snapshotPart
	var err error
	if part.Head, err = json.Marshal(head); err != nil {
		return err
	}
	out, firstWith := gob.NewEncoder(w), map[unique.Handle[task.Traits]]int{}
	flush := func(force bool) bool {
		if err == nil && (force || len(part.Tasks)+len(part.Receipts) == snapshotChunk) {
			err = out.Encode(&part)
			part = snapshotPart{Tasks: part.Tasks[:0], Receipts: part.Receipts[:0]}
			clear(firstWith)
		}
		return err == nil
	}
	flush(true)
	for t := range s.Tasks(Filter{Hidden: true}) {
		r, failed := recordOf(t, firstWith[t.TraitsHandle()])
		if r.Kin == 0 {
			firstWith[t.TraitsHandle()] = len(part.Tasks) + 1
		}
		part.Tasks = append(part.Tasks, r)
		if failed != nil || !flush(false) {
			return cmp.Or(failed, err)
		}
	}
	s.receipts.byPos.Scan(func(_ task.Pos, r keptReceipt) bool {
		part.Receipts = append(part.Receipts, r)
		return flush(false)
	})
	part.End = true
	flush(true)
	return err
}

// ReadSnapshot restores what WriteSnapshot wrote.
func ReadSnapshot(r io.Reader) (_ *State, err error) {
	defer func() {
		if cause := recover(); cause != nil { // as an error, it lets the caller try an older snapshot
			err = fmt.Errorf("read snapshot: a part is incomplete: %v", cause)
		}
	}()
	s, in := NewState(), gob.NewDecoder(r)
	var chunk []*task.Task
	var part snapshotPart
	for !part.End {
		clear(part.Tasks) // gob leaves out zero fields, so reused records must be zero
		part = snapshotPart{Tasks: part.Tasks[:0]}
		if err := in.Decode(&part); err != nil {
			return nil, fmt.Errorf("read snapshot: %w", err)
		}
		if part.Head != nil {
			if err := s.readHead(part.Head); err != nil {
				return nil, err
			}
		}
		chunk = chunk[:0]
		for i := range part.Tasks {
			t, err := part.Tasks[i].task(chunk)
			if err != nil {
				return nil, err
			}
			// Scans would pass over such a task, and the next snapshot would drop it.
			if t.Change == 0 || t.Number == 0 || t.Number > s.LastNumber || s.Task(t.Number) != nil {
				return nil, fmt.Errorf("read snapshot: the task %s has no number of its own, or no change", t.ID)
			}
			chunk = append(chunk, t)
			s.put(nil, t)
		}
		for _, kept := range part.Receipts {
			s.receipts.add(kept)
		}
	}
	return s, nil
}

// ErrNewerFormat marks data that a later release wrote.
var ErrNewerFormat = errors.New("the data was written by a newer Belfry; upgrade this one")

func (s *State) readHead(text []byte) error {
	var head snapshotHead
	err := json.Unmarshal(text, &head)
	if head.Format > Format {
		return fmt.Errorf("snapshot has format %d: %w", head.Format, ErrNewerFormat)
	}
	if err != nil {
		return fmt.Errorf("read snapshot: %w", err)
	}
	s.Facts = head.Facts
	s.All.Tasks = Tally{}.Tasks // counted again as the tasks are put
	for _, p := range head.Catalog {
		if s.Catalog, err = s.with(p.Event, p.Pos); err != nil {
			return err
		}
	}
	for id, heads := range head.Heads {
		s.owners.Set(id, Tally{Heads: heads})
	}
	for _, p := range head.Spans {
		s.spans.Set(p.Last, p)
	}
	if head.Format == 1 {
		s.addUnindexedSpan()
	}
	for key, n := range head.Notices {
		s.notices.Set(key, n)
	}
	return nil
}
