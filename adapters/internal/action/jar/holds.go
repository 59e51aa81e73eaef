package jar

import (
	"context"
	"maps"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/belfry/belfry/adapters/internal/action"
)

const (
	// leadPerJVM is the time that one core is given to get one JVM ready.
	leadPerJVM = 500 * time.Millisecond
	// minLead comes on top, for fetching the jar and for a busy host.
	minLead = 2 * time.Second
	// defaultLinger is how long after its time a JVM still waits for its run.
	defaultLinger = 10 * time.Second
)

// holds keeps the JVMs that wait for their runs.
type holds struct {
	limit  int
	linger time.Duration
	start  func(context.Context, *action.Job) (*jvm, error)
	// keepers counts the goroutines in keep.
	keepers sync.WaitGroup

	mu     sync.Mutex
	byRun  map[string]*hold
	closed bool
}

// hold is one prepared run. Whoever removes it from byRun decides its fate: take
// gets the JVM, and after anyone else its keeper ends it.
type hold struct {
	job    action.Job
	cancel context.CancelFunc
	// jvm is nil until it has been started. It is guarded by the lock of holds.
	jvm *jvm
}

func newHolds(limit int, start func(context.Context, *action.Job) (*jvm, error)) *holds {
	return &holds{limit: limit, linger: defaultLinger, start: start, byRun: map[string]*hold{}}
}

// identity copies all that shapes a job's process, and leaves out what is given at release.
func identity(job *action.Job) action.Job {
	spec := *job.Action.Jar
	spec.Args, spec.JVMArgs, spec.Env = slices.Clone(spec.Args), slices.Clone(spec.JVMArgs), maps.Clone(spec.Env)
	id := *job
	id.Action.Jar, id.ScheduledAt, id.Output, id.Timeout = &spec, job.ScheduledAt.UTC(), nil, 0
	return id
}

func (h *hold) serves(job *action.Job) bool { return reflect.DeepEqual(h.job, identity(job)) }

func (s *holds) add(job *action.Job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if old := s.byRun[job.RunID]; old != nil {
		if old.serves(job) {
			return
		}
		s.remove(old)
	}
	if s.closed || len(s.byRun) >= s.limit {
		return
	}
	// Each JVM already waiting moves this one's start earlier, which spreads the work.
	lead := minLead + leadPerJVM*time.Duration(len(s.byRun))/time.Duration(runtime.GOMAXPROCS(0))
	ctx, cancel := context.WithDeadline(context.Background(), job.ScheduledAt.Add(s.linger))
	h := &hold{job: identity(job), cancel: cancel}
	s.byRun[job.RunID] = h
	s.keepers.Go(func() { s.keep(ctx, h, time.Until(job.ScheduledAt)-lead) })
}

// keep starts a hold's JVM after wait, and ends it unless it is taken.
func (s *holds) keep(ctx context.Context, h *hold, wait time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(wait):
	}
	if ctx.Err() == nil {
		// A failure is not reported here: the cold start meets it again, and has a run to blame.
		if started, err := s.start(ctx, &h.job); err == nil {
			s.mu.Lock()
			h.jvm = started
			s.mu.Unlock()
			<-ctx.Done()
		}
	}
	s.mu.Lock()
	s.remove(h)
	unused := h.jvm
	s.mu.Unlock()
	if unused != nil {
		unused.close()
	}
}

// remove needs the lock.
func (s *holds) remove(h *hold) {
	if s.byRun[h.job.RunID] == h {
		delete(s.byRun, h.job.RunID)
	}
	h.cancel()
}

// take returns the JVM that was started for exactly this job, or nil.
func (s *holds) take(job *action.Job) *jvm {
	s.mu.Lock()
	defer s.mu.Unlock()
	h := s.byRun[job.RunID]
	if h == nil {
		return nil
	}
	s.remove(h)
	if !h.serves(job) {
		return nil
	}
	taken := h.jvm
	h.jvm = nil
	return taken
}

func (s *holds) discard(taskID string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, h := range s.byRun {
		if h.job.TaskID == taskID {
			s.remove(h)
		}
	}
}

func (s *holds) close() {
	s.mu.Lock()
	s.closed = true
	for _, h := range s.byRun {
		s.remove(h)
	}
	s.mu.Unlock()
	s.keepers.Wait()
}
