// Package jar performs the jar action: java -jar in a fresh JVM, in the sandbox.
// When it is told of a run ahead of time, it starts that JVM early and holds it
// just short of the job's own code.
package jar

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/belfry/belfry/adapters/internal/action"
	"github.com/belfry/belfry/adapters/internal/action/sandbox"
	"github.com/belfry/belfry/domain/task"
)

// minFetchTime is what a fetch gets even under a shorter timeout, which is the
// job's own and begins with its JVM.
const minFetchTime = 5 * time.Minute

// Config is what a Runner needs.
type Config struct {
	// Java is a path from FindJava.
	Java    string
	Sandbox *sandbox.Sandbox
	// CacheDir lies under the data folder. New empties what an earlier Runner left there.
	CacheDir string
	// Fetch writes the bytes of the jar with that digest.
	Fetch func(ctx context.Context, digest string, w io.Writer) error
	// Space, if set, fails while the cache's disk is nearly full. Jars that are not in use are then dropped.
	Space func() error
	// MaxHeld caps the JVMs that wait for their time, at 40 to 75 MB each. Zero
	// means four for each core and at most 32, and a negative number holds none.
	MaxHeld int
}

// Runner runs jars. It is safe for concurrent use.
type Runner struct {
	java    string
	box     *sandbox.Sandbox
	cache   *cache
	classes classLists
	// agent is the path of the jar that holds a JVM.
	agent string
	// agentMu guards agentWritten.
	agentMu      sync.Mutex
	agentWritten bool
	holds        *holds
}

// New returns a Runner, which must be closed.
func New(cfg Config) (*Runner, error) {
	dir, err := filepath.Abs(cfg.CacheDir)
	if err != nil || cfg.CacheDir == "" {
		return nil, fmt.Errorf("%q is no folder for the jar cache", cfg.CacheDir)
	}
	r := &Runner{
		java: cfg.Java, box: cfg.Sandbox, agent: filepath.Join(dir, "belfry-hold.jar"),
		cache: &cache{
			dir: filepath.Join(dir, "sha256"), fetch: cfg.Fetch, space: cfg.Space, limit: maxCached, jars: map[string]*cachedJar{},
		},
		classes: classLists{lists: map[classKey][]byte{}},
	}
	// Nothing is written until a jar runs, so that a server starts on a full disk.
	if err := os.RemoveAll(r.cache.dir); err != nil {
		return nil, fmt.Errorf("empty the jar cache: %w", err)
	}
	if !canHold(homeOf(cfg.Java)) || !safeInOptions(dir) {
		cfg.MaxHeld = -1
	}
	r.holds = newHolds(cmp.Or(cfg.MaxHeld, min(4*runtime.GOMAXPROCS(0), 32)), r.startHeld)
	return r, nil
}

// Prepare hints that job is about to be due, and returns at once. None of the
// job's code runs before Run, which starts cold if the job has changed since.
func (r *Runner) Prepare(job *action.Job) {
	if holdable(job.Action.Jar) {
		r.holds.add(job)
	}
}

// Discard ends the JVMs held for a task.
func (r *Runner) Discard(taskID string) { r.holds.discard(taskID) }

// Close ends all held JVMs and waits until they are gone. It leaves running jobs to their contexts.
func (r *Runner) Close() { r.holds.close() }

// Run performs one attempt.
func (r *Runner) Run(ctx context.Context, job *action.Job) action.Result {
	if held := r.holds.take(job); held != nil {
		result, released := held.process.Release(ctx, job.Timeout, job.Output)
		if result.Outcome == action.Succeeded || result.Outcome == action.Failed && released {
			r.classes.learn(job, held.process.Scratch)
		}
		held.close()
		if released {
			return result
		}
		// The JVM died waiting. A cold start works, or shows the user why not.
	}
	cold, err := r.reserve(ctx, job)
	if err != nil {
		if ctx.Err() != nil {
			return action.Result{Outcome: action.Stopped, Reason: "stopped"}
		}
		return sandbox.Refusal(err)
	}
	defer cold.close()
	if err := cold.process.Start(r.program(job, cold)); err != nil {
		return sandbox.Refusal(err)
	}
	result, _ := cold.process.Release(ctx, job.Timeout, job.Output)
	return result
}

// jvm is an attempt's process and its claim on the cached jar.
type jvm struct {
	process *sandbox.Process
	jar     *cachedJar
	cache   *cache
}

func (v *jvm) close() {
	v.process.Close()
	v.cache.release(v.jar)
}

func (r *Runner) reserve(ctx context.Context, job *action.Job) (*jvm, error) {
	process, err := r.box.Reserve(job)
	if err != nil {
		return nil, err
	}
	if job.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, max(job.Timeout, minFetchTime))
		defer cancel()
	}
	jar, err := r.cache.acquire(ctx, job.JarDigest)
	if err != nil {
		process.Close()
		return nil, fmt.Errorf("fetch the jar: %w", err)
	}
	return &jvm{process: process, jar: jar, cache: r.cache}, nil
}

// program is the command line of a cold start, after any options given here.
func (r *Runner) program(job *action.Job, v *jvm, options ...string) sandbox.Program {
	spec, home := job.Action.Jar, homeOf(r.java)
	env := task.Env{"JAVA_HOME": home}
	maps.Copy(env, spec.Env)
	// The JVM heeds neither HOME nor TMPDIR. It finds both unaided only where it
	// has a root of its own. A task's own options come later, and win.
	if v.process.Temp != "/tmp" {
		options = append(options, "-Duser.home="+v.process.Home, "-Djava.io.tmpdir="+v.process.Temp)
	}
	return sandbox.Program{
		Argv: slices.Concat([]string{r.java}, options, spec.JVMArgs, []string{"-jar", v.jar.path}, spec.Args),
		Env:  env, Dir: spec.Dir, Reads: []string{home, v.jar.path},
	}
}
