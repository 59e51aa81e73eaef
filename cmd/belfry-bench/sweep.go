package main

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/belfry/belfry/cmd/belfry-bench/report"
	"github.com/belfry/belfry/cmd/belfry-bench/sink"
)

const (
	// needles is less than a page, so a filter that looks for them cannot stop early.
	needles = 20
	// finished is more than any page shows, so that the lists of runs are the same at every size.
	finished = 600
	// A request is timed up to this often, until the time for it has gone.
	requestRepeats, requestTime = 15, 300 * time.Millisecond
)

// probe is one request. In it {run} stands for a run's id, {sink} for the sink's
// URL, {since} for a time after the load, and {n} for a number new each time.
type probe struct{ route, body string }

// lists is one page of each list.
var lists = []probe{
	{route: "GET /v1/tasks"}, {route: "GET /v1/runs"}, {route: "GET /v1/tasks/needle-0/runs"}, {route: "GET /v1/events"},
	{route: "GET /v1/queues"}, {route: "GET /v1/jars"}, {route: "GET /v1/calendars"}, {route: "GET /v1/secrets"},
	{route: "GET /v1/users"}, {route: "GET /v1/keys"},
}

// pages is the other reads, which like the lists should not slow down with the number of tasks.
var pages = []probe{
	{route: "GET /v1/tasks?newest=true"}, {route: "GET /v1/tasks?status=active"}, {route: "GET /v1/tasks?status=paused"},
	{route: "GET /v1/tasks?label=team=finance"}, {route: "GET /v1/tasks?queue=needles"}, {route: "GET /v1/tasks?q=needle"},
	{route: "GET /v1/tasks/needle-0"}, {route: "GET /v1/tasks/needle-0?as_of={since}"},
	{route: "GET /v1/tasks/needle-0/occurrences"}, {route: "GET /v1/tasks/needle-0/why?at={since}"},
	{route: "GET /v1/runs?status=succeeded"}, {route: "GET /v1/runs?status=failed"}, {route: "GET /v1/runs/{run}"},
	{route: "GET /v1/events?task=needle-0"}, {route: "GET /v1/events?actor=admin"}, {route: "GET /v1/events?type=task.paused"},
	{route: "GET /v1/events?since={since}"}, {route: "GET /v1/events?until={since}"}, {route: "GET /v1/events?runs=true&since={since}"},
	{"POST /v1/schedules/preview", `{"schedule":{"cron":"0 18 LW * *","timezone":"Europe/Lisbon"},"count":100}`},
	{route: "GET /v1/cluster"}, {route: "GET /metrics"},
	{route: "GET /ui/"}, {route: "GET /ui/tasks"}, {route: "GET /ui/tasks/needle-0"}, {route: "GET /ui/runs"},
	{route: "GET /ui/runs/{run}"}, {route: "GET /ui/audit"},
	{"POST /task", `{"fileName":"small","taskType":"RunOnce","startDateAndTime":"2099-06-16 15:00:00"}`},
	{route: "GET /task?limit=100"}, {route: "GET /file"},
	{"POST /api/jobs", `{"name":"job","url":"{sink}/job","schedule_type":"once","schedule_value":86400}`},
	{route: "GET /api/jobs"},
	{"POST /scheduler/create-event", `{"scheduledDate":"2099-06-16T15:00:00Z","type":"eventA","id":"{n}"}`},
}

