package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/host"
	"github.com/shirou/gopsutil/v4/mem"

	"github.com/belfry/belfry/cmd/belfry-bench/report"
	"github.com/belfry/belfry/cmd/belfry-bench/sink"
)

var workloadNames = []string{"burst", "burst-large", "punctuality", "contended", "create", "recurring", "jar", "size", "pending", "sweep"}

// bench is one run of the benchmark.
type bench struct {
	options
	dir  string
	sink sink.Client
	// nextID rises over the whole run, so that a job that comes late cannot pass for another.
	nextID int
	// sizes is the numbers of pending jobs at which a store is measured, rising.
	sizes []int

	peers, recurring, growth *report.Table
	// remarks tell of what was skipped or broke off.
	remarks []string
	broken  bool
}

func newBench(o options) *bench {
	b := &bench{options: o}
	b.sizes = []int{b.scaled(10_000), b.scaled(100_000), b.scaled(1_000_000)}
	sizes := []string{report.Count(b.sizes[0]), report.Count(b.sizes[1]), report.Count(b.sizes[2])}
	b.peers = &report.Table{
		Title: "Beside the peers", Columns: []string{belfryName, riverName, bullName, asynqName, bareName},
		Subject: belfryName, Rivals: []string{riverName, bullName, asynqName}, Progress: os.Stderr,
	}
	b.recurring = &report.Table{
		Title:   report.Count(b.scaled(recurringTasks)) + " cron and RRULE tasks, each every 10 s",
		Columns: []string{belfryName}, Subject: belfryName, Progress: os.Stderr,
	}
	b.growth = &report.Table{
		Title: "Belfry, by the number of pending tasks", Columns: sizes,
		Subject: sizes[2], Rivals: sizes[:1], Growth: true, Progress: os.Stderr,
	}
	return b
}

func (b *bench) scaled(n int) int { return int(math.Round(float64(n) * b.scale)) }

func (b *bench) wants(workload string) bool { return slices.Contains(b.only, workload) }

// plan makes count new jobs, from start and step apart.
func (b *bench) plan(count int, start time.Time, step time.Duration) plan {
	b.nextID += count
	return plan{
		URL: string(b.sink) + sink.JobPath, Queue: mainQueue,
		First: b.nextID - count, Count: count, Start: start.UnixMilli(), Step: step.Milliseconds(),
	}
}

func (b *bench) run(ctx context.Context) (err error) {
	if b.dir, err = os.MkdirTemp(b.parentDir, "belfry-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	address, err := freeAddress()
	// PostgreSQL may run as another user, who must be able to pass through.
	if err = errors.Join(err, os.Chmod(b.dir, 0o711)); err != nil {
		return err
	}
	sinks := &group{dir: b.dir}
	defer sinks.stop()
	if err := sinks.launchSelf(role{Name: "sink", Address: address}); err != nil {
		return err
	}
	b.sink = sink.Client("http://" + address)

	all, stores := []string{"belfry", "river", "bullmq", "asynq", "bare"}, []string{"belfry", "river", "bullmq", "asynq"}
	ours, contending := all[:1], all[:1]
	if b.thorough {
		contending = stores
	}
	for _, w := range []struct {
		name    string
		wanted  bool
		systems []string
		measure func(context.Context, contender) error
	}{
		{"burst", b.wants("burst") || b.wants("burst-large"), all, b.bursts},
		{"punctuality", b.wants("punctuality"), all, b.punctuality},
		{"contended", b.wants("contended"), contending, b.contended},
		{"create", b.wants("create"), stores, b.creates},
		{"recurring", b.wants("recurring"), ours, b.recur},
		{"jar", b.wants("jar"), ours, b.jars},
		{"size", b.wants("size") || b.wants("pending") || b.wants("sweep"), stores, b.loaded},
	} {
		start := time.Now()
		for _, c := range contenders {
			if w.wanted && slices.Contains(w.systems, c.flag) && slices.Contains(b.systems, c.flag) {
				err := w.measure(ctx, c)
				if ctx.Err() != nil {
					return ctx.Err()
				}
				b.remark(w.name, c.name, err)
			}
		}
		if w.wanted {
			fmt.Fprintf(os.Stderr, "%s took %v\n\n", w.name, time.Since(start).Round(time.Second))
		}
	}
	if b.broken || b.peers.Failed(belfryName) || b.recurring.Failed(belfryName) || b.growth.Failed(b.growth.Columns...) {
		return errors.New("some runs failed: see the notes under the tables")
	}
	return nil
}

// remark notes why a workload did not run to its end, if it did not.
func (b *bench) remark(workload, system string, err error) {
	if err == nil {
		return
	}
	text := fmt.Sprintf("%s, %s: broke off: %v", system, workload, err)
	if errors.Is(err, errMissing) {
		text = fmt.Sprintf("%s, %s: not measured, because %v", system, workload, err)
	} else {
		b.broken = true
	}
	fmt.Fprintln(os.Stderr, text)
	b.remarks = append(b.remarks, strings.Join(strings.Fields(text), " "))
}

func (b *bench) markdown() string {
	text := hardware() + " One run, with every store fsyncing. A cell is a median, with the range if it was repeated. " +
		"Beside the peers, a ratio is how many times better Belfry is than the best that passed the check.\n\n" +
		b.peers.Markdown() + b.recurring.Markdown() + b.growth.Markdown()
	for _, remark := range b.remarks {
		text += "- " + remark + "\n"
	}
	return text
}

// hardware describes the machine, leaving out what it will not tell.
func hardware() string {
	line := fmt.Sprintf("%d cores", runtime.NumCPU())
	if info, err := cpu.Info(); err == nil && len(info) > 0 {
		line += " of " + info[0].ModelName
	}
	if memory, err := mem.VirtualMemory(); err == nil {
		line += fmt.Sprintf(", %.0f GiB", float64(memory.Total)/(1<<30))
	}
	kernel, _ := host.KernelVersion()
	return fmt.Sprintf("%s, %s/%s %s, shared by store, worker, client and sink.", line, runtime.GOOS, runtime.GOARCH, kernel)
}
