// Package cronjob runs functions at intervals inside a program, on a clock that
// the caller drives. It never reads the system's time and starts no goroutine.
// Nothing is stored: work that must outlive the process belongs on the server.
package cronjob

import (
	"errors"
	"sync"
	"time"

	"github.com/belfry/belfry/domain/due"
)

// The refusals of Run and RunOnce.
var (
	ErrInterval   = errors.New("cronjob: an interval must be at least one second")
	ErrNoFunction = errors.New("cronjob: the function is nil")
)

// Job is a handle for Remove. Its interval cannot be changed.
type Job struct {
	entry   due.Entry
	seconds int64
	repeats bool
	fn      func()
}

// Scheduler holds jobs. The zero value is ready for use, with its clock at Unix
// time 0. Its methods may be called from any goroutine, and from any job.
type Scheduler struct {
	mu    sync.Mutex
	now   int64
	queue due.Queue
	jobs  map[uint64]*Job
	added uint64
	// quietUntil is never after the earliest due time, so an idle tick need not look at the queue.
	quietUntil int64
	// rewinds tells a tick that is under way that the clock has gone back.
	rewinds uint64
}

// Run adds a job that runs each time its interval has passed. A fraction of a
// second is rounded up.
func (s *Scheduler) Run(interval time.Duration, fn func()) (*Job, error) {
	return s.add(interval, &Job{fn: fn, repeats: true})
}

// RunOnce adds a job that runs once, when its interval has passed.
func (s *Scheduler) RunOnce(interval time.Duration, fn func()) (*Job, error) {
	return s.add(interval, &Job{fn: fn})
}

func (s *Scheduler) add(interval time.Duration, job *Job) (*Job, error) {
	switch {
	case interval < time.Second:
		return nil, ErrInterval
	case job.fn == nil:
		return nil, ErrNoFunction
	}
	job.seconds = int64((interval-1)/time.Second) + 1
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.jobs == nil {
		s.jobs = map[uint64]*Job{}
	}
	s.added++
	job.entry.ID = s.added
	s.jobs[s.added] = job
	s.arm(job)
	return job, nil
}

func (s *Scheduler) arm(job *Job) {
	job.entry.At = s.now + job.seconds
	s.queue.Add(job.entry)
	s.quietUntil = min(s.quietUntil, job.entry.At)
}

// Remove keeps a job from running again. It does not wait for a run that has
// begun. A job that is nil, gone or another scheduler's is ignored.
func (s *Scheduler) Remove(job *Job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if job != nil && s.jobs[job.entry.ID] == job {
		s.queue.Remove(job.entry)
		delete(s.jobs, job.entry.ID)
	}
}

// OnNewTime sets the clock, to the second. The same second again does nothing.
//
// A later time runs each due job once, however many of its intervals have
// passed, on the caller's goroutine: in due order, and then in the order of
// adding. A repeating job is next due one interval after the new time. Calls
// that overlap share the due jobs, so a slow job can overlap its own next run.
//
// An earlier time runs nothing. Repeating jobs start again from it, and
// one-shots are dropped.
func (s *Scheduler) OnNewTime(t time.Time) {
	now := t.Unix()
	rewinds, busy := s.set(now)
	if !busy {
		return
	}
	for job := s.take(now, rewinds); job != nil; job = s.take(now, rewinds) {
		job.fn()
	}
}

// set moves the clock, and reports whether jobs may have come due.
func (s *Scheduler) set(now int64) (rewinds uint64, busy bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.now
	s.now = now
	if now < before {
		s.rewinds++
		s.queue = due.Queue{}
		for id, job := range s.jobs {
			if job.repeats {
				s.arm(job)
			} else {
				delete(s.jobs, id)
			}
		}
	}
	return s.rewinds, now > before && now >= s.quietUntil
}

// take hands out one job at a time, so that each sees what those before it removed.
func (s *Scheduler) take(now int64, rewinds uint64) *Job {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.rewinds != rewinds {
		return nil
	}
	entry, ok := s.queue.Pop(now)
	if !ok {
		first, _ := s.queue.First()
		s.quietUntil = first.At
		return nil
	}
	job := s.jobs[entry.ID]
	if job.repeats {
		s.arm(job)
	} else {
		delete(s.jobs, entry.ID)
	}
	return job
}
