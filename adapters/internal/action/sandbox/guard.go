package sandbox

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/belfry/belfry/adapters/internal/action"
	"github.com/belfry/belfry/adapters/internal/node/datadir"
)

const (
	// lately is how far back a change to a file counts as recent.
	lately = 30 * time.Second
	// banTime keeps a task that fills the disk at one stroke from doing so at every run.
	banTime = 10 * time.Minute
)

// diskGuard stops the jobs that would fill the disk. While there is plenty of
// room it only reads the free space; files are measured in a shortage alone.
type diskGuard struct {
	disk *datadir.Disk

	mu sync.Mutex
	// tasks holds, by folder, those that are running or that something is known of.
	tasks map[string]*watchedTask
	// shortage counts the shortages that have ended, and short says that another is on.
	shortage int
	short    bool
}

type watchedTask struct {
	home string
	// users counts its runs from admit to finish. The guard's lock covers it.
	users int

	// mu is held while its files are measured.
	mu   sync.Mutex
	runs []*watchedRun
	// growth is nil until it has been measured in the shortage of that number.
	growth   *growth
	shortage int
	// stopped says that it went past its allowance.
	stopped bool
	// No run of bannedVersion starts before bannedUntil.
	bannedVersion uint32
	bannedUntil   time.Time
}

// watchedRun is one job under the guard.
type watchedRun struct {
	guard      *diskGuard
	task       *watchedTask
	version    uint32
	dir        string
	supervisor int
	kill       func()
	began      time.Time
	// writesOutside says that it could have moved a file from elsewhere into its folder.
	writesOutside bool
	// last is the reading before the current one.
	last reading
	// verdict is set once its task is found to be filling the disk.
	verdict atomic.Pointer[verdict]
}

type verdict struct {
	figures string
	// large says that the task took enough to have used up the reserve by itself.
	large bool
}

// read also returns the number of the shortage that is on, or that would be next.
func (g *diskGuard) read() (now reading, shortage int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	now = reading{free: g.disk.Free(), reserve: g.disk.Reserve()}
	if g.short && !now.short() {
		g.shortage++
	}
	g.short = now.short()
	return now, g.shortage
}

// admit puts a job under the guard, or says why it may not start. Unless it fails, call finish.
func (g *diskGuard) admit(p *Process) (*watchedRun, error) {
	g.mu.Lock()
	t := g.tasks[p.Home]
	if t == nil {
		t = &watchedTask{home: p.Home}
		g.tasks[p.Home] = t
	}
	t.users++
	g.mu.Unlock()
	run := &watchedRun{
		guard: g, task: t, version: p.version, dir: p.runDir, supervisor: p.supervisor.Process.Pid, began: fileClock(),
		writesOutside: p.plan.Isolation == none || slices.ContainsFunc(p.plan.Grants, func(m mount) bool { return m.Writable }),
		// A supervisor kills its job at once when this pipe closes. A grace would be spent writing.
		kill: func() { _ = p.control.Close() },
	}
	if err := run.enter(); err != nil {
		run.leave()
		return nil, err
	}
	return run, nil
}

func (run *watchedRun) enter() error {
	t := run.task
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.bannedVersion == run.version && time.Now().Before(t.bannedUntil) {
		return fmt.Errorf("not started, because an earlier run filled the disk; the task may run again once it is changed, or in %s",
			time.Until(t.bannedUntil).Round(time.Second))
	}
	t.runs = append(t.runs, run)
	now := run.read()
	run.last = now
	if !now.short() || t.growth != nil && !t.stopped {
		return nil
	}
	now = run.measure()
	r, over := t.growth.excess(now)
	if t.stopped && over {
		return fmt.Errorf("not started, because it has been filling the disk: %s; free some space, or delete the task", t.describe(r, now))
	}
	t.stopped = false
	return nil
}

// read forgets what the task took in an earlier shortage. Its lock must be held.
func (run *watchedRun) read() reading {
	now, shortage := run.guard.read()
	if t := run.task; t.shortage != shortage {
		t.shortage, t.growth, t.stopped = shortage, nil, false
	}
	return now
}

