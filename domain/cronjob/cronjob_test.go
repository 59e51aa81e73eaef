package cronjob_test

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/belfry/belfry/domain/cronjob"
)

// story is a scheduler whose jobs each write a letter.
type story struct {
	cronjob.Scheduler
	t   *testing.T
	ran string
}

func (s *story) add(
	how func(time.Duration, func()) (*cronjob.Job, error), seconds time.Duration, letter string, then ...func(),
) *cronjob.Job {
	job, err := how(seconds*time.Second, func() {
		s.ran += letter
		for _, f := range then {
			f()
		}
	})
	if err != nil {
		s.t.Fatal(err)
	}
	return job
}

func (s *story) at(second int64, want string) {
	s.t.Helper()
	s.ran = ""
	s.OnNewTime(time.Unix(second, 0))
	if s.ran != want {
		s.t.Fatalf("at %d ran %q, want %q", second, s.ran, want)
	}
}

func TestRules(t *testing.T) {
	for name, tell := range map[string]func(*story){
		"jobs added before the first time count from zero": func(s *story) {
			s.add(s.RunOnce, 5, "a")
			s.at(4, "")
			s.at(5, "a")
			s.at(10, "")
		},
		"the same second does nothing": func(s *story) {
			s.add(s.Run, 1, "a")
			s.add(s.RunOnce, 2, "b")
			s.at(1, "a")
			s.OnNewTime(time.Unix(1, 999_999_999))
			s.at(1, "")
			s.at(2, "ab")
		},
		"a leap runs each job once, in due order, and restarts its interval": func(s *story) {
			s.add(s.Run, 7, "c")
			s.add(s.RunOnce, 3, "a")
			s.add(s.Run, 3, "b")
			s.at(100, "abc")
			s.at(102, "")
			s.at(103, "b")
			s.at(107, "bc")
		},
		"going back restarts repeating jobs and drops one-shots": func(s *story) {
			s.at(100, "")
			s.add(s.Run, 10, "a")
			s.add(s.RunOnce, 10, "b")
			s.at(101, "")
			s.at(50, "")
			s.at(59, "")
			s.at(60, "a")
			s.at(200, "a")
		},
		"a new job may be the earliest": func(s *story) {
			s.add(s.Run, 100, "a")
			s.at(1, "")
			s.add(s.RunOnce, 1, "b")
			s.at(2, "b")
		},
		"removing works however the clock has moved, and twice": func(s *story) {
			a, b := s.add(s.Run, 2, "a"), s.add(s.RunOnce, 2, "b")
			s.at(10, "ab")
			s.at(5, "")
			s.add(s.Run, 2, "c")
			for _, job := range []*cronjob.Job{a, a, b, nil} {
				s.Remove(job)
			}
			s.at(20, "c")
		},
		"another scheduler's job is not removed": func(s *story) {
			other := &story{t: s.t}
			s.add(s.Run, 1, "a")
			s.Remove(other.add(other.Run, 1, "b"))
			s.at(1, "a")
			other.at(1, "b")
		},
		"a job removes itself and one that is due": func(s *story) {
			var a, b *cronjob.Job
			a = s.add(s.Run, 1, "a", func() { s.Remove(a) }, func() { s.Remove(b) })
			b = s.add(s.Run, 2, "b")
			s.at(5, "a")
			s.at(10, "")
		},
		"a job added by a job waits for a later call": func(s *story) {
			s.add(s.RunOnce, 1, "a", func() { s.add(s.RunOnce, 1, "b") })
			s.at(100, "a")
			s.at(101, "b")
		},
		"a job that turns the clock back ends the call": func(s *story) {
			s.add(s.RunOnce, 1, "a", func() { s.OnNewTime(time.Unix(10, 0)) })
			s.add(s.Run, 2, "b")
			s.at(100, "a")
			s.at(12, "b")
		},
		"a panic loses no other job": func(s *story) {
			s.add(s.RunOnce, 1, "a", func() { panic("broken job") })
			s.add(s.RunOnce, 2, "b")
			func() {
				defer func() { _ = recover() }()
				s.at(5, "never reached")
			}()
			s.at(6, "b")
		},
		"a fraction is rounded up": func(s *story) {
			if _, err := s.RunOnce(1500*time.Millisecond, func() { s.ran += "a" }); err != nil {
				s.t.Fatal(err)
			}
			s.at(1, "")
			s.at(2, "a")
		},
	} {
		t.Run(name, func(t *testing.T) { tell(&story{t: t}) })
	}
}

func TestRefusals(t *testing.T) {
	var s cronjob.Scheduler
	for _, interval := range []time.Duration{-time.Second, 0, time.Second - 1} {
		if _, err := s.Run(interval, func() {}); !errors.Is(err, cronjob.ErrInterval) {
			t.Errorf("%v: got %v", interval, err)
		}
	}
	if _, err := s.RunOnce(time.Second, nil); !errors.Is(err, cronjob.ErrNoFunction) {
		t.Errorf("no function: got %v", err)
	}
}

func TestConcurrentCallers(t *testing.T) {
	const callers, each = 8, 500
	for _, rewinding := range []bool{false, true} {
		var s cronjob.Scheduler
		var runs [callers * each]atomic.Int32
		var removedRan atomic.Bool
		var all sync.WaitGroup
		for caller := range callers {
			all.Go(func() {
				for i := range each {
					_, _ = s.RunOnce(time.Second, func() { runs[caller*each+i].Add(1) })
					far, _ := s.Run(time.Hour, func() { removedRan.Store(true) })
					if rewinding || caller == 0 { // several clocks at once go back and forth
						s.OnNewTime(time.Unix(int64(i), 0))
					}
					s.Remove(far)
				}
			})
		}
		all.Wait()
		s.OnNewTime(time.Unix(1e6, 0))
		if removedRan.Load() {
			t.Error("a removed job ran")
		}
		for i := range runs {
			if n := runs[i].Load(); n > 1 || n == 0 && !rewinding {
				t.Fatalf("rewinding %v: one-shot %d ran %d times", rewinding, i, n)
			}
		}
	}
}

func BenchmarkIdleTick(b *testing.B) {
	for _, jobs := range []int{1000, 1_000_000} {
		b.Run(fmt.Sprint(jobs), func(b *testing.B) {
			var s cronjob.Scheduler
			for range jobs {
				_, _ = s.Run(250*365*24*time.Hour, func() { b.Fatal("an idle job ran") })
			}
			for second := int64(1); b.Loop(); second++ {
				s.OnNewTime(time.Unix(second, 0))
			}
		})
	}
}
