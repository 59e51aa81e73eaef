package cli

import (
	"context"
	"io"
	"os"
	"time"
	"unicode"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/client"
	"github.com/belfry/belfry/domain/task"
)

const (
	firstPoll = 20 * time.Millisecond
	// slowPoll is reached by a run that has waited for a while, which is then worth a word.
	slowPoll = time.Second
	// exitTimedOut is what timeout(1) exits with.
	exitTimedOut = 124
)

// output is where a job's output goes.
type output struct {
	to io.Writer
	// open is set while the last line has no end.
	open bool
}

// jobOutput passes bytes to a file or a pipe as they are. A terminal gets no control characters that could steer it.
func jobOutput(f *os.File) *output {
	if !isTerminal(f) {
		return &output{to: f}
	}
	return &output{to: transform.NewWriter(f, runes.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' && r != '\r' {
			return unicode.ReplacementChar
		}
		return r
	}))}
}

func (o *output) Write(data []byte) (int, error) {
	if len(data) > 0 {
		o.open = data[len(data)-1] != '\n'
	}
	return o.to.Write(data)
}

// endLine keeps the next note off the job's last line, and adds nothing to the output.
func (o *output) endLine() {
	if o.open {
		note("")
	}
	o.open = false
}

// watch prints a run's attempts from the nth on, and what it waits for, until it has ended.
func watch(ctx context.Context, server *client.Client, run api.Run, n int, out *output) (_ api.Run, err error) {
	said := ""
	for wait := firstPoll; run.Status.Unfinished() || n <= run.Attempt; {
		switch {
		case n <= run.Attempt:
			err = server.Output(ctx, run.ID, client.OutputOptions{Attempt: n, Follow: true}, out)
			out.endLine()
			n, wait = n+1, firstPoll
		case !pause(ctx, wait):
			err = ctx.Err()
		default:
			wait = min(2*wait, slowPoll)
		}
		if err != nil {
			return run, err
		}
		latest, err := server.Run(ctx, run.ID)
		if err != nil {
			return run, err
		}
		run = latest
		if (run.Status == task.Retrying || run.Status == task.Queued && wait == slowPoll) && said != outcome(run) {
			said = outcome(run)
			note("--- %s", said)
		}
	}
	note("--- %s", outcome(run))
	return run, nil
}

// waiting is embedded in the commands that start a run.
type waiting struct {
	Wait bool `short:"w" help:"Follow the output, and exit with the job's code."`
	remote
}

// started reports a run that was just asked for, or with --wait sees it to its end.
func (w *waiting) started(ctx context.Context, server *client.Client, run api.Run) error {
	if !w.Wait {
		return w.show(run, func() {
			say("Queued run %s.", run.ID)
			say("Follow it with: belfry logs -f %s", run.ID)
		})
	}
	to, next := os.Stdout, run.Attempt+1
	if w.JSON {
		to = os.Stderr
	}
	if run.Status == task.Running { // it started at once
		next--
	}
	run, err := watch(ctx, server, run, next, jobOutput(to))
	if err != nil {
		note("The run goes on. End it with: belfry run cancel %s", run.ID)
		return err
	}
	if err := w.show(run, func() {}); err != nil {
		return err
	}
	switch code := run.ExitCode; {
	case run.Status == task.Succeeded:
		return nil
	case run.Status == task.TimedOut:
		return exitCode(exitTimedOut)
	case run.Status == task.Failed && code != nil && *code > 0 && *code < 256:
		return exitCode(*code)
	}
	return exitCode(exitFailed)
}
