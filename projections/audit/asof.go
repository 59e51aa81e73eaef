package audit

import (
	"cmp"
	"context"
	"slices"

	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/task"
)

// TaskAfter returns a task as one of its changes left it, or nil if no
// definition from then is kept. It knows nothing of runs.
func (tr *Trail) TaskAfter(ctx context.Context, p ledger.Placed) (t *task.Task, err error) {
	switch {
	case p.Event == nil:
		return nil, nil
	case p.Event.Link == nil:
		t, err = tr.foldAll(ctx, p)
	default:
		t, err = tr.foldLinked(ctx, p)
	}
	if t != nil {
		t.Change = p.Pos
	}
	return t, err
}

// defined starts a task from any change that holds a definition: the creation itself may have expired.
func defined(p ledger.Placed) *task.Task {
	first := *p.Event
	first.Clock = cmp.Or(first.Clock, new(ledger.Clock))
	return ledger.Fold(nil, &first, p.Pos)
}

func (tr *Trail) foldLinked(ctx context.Context, p ledger.Placed) (t *task.Task, err error) {
	e, saved, planned := p.Event, p, p
	if e.Saved == nil {
		saved, err = tr.Replaced(ctx, e)
	}
	if err == nil && !e.SetsPlan() {
		planned, err = tr.find(ctx, e.Link.Plan, (*ledger.Event).SetsPlan)
	}
	if err != nil || saved.Event == nil {
		return nil, err
	}
	t = defined(saved)
	t.Created, t.Updated, t.Life = e.Link.Created, e.Link.Updated, &task.Life{Pause: e.Link.Pause}
	if planned.Event != nil {
		t.Next, t.Plan = planned.Event.Clock.Next, &task.Plan{Memo: planned.Event.Clock.Memo}
	}
	if e.Run == nil {
		t = ledger.Fold(t, e, p.Pos)
	}
	return t, nil
}

// foldAll reads every change up to p. Only the last definition counts, so it stands in for the others.
func (tr *Trail) foldAll(ctx context.Context, p ledger.Placed) (t *task.Task, err error) {
	var edits []ledger.Placed
	var spec task.Definition
	for ; err == nil && p.Event != nil; p, err = tr.Read(ctx, p.Event.Prev) {
		if saved := p.Event.Saved; saved != nil {
			spec = cmp.Or(spec, saved.Spec)
			saved.Spec = spec
		}
		if p.Event.Run == nil {
			edits = append(edits, p)
		}
	}
	for _, edit := range slices.Backward(edits) {
		if t != nil {
			t = ledger.Fold(t, edit.Event, edit.Pos)
		} else if edit.Event.Saved != nil {
			t = defined(edit)
		}
	}
	return t, err
}
