package ledger

import (
	"time"

	"github.com/google/uuid"
	"github.com/tidwall/btree"

	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/task"
)

// ReceiptLife is how long an idempotency key is remembered.
const ReceiptLife = 24 * time.Hour

// Receipt ties a change to the idempotency key that it came with. Both numbers
// are keyed hashes, so the log learns nothing of the key or the request.
type Receipt struct {
	Key     uint64 `json:"key,string"`
	Request uint64 `json:"request,string"`
}

type keptReceipt struct {
	Receipt
	Pos  task.Pos
	Time task.Instant
	// Task is the id of the task that was changed, as bytes.
	Task string
}

type receipts struct {
	byKey *btree.Map[uint64, task.Pos]
	byPos *btree.Map[task.Pos, keptReceipt]
}

func newReceipts() receipts {
	return receipts{btree.NewMap[uint64, task.Pos](16), new(btree.Map[task.Pos, keptReceipt])}
}

func (r receipts) fork() receipts { return receipts{r.byKey.Copy(), r.byPos.Copy()} }

func (r receipts) add(k keptReceipt) {
	if old, replaced := r.byKey.Set(k.Key, k.Pos); replaced {
		r.byPos.Delete(old)
	}
	r.byPos.Set(k.Pos, k)
}

// Recall returns the change that an earlier request with this key made, or
// zero. It refuses a key that came with another request.
func (s *State) Recall(r *Receipt, now task.Instant) (task.Pos, error) {
	if r == nil {
		return 0, nil
	}
	pos, ok := s.receipts.byKey.Get(r.Key)
	if !ok {
		return 0, nil
	}
	switch kept, _ := s.receipts.byPos.Get(pos); {
	case kept.Time < s.cutoff(now, ReceiptLife, true):
		return 0, nil
	case kept.Request != r.Request:
		return 0, problem.New(problem.KeyReused, "this idempotency key was used for another request in the last 24 hours").Try("send a new key")
	}
	return pos, nil
}

func (s *State) recalledTask(pos task.Pos) (id uuid.UUID) {
	kept, _ := s.receipts.byPos.Get(pos)
	copy(id[:], kept.Task)
	return id
}

// Holds reports whether a receipt has been stored, however long ago the clock says that was.
func (s *State) Holds(r *Receipt) bool {
	_, ok := s.receipts.byKey.Get(r.Key)
	return ok
}

// backdate keeps receipts from a clock that was ahead from outliving all later ones.
func (r receipts) backdate(now task.Instant) {
	for _, kept := range r.byPos.Values() {
		if kept.Time > now {
			kept.Time = now
			r.byPos.Set(kept.Pos, kept)
		}
	}
}

// expire forgets old receipts, a bounded number at a time.
func (r receipts) expire(before task.Instant) {
	for range task.FrameLines {
		_, oldest, ok := r.byPos.Min()
		if !ok || oldest.Time >= before {
			return
		}
		r.byPos.Delete(oldest.Pos)
		r.byKey.Delete(oldest.Key)
	}
}

// remember keeps the key of a request that had nothing to change. Sent again
// later, when it would have, it must still do nothing.
func (tx *Tx) remember(req *Request, r *Receipt, o Outcome) Outcome {
	if r == nil || o.Err != nil || o.Stale {
		return o
	}
	if pos, _ := tx.Recall(r, tx.Now); pos != 0 {
		return o
	}
	if tx.budgetOf(req.By.User).below(overdraft) {
		return refused(tx.checkBudget(req.By.User))
	}
	e := &Event{Type: Unchanged, Origin: req.Origin, Receipt: r, Owner: req.By.User, LeftOut: o.LeftOut, Version: o.Version}
	t := tx.TaskByID(o.ID)
	if t != nil {
		e.Owner, e.Prev = t.Owner, t.Change
	}
	tx.emit(t, e)
	return o
}
