// Belfry-bench measures the real belfry binary beside River, BullMQ, Asynq and a
// bare HTTP client. It starts and stops each on loopback, shows every result on
// standard error as it comes, and ends with Markdown tables on standard output.
// It runs on Linux and macOS.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// options is the command line.
type options struct {
	binary, bullDir, parentDir, chart string
	only, systems                     []string
	repeat, repeatLong                int
	scale                             float64
	stream, hold                      time.Duration
	thorough                          bool
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:])
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "belfry-bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) == 2 && args[0] == childCommand {
		return runChild(ctx, args[1])
	}
	o, err := parse(args)
	if err != nil {
		return err
	}
	b := newBench(o)
	// What was measured before an interruption is still worth printing.
	err = b.run(ctx)
	fmt.Print(b.markdown())
	if o.chart != "" {
		err = errors.Join(err, os.WriteFile(o.chart, []byte(b.peers.Chart()), 0o644))
	}
	return err
}

func parse(args []string) (o options, err error) {
	var systems []string
	for _, c := range contenders {
		systems = append(systems, c.flag)
	}
	flags := flag.NewFlagSet("belfry-bench", flag.ContinueOnError)
	flags.StringVar(&o.binary, "belfry", "../../bin/belfry", "the `binary` to measure")
	flags.StringVar(&o.bullDir, "bullmq", "bullmq", "the `folder` of BullMQ's script")
	flags.StringVar(&o.parentDir, "dir", "/var/tmp", "where the stores go: a `folder` on a real disk, since fsync is free in memory")
	flags.StringVar(&o.chart, "chart", "", "write an SVG chart to this `file`")
	only := flags.String("only", strings.Join(workloadNames, ","), "the `workloads` to run")
	chosen := flags.String("systems", strings.Join(systems, ","), "the `systems` to run them on")
	flags.IntVar(&o.repeat, "repeat", 3, "`runs` of the quick workloads: burst, create, jar (two more), restart")
	flags.IntVar(&o.repeatLong, "repeat-long", 1, "`runs` of burst-large, punctuality, contended, pending and recurring")
	flags.Float64Var(&o.scale, "scale", 1, "multiplies the numbers of jobs and the size of the upload")
	flags.DurationVar(&o.stream, "stream", 15*time.Second, "how long the 200 jobs a second last")
	flags.DurationVar(&o.hold, "hold", 40*time.Second, "how long the recurring tasks are watched")
	flags.BoolVar(&o.thorough, "thorough", false, "run contended and pending on the peers too")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	switch {
	case flags.NArg() > 0:
		return o, fmt.Errorf("%q is no flag: see -help", flags.Arg(0))
	case o.repeat < 1 || o.repeatLong < 1 || !(o.scale >= 0.001):
		return o, errors.New("-repeat and -repeat-long must be at least 1, and -scale at least 0.001")
	case o.stream < time.Second || o.hold < 2*period:
		return o, fmt.Errorf("-stream must be at least 1s, and -hold at least %v", 2*period)
	}
	var onlyErr, systemsErr error
	o.only, onlyErr = choose("-only", *only, workloadNames)
	o.systems, systemsErr = choose("-systems", *chosen, systems)
	o.binary, err = filepath.Abs(o.binary)
	if err == nil && slices.Contains(o.systems, "belfry") {
		if _, err = os.Stat(o.binary); err != nil {
			err = fmt.Errorf("-belfry: %w", err)
		}
	}
	return o, cmp.Or(onlyErr, systemsErr, err)
}

func choose(flagName, list string, known []string) ([]string, error) {
	names := strings.Split(strings.ToLower(list), ",")
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("%s: %q is none of %s", flagName, name, strings.Join(known, ", "))
		}
	}
	return names, nil
}
