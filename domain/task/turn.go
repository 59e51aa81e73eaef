package task

import "hash/fnv"

// MaxOpen bounds a task's open runs. Past it, due times wait as one range and
// users' requests are refused.
const MaxOpen = 1000

// Held reports whether a pause keeps the run from starting.
func (t *Task) Held(r *Run) bool {
	return t.Halt != "" || t.Pause != nil && !r.Forced
}

// Continues reports whether the task's next due time comes straight after the
// run's last, in the same schedule, so that the run's range can take it in.
func (t *Task) Continues(r *Run) bool { return r.Last() == t.Cursor && r.Version >= t.ScheduleVersion }

// InTurn returns the waiting runs that no pause and no other run of the task
// holds back. Each may start once its ReadyAt has come.
func (t *Task) InTurn() []*Run {
	if t.Deleted || len(t.Open) == 0 {
		return nil
	}
	if len(t.Open) == 1 {
		if r := t.Open[0]; r.Waiting() && r.Cancel == nil && !t.Held(r) {
			return t.Open
		}
		return nil
	}
	allow := t.Traits().Overlap == OverlapAllow
	var free []*Run
	var first *Run // of those that go one at a time
	for _, r := range t.Open {
		switch {
		case r.Status != Running && (!r.Waiting() || r.Cancel != nil || t.Held(r)):
		case allow && (r.Trigger == OnSchedule || r.Trigger == Manual):
			if r.Waiting() && (r.Count == 0 || len(t.Open) < MaxOpen) {
				free = append(free, r)
			}
		case first == nil || r.ahead(first):
			first = r
		}
	}
	if first != nil && first.Waiting() {
		free = append(free, first)
	}
	return free
}

// Blocker returns the unfinished run whose turn it is, or nil.
func (l *Life) Blocker() (first *Run) {
	for _, r := range l.Open {
		if r.Status.Unfinished() && (first == nil || r.ahead(first)) {
			first = r
		}
	}
	return first
}

// ahead orders runs that go one at a time: one that has begun keeps its turn
// through its retries, and the rest go oldest first.
func (r *Run) ahead(other *Run) bool {
	if (r.Status == Running) != (other.Status == Running) {
		return r.Status == Running
	}
	if r.Status != other.Status {
		return r.Status == Retrying
	}
	return r.At < other.At
}

// NewRun makes the task's next run. Its id depends only on the task, its
// serial and born, so a scheduled run's id is known before it is due.
func (t *Task) NewRun(trigger Trigger, at, born Instant) *Run {
	serial := t.Issued + 1
	r := &Run{ID: t.RunID(serial, born), Serial: serial, Version: t.Version, Trigger: trigger, Status: Queued, At: at}
	if jitter := t.Traits().Jitter.Microseconds(); jitter > 0 && trigger == OnSchedule {
		h := fnv.New64a()
		h.Write(r.ID[:])
		r.NotBefore = at + Instant(h.Sum64()%uint64(jitter+1))
	}
	return r
}
