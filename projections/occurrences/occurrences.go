// Package occurrences projects the tasks onto the time line: it holds each one's
// next due time, and yields them in order. It is rebuilt when a writer takes over.
package occurrences

import (
	"github.com/belfry/belfry/domain/due"
	"github.com/belfry/belfry/domain/task"
)

// Stream is the due times that are to come. The zero value is empty.
type Stream struct{ queue due.Queue }

// Follow takes a change of a task, either side of which may be nil, and reports whether its due time was affected.
func (s *Stream) Follow(old, t *task.Task) bool {
	was, is := old.Due(), t.Due()
	if was == is && (is == 0 || old.Change == t.Change) {
		return false
	}
	if was != 0 {
		s.queue.Remove(old.Entry(was))
	}
	if is != 0 {
		s.queue.Add(t.Entry(is))
	}
	return true
}

// Take removes a task that is due by now: the oldest, except that a large burst makes way for others.
func (s *Stream) Take(now task.Instant) (number uint64, ok bool) {
	e, ok := s.queue.Take(int64(now))
	return e.ID, ok
}

// PutBack returns a task that was taken and is still due.
func (s *Stream) PutBack(t *task.Task) { s.queue.Add(t.Entry(t.Next)) }

// Next is the earliest due time, or zero.
func (s *Stream) Next() task.Instant {
	e, _ := s.queue.First()
	return task.Instant(e.At)
}
