package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/belfry/belfry/cmd/belfry-bench/report"
)

// timedSource reads the clock where a program's own main would begin. It extends
// the real main class, so the JVM has by then loaded and initialised that class,
// just as it does without the wrapper. It needs no agent and no JVM option.
const timedSource = `public class Timed extends %[1]s {
  public static void main(String[] args) {
    long began = System.nanoTime();
    java.time.Instant now = java.time.Instant.now();
    System.out.println(now.getEpochSecond() * 1000000000L + now.getNano() - (System.nanoTime() - began));
    %[1]s.main(args);
  }
}
class Hello {
  public static void main(String[] args) { System.out.println("hello"); }
}`

// jarGap is the time between a jar's runs: enough for one to end and the next to be prepared.
const jarGap = 2 * time.Second

// program is a jar to measure. Its output must hold want.
type program struct {
	name, library, mainClass string
	args                     []string
	want                     string
}

var programs = []program{
	{"hello", "", "Hello", nil, "hello"},
	{
		"Rhino", "/usr/share/java/js.jar", "org.mozilla.javascript.tools.shell.Main",
		[]string{"-e", "print(JSON.stringify([1,2,3].map(x => x*2)))"}, "[2,4,6]",
	},
	{"Saxon", "/usr/share/java/Saxon-HE.jar", "net.sf.saxon.Query", []string{"-qs:<sum>{sum(1 to 1000)}</sum>"}, "<sum>500500</sum>"},
}

// jdkTool finds a program where Belfry looks for java, so that both sides use one JDK.
func jdkTool(name string) (string, error) {
	if home := os.Getenv("JAVA_HOME"); home != "" {
		name = filepath.Join(home, "bin", name)
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("%s is %w", name, errMissing)
	}
	return path, nil
}

// build makes a copy of the program's jar that is entered through Timed, and returns its path.
func (p program) build(ctx context.Context, parent string) (string, error) {
	javac, javacErr := jdkTool("javac")
	archiver, jarErr := jdkTool("jar")
	dir := filepath.Join(parent, p.name)
	if err := errors.Join(javacErr, jarErr, os.Mkdir(dir, 0o700)); err != nil {
		return "", err
	}
	path, source, mode := filepath.Join(dir, "timed.jar"), filepath.Join(dir, "Timed.java"), "--create"
	if p.library != "" {
		library, err := os.ReadFile(p.library)
		if err != nil {
			return "", fmt.Errorf("%s is %w", p.library, errMissing)
		}
		if err := os.WriteFile(path, library, 0o600); err != nil {
			return "", err
		}
		mode = "--update"
	}
	if err := os.WriteFile(source, fmt.Appendf(nil, timedSource, p.mainClass), 0o600); err != nil {
		return "", err
	}
	if _, err := output(exec.CommandContext(ctx, javac, "-cp", path, source)); err != nil {
		return "", err
	}
	_, err := output(exec.CommandContext(ctx, archiver, mode, "--file", path, "--main-class", "Timed",
		"-C", dir, "Timed.class", "-C", dir, "Hello.class"))
	return path, err
}

// start is one run of a program.
type start struct {
	due, exit time.Time
	output    []byte
}

func (b *bench) jars(ctx context.Context, c contender) error {
	return b.with(ctx, c, tuning{}, func(s *session) error {
		for _, p := range programs {
			b.remark("jar "+p.name, c.name, b.jar(ctx, s.system.(*belfry), p))
		}
		return nil
	})
}

