package ledger

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/belfry/belfry/domain/clock"
	"github.com/belfry/belfry/domain/task"
)

// Apply folds one event into the state. For an event about a task it returns
// the task before and after; either is nil where the task does not exist.
// An event that does not fit changes nothing.
func (s *State) Apply(e *Event, pos task.Pos) (old, t *task.Task, err error) {
	if e.Task == nil {
		err = s.applyGlobal(e, pos)
	} else {
		old, t, err = s.applyToTask(e, pos)
	}
	if err != nil {
		return nil, nil, err
	}
	if e.Receipt != nil {
		kept := keptReceipt{Receipt: *e.Receipt, Pos: pos, Time: e.Time}
		if e.Task != nil {
			kept.Task = string(e.Task[:])
		}
		s.receipts.add(kept)
	}
	if e.Type.IsChange() {
		s.noteChange(e, pos)
	}
	return old, t, nil
}

func (s *State) applyToTask(e *Event, pos task.Pos) (old, t *task.Task, err error) {
	old = s.TaskByID(*e.Task)
	creates := e.Type == TaskCreated || e.Type == NoticeSent
	if creates != (old == nil) {
		return nil, nil, fmt.Errorf("%s does not fit what came before for task %s", e.Type, e.Task)
	}
	if e.Type == Unchanged || e.Type == RunDue && e.Clock == nil { // the latter offers a run that exists already
		return old, old, nil
	}
	t = Fold(old, e, pos)
	if e.Link != nil {
		t.Changes = indexAfter(old, e, pos)
	}
	s.LastNumber = max(s.LastNumber, t.Number)
	if e.Record != nil && !e.Record.Internal {
		s.recorded(e.Owner, e.Run.Status, pos)
	}
	if len(e.Troubles) > 0 {
		s.note(t, e)
	}
	if e.Type == NoticeSent {
		s.notices.Delete(e.Notice)
	}
	if len(t.Open) == 0 && (t.Deleted || t.Internal && t.Next == 0) {
		t = nil
	}
	s.put(old, t)
	return old, t, nil
}

// Passed notes that a frame has been applied whole.
func (s *State) Passed(seq uint64, at task.Instant) {
	s.Seq, s.Alive = seq, at
	s.receipts.expire(s.Cutoff(at, ReceiptLife))
}

func (s *State) applyGlobal(e *Event, pos task.Pos) error {
	switch e.Type {
	case WriterStarted:
		s.Epoch, s.Outage = pos.Seq(), *e.Outage
		if e.V >= 3 && e.Outage.From != 0 {
			s.addLeap(Leap{Span: task.Span{From: e.Outage.From, To: e.Outage.To}})
		}
	case ClockJumped:
		s.applyJump(*e.Outage, pos)
	case Unchanged, LinkUsed, LoggedOut: // the receipt is all
	case LogRestored:
		s.Restored, s.RestoredFrom = true, e.Outage.From
		if e.V >= 3 && s.Alive.Sub(e.Time) > clock.Tolerance { // the backup was made on a clock that was ahead
			s.applyJump(Outage{From: s.Alive, To: e.Time}, pos)
		}
	case LogReleased:
		s.Restored = false
		s.Outage = *e.Outage
		if e.Release.Skip {
			s.SkipUntil = e.Time
		}
	default:
		catalog, err := s.with(e, pos)
		if err != nil {
			return err
		}
		s.Catalog = catalog
	}
	return nil
}

// Fold returns a task as it is after one of its events. It leaves old as it was.
func Fold(old *task.Task, e *Event, pos task.Pos) *task.Task {
	var t *task.Task
	if old == nil {
		t = &task.Task{ID: *e.Task, Created: e.Time, Life: task.NoActivity, Internal: e.Type == NoticeSent}
	} else {
		t = new(*old)
	}
	if old != nil || e.Clock.Cursor != 0 {
		t.Life = new(*t.Life)
	}
	if e.Type.IsChange() || old == nil {
		t.Change = pos
		foldChange(t, e)
	} else {
		t.Touched = pos
	}
	if c := e.Clock; c != nil {
		t.Next = c.Next
		if t.Life != task.NoActivity {
			t.Cursor = c.Cursor
		}
	}
	if e.Timeline != nil {
		t.Timeline = e.Timeline
	}
	if e.Run != nil {
		foldRun(t, e, pos)
	}
	return t
}