// measure brings the task's growth up to date, and returns the disk's state at its end. Its lock must be held.
func (run *watchedRun) measure() (now reading) {
	t := run.task
	grown := func(u usage) growth {
		now, _ = run.guard.read()
		if t.growth == nil {
			return firstGrowth(u, run.last, now)
		}
		return t.growth.next(u, now, t.stopped)
	}
	since := fileClock().Add(-lately)
	if since.Before(run.began) {
		since = run.began
	}
	// Millions of files take longer to count than a job needs to use up the rest.
	u := measure(t.home, t.runs, since, func(soFar usage) bool {
		_, over := grown(soFar).excess(now)
		return over && t.growth == nil
	})
	t.growth = new(grown(u))
	return now
}

func (t *watchedTask) describe(r datadir.Resource, now reading) string {
	return fmt.Sprintf("the task's files take %s, %s are free, and %s are kept in reserve",
		r.Format(t.growth.total[r]), r.Format(now.free[r]), r.Format(now.reserve[r]))
}

// watch checks the job until it has ended.
func (run *watchedRun) watch(ended <-chan struct{}) {
	for run.verdict.Load() == nil {
		select {
		case <-ended:
			run.check() // it may have been quicker than any check
			return
		case <-time.After(run.last.gap()):
			run.check()
		}
	}
}

// check kills the task's jobs if its files are past its allowance, and still growing.
func (run *watchedRun) check() {
	t := run.task
	t.mu.Lock()
	defer t.mu.Unlock()
	now := run.read()
	defer func() { run.last = now }()
	if !now.short() || t.growth != nil && !t.growth.stale(now) {
		return
	}
	var earlier datadir.Amount
	if t.growth != nil {
		earlier = t.growth.total
	}
	now = run.measure()
	r, over := t.growth.excess(now)
	if !over || t.growth.total[r] <= earlier[r] {
		return
	}
	t.stopped = true
	v := &verdict{figures: t.describe(r, now), large: t.growth.total[r]-t.growth.base[r] >= now.reserve[r]/4}
	for _, other := range t.runs {
		other.verdict.CompareAndSwap(nil, v)
		other.kill()
	}
}

// finish follows watch, once the job has ended. It puts the guard's part into the result.
func (run *watchedRun) finish(result action.Result) action.Result {
	defer run.leave()
	v := run.verdict.Load()
	if v == nil {
		return result
	}
	var undone string
	if v.large {
		undone = run.freeReserve()
	}
	switch {
	case result.Outcome == action.Stopped && result.Reason == executorGone:
		result.Reason = "killed, because it was filling the disk: " + v.figures
	case result.Outcome == action.Failed:
		result.Reason += "; it was filling the disk: " + v.figures
	case result.Outcome == action.Succeeded && undone != "":
		result.Reason = "it filled the disk: " + v.figures
	default:
		return result
	}
	result.Outcome = action.Failed
	result.Reason += undone
	return result
}

// freeReserve undoes what a job did that was too quick to be stopped, as fallocate is. If that
// cost a file, it returns the words for the reason. A new file may hold the only copy
// of older data, so one is removed only where no run could start otherwise.
func (run *watchedRun) freeReserve() string {
	t := run.task
	t.mu.Lock()
	defer t.mu.Unlock()
	if !run.last.inReserve() && !run.read().inReserve() {
		return ""
	}
	t.bannedVersion, t.bannedUntil = run.version, time.Now().Add(banTime)
	_ = removeTree(run.dir) // Close tries again
	releaseUnwritten(t.home, run.began)
	now := run.read()
	free, reserve := now.free[datadir.Bytes], now.reserve[datadir.Bytes]
	if run.writesOutside || free >= reserve/4 || !removeLargest(t.home, run.began, reserve-free) {
		return ""
	}
	return "; so that other runs can start, the largest new file in its folder was removed"
}

func (run *watchedRun) leave() {
	g, t := run.guard, run.task
	t.mu.Lock()
	defer t.mu.Unlock()
	t.runs = slices.DeleteFunc(t.runs, func(other *watchedRun) bool { return other == run })
	g.mu.Lock()
	defer g.mu.Unlock()
	t.users--
	if t.users == 0 && t.growth == nil && time.Now().After(t.bannedUntil) {
		delete(g.tasks, t.home)
	}
}

// forget drops what is known of a folder that has been removed.
func (g *diskGuard) forget(home string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.tasks, home)
}