func (b *bench) jar(ctx context.Context, s *belfry, p program) error {
	path, err := p.build(ctx, s.dir)
	if err != nil {
		return err
	}
	runs := b.repeat + 3
	cold, err := p.runCold(ctx, path, runs)
	if err != nil {
		return err
	}
	scheduled, err := p.runScheduled(ctx, s, path, runs)
	if err != nil {
		return err
	}
	toMain := report.Figure{Name: p.name + " jar, due to `main`, ms", Target: report.Target{Rival: bareName}}
	toExit := report.Figure{Name: p.name + " jar, due to exit, ms", Target: report.Target{Rival: bareName}, Chart: p.library != ""}
	if p.library != "" {
		toMain.Target.Times, toExit.Target.Times = 10, 2
	}
	for column, starts := range map[string][]start{belfryName: scheduled[1:], bareName: cold[1:]} {
		for _, run := range starts {
			began, fault := p.began(run)
			b.peers.Add(toMain, column, milliseconds(began.Sub(run.due)), fault)
			b.peers.Add(toExit, column, milliseconds(run.exit.Sub(run.due)), fault)
		}
	}
	// A task's first run stands apart, because Belfry has yet to learn which classes it uses.
	_, fault := p.began(scheduled[0])
	first := report.Figure{
		Name: p.name + " jar, a task's first run, due to exit, ms", Target: report.Target{Rival: bareName, Row: toExit.Name},
	}
	b.peers.Add(first, belfryName, milliseconds(scheduled[0].exit.Sub(scheduled[0].due)), fault)
	return nil
}

// began is when main began. It fails if that was early, or if the program did not do its work.
func (p program) began(run start) (time.Time, error) {
	var nanos int64
	if _, err := fmt.Sscan(string(run.output), &nanos); err != nil || !bytes.Contains(run.output, []byte(p.want)) {
		return run.due, fmt.Errorf("%s printed %q", p.name, tail(run.output))
	}
	began := time.Unix(0, nanos)
	if began.Before(run.due) {
		return began, fmt.Errorf("main began %v early", run.due.Sub(began))
	}
	return began, nil
}

// runCold times a plain java -jar, as if a perfect scheduler had started it on the dot.
func (p program) runCold(ctx context.Context, path string, runs int) ([]start, error) {
	java, err := jdkTool("java")
	starts := make([]start, runs)
	for i := 0; err == nil && i < runs; i++ {
		starts[i].due = time.Now()
		starts[i].output, err = output(exec.CommandContext(ctx, java, append([]string{"-jar", path}, p.args...)...))
		starts[i].exit = time.Now()
	}
	return starts, err
}

// runScheduled runs the program as a recurring task. Its exit is the run's finished_at.
func (p program) runScheduled(ctx context.Context, s *belfry, path string, runs int) ([]start, error) {
	if err := s.upload(ctx, p.name, path); err != nil {
		return nil, err
	}
	args, _ := json.Marshal(p.args)
	first := time.Now().Add(jarGap + time.Second).Truncate(time.Second).UTC()
	task := fmt.Sprintf(`{"name":%[1]q,"schedule":{"every":%[2]q,"start":%[3]q,"count":%[4]d},"action":{"jar":{"name":%[1]q,"args":%[5]s}}}`,
		p.name, jarGap, first.Format(time.RFC3339), runs, args)
	if err := s.call(ctx, "POST /v1/tasks", task, nil); err != nil {
		return nil, err
	}
	if err := sleep(ctx, time.Until(first.Add(time.Duration(runs-1)*jarGap+jarGap/4))); err != nil {
		return nil, err
	}
	var page struct {
		Items []struct {
			ID, Status, Reason string
			Attempt            int
			FinishedAt         time.Time `json:"finished_at"`
		}
	}
	err := poll(ctx, 100*time.Millisecond, patience, func() (bool, error) {
		err := s.call(ctx, "GET /v1/tasks/"+p.name+"/runs?limit=1000", "", &page)
		return len(page.Items) == runs && !page.Items[0].FinishedAt.IsZero(), err
	})
	if err != nil {
		return nil, fmt.Errorf("wait for %d runs, of which there are %d: %w", runs, len(page.Items), err)
	}
	slices.Reverse(page.Items)
	starts := make([]start, runs)
	for i, run := range page.Items {
		out, err := s.send(ctx, "GET /v1/runs/"+run.ID+"/output", "", nil)
		if err != nil || run.Status != "succeeded" || run.Attempt != 1 {
			return nil, errors.Join(fmt.Errorf("a run is %s at attempt %d: %s %s", run.Status, run.Attempt, run.Reason, tail(out)), err)
		}
		starts[i] = start{first.Add(time.Duration(i) * jarGap), run.FinishedAt, out}
	}
	return starts, nil
}

func (s *belfry) upload(ctx context.Context, name, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = s.send(ctx, "PUT /v1/jars/"+name, "application/octet-stream", file)
	return err
}