// sweep times the lists of a filled server, and if wide every other interface. A step that fails stops no other.
func (b *bench) sweep(ctx context.Context, s *belfry, column string, wide bool) error {
	fill, err := b.plant(ctx, s)
	if err != nil {
		return fmt.Errorf("prepare the sweep: %w", err)
	}
	for _, p := range lists {
		b.probe(ctx, s, column, p, fill)
	}
	if !wide {
		return nil
	}
	b.remark("console", belfryName, s.openConsole(ctx))
	for _, p := range pages {
		b.probe(ctx, s, column, p, fill)
	}
	step := func(name string, do func() error) {
		start := time.Now()
		err := do()
		b.growth.Add(report.Figure{Name: name + ", s"}, column, time.Since(start).Seconds(), err)
	}
	run := func(args ...string) func() error {
		return func() error {
			_, err := output(s.command(ctx, args...))
			return err
		}
	}
	// The upload comes last, or its bytes would be most of the backup.
	step("`belfry backup`", run("backup", filepath.Join(s.dir, "backup")))
	step("`belfry audit rebuild`", run("audit", "rebuild"))
	size := b.scaled(300_000_000)
	path, err := writeJar(s.dir, size)
	if err == nil {
		step("Upload of a jar of "+report.Number(float64(size)/1e6)+" MB", func() error { return s.upload(ctx, "large", path) })
	}
	return err
}

// probe adds the median time of a request.
func (b *bench) probe(ctx context.Context, s *belfry, column string, p probe, fill *strings.Replacer) {
	figure := report.Figure{Name: "`" + p.route + "`, ms", Target: report.Target{Within: 2}}
	var times []float64
	for begun := time.Now(); len(times) < requestRepeats && time.Since(begun) < requestTime; {
		route, body := fill.Replace(p.route), strings.ReplaceAll(fill.Replace(p.body), "{n}", fmt.Sprint(len(times)))
		start := time.Now()
		if err := s.call(ctx, route, body, nil); err != nil {
			b.growth.Add(figure, column, math.NaN(), err)
			return
		}
		times = append(times, milliseconds(time.Since(start)))
	}
	b.growth.Add(figure, column, report.Median(times), nil)
}

// plant adds what the probes look for, after all the other tasks, and returns what their placeholders stand for.
func (b *bench) plant(ctx context.Context, s *belfry) (*strings.Replacer, error) {
	for i := range needles {
		path := fmt.Sprintf("/v1/tasks/needle-%d", i)
		task := appendAction([]byte(`{"schedule":{"cron":"0 0 29 2 *"},"queue":"needles","labels":{"team":"finance"},`),
			string(b.sink)+sink.JobPath, i)
		if err := errors.Join(s.call(ctx, "PUT "+path, string(task), nil), s.call(ctx, "POST "+path+"/pause", "", nil)); err != nil {
			return nil, err
		}
	}
	since := time.Now().UTC().Format(time.RFC3339Nano)
	before, err := s.counts(ctx)
	if err != nil {
		return nil, err
	}
	var run struct{ ID string }
	small, jarErr := writeJar(s.dir, 0)
	_, createErr := s.create(ctx, b.plan(finished, time.Now(), 0), inBulk)
	if err := errors.Join(jarErr, createErr, s.upload(ctx, "small", small), s.call(ctx, "POST /v1/tasks/needle-0/run", "", &run)); err != nil {
		return nil, err
	}
	err = poll(ctx, 20*time.Millisecond, patience, func() (bool, error) {
		now, err := s.counts(ctx)
		return now.Done > before.Done+finished, err
	})
	return strings.NewReplacer("{run}", run.ID, "{sink}", string(b.sink), "{since}", since), errors.Join(err, s.caughtUp(ctx))
}

// writeJar writes a jar that is only for uploading, with padding that does not compress.
func writeJar(dir string, padding int) (string, error) {
	file, err := os.CreateTemp(dir, "*.jar")
	if err != nil {
		return "", err
	}
	defer file.Close()
	archive := zip.NewWriter(file)
	for name, content := range map[string]io.Reader{
		"META-INF/MANIFEST.MF": strings.NewReader("Manifest-Version: 1.0\nMain-Class: Main\n"),
		"Main.class":           io.LimitReader(rand.NewChaCha8([32]byte{}), int64(padding)),
	} {
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store})
		if err == nil {
			_, err = io.Copy(entry, content)
		}
		if err != nil {
			return "", err
		}
	}
	// Synced, so that writing it back does not fall in the upload's time.
	return file.Name(), errors.Join(archive.Close(), file.Sync())
}