func foldChange(t *task.Task, e *Event) {
	if e.Run == nil && e.Type != TaskRescheduled {
		t.Updated = e.Time
	}
	if saved := e.Saved; saved != nil {
		t.Definition, t.Number, t.Owner, t.Version = saved.Spec, saved.Number, e.Owner, saved.Version
		if saved.ResetCount {
			t.Used = 0
		}
	}
	if e.SetsPlan() {
		t.Plan = nil
		if e.Clock.Memo != "" || !t.Traits().Once {
			t.Plan = &task.Plan{Memo: e.Clock.Memo}
		}
		if e.Saved != nil {
			t.ScheduleVersion = t.Version
			if t.Pause != nil && t.Pause.Stopped {
				t.Pause = nil
			}
		}
	}
	switch e.Type {
	case TaskPaused, TaskStopped:
		t.Pause, t.Halt = &task.Pause{Since: e.Time, By: e.Actor, Reason: e.Reason, Stopped: e.Type == TaskStopped}, ""
		t.Open = slices.Clone(t.Open)
		for i, r := range t.Open {
			t.Open[i] = new(*r)
			t.Open[i].Forced = false
		}
	case TaskResumed:
		t.Pause, t.Halt = nil, ""
	case TaskDeleted, TaskExpired:
		t.Deleted = true
	}
}

func foldRun(t *task.Task, e *Event, pos task.Pos) {
	r := e.Run
	t.Issued = max(t.Issued, r.Serial)
	i, open := t.Find(r.Serial)
	after := t.Open[i:]
	if open {
		after = after[1:]
	}
	switch e.Type {
	case RunFinished:
		t.Open = slices.Concat(t.Open[:i], after)
		foldRecord(t, e, pos)
		return
	case RunStarted:
		if len(r.Attempts) == 1 && r.Trigger.Scheduled() && !r.Reopened {
			t.Used++
		}
	case RunRetrying:
		r = new(*r)
		r.Attempts = slices.Clone(r.Attempts)
		r.Attempts[len(r.Attempts)-1].Record = pos
	}
	t.Open = slices.Concat(t.Open[:i], []*task.Run{r}, after)
	if e.Rest != nil {
		t.Open, t.Issued = append(t.Open, e.Rest), e.Rest.Serial
	}
	for _, more := range e.More {
		t.Open, t.Issued = append(t.Open, more), more.Serial
	}
}

func foldRecord(t *task.Task, e *Event, pos task.Pos) {
	r := e.Run
	t.Trail = extend(t.Trail, t.Records, pos)
	t.Records++
	if e.V >= 3 {
		t.Scheduled, t.Backfilled = cmp.Or(e.Record.Scheduled, e.Record.Prev), e.Record.Backfill
		if r.Trigger.Scheduled() {
			t.Scheduled = 0
		} else if r.Trigger == task.Backfill {
			t.Backfilled = pos
		}
	}
	t.Recent = t.Recent<<4 | uint64(r.Status.Outcome()+1)
	if len(r.Attempts) > 0 || t.Last.Attempt == 0 {
		t.Last = r.Summary(e.Time) // a time that was passed over does not hide the last real run
	}
	if e.Record.Halt != "" {
		t.Halt = e.Record.Halt
	}
	if r.Reopened {
		reopened := map[uint64]task.Pos{}
		maps.Copy(reopened, t.Reopened)
		reopened[r.Serial] = pos
		t.Reopened = reopened
	}
}
