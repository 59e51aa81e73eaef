package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	psprocess "github.com/shirou/gopsutil/v4/process"
)

const mebibyte = 1 << 20

// process is a program that the benchmark started and must end.
type process struct {
	cmd *exec.Cmd
	// quit is the signal that ends it soonest and leaves no child behind.
	quit os.Signal
	log  string
	done chan struct{}
}

// launch starts cmd, with whatever output is not piped going to a file in dir.
func launch(cmd *exec.Cmd, dir string, quit os.Signal) (*process, error) {
	log, err := os.CreateTemp(dir, filepath.Base(cmd.Path)+"-*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stderr = log
	if cmd.Stdout == nil {
		cmd.Stdout = log
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &process{cmd: cmd, quit: quit, log: log.Name(), done: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // await tells of an end that nobody asked for
		close(p.done)
	}()
	return p, nil
}

func (p *process) stop() {
	_ = p.cmd.Process.Signal(p.quit) // it may have ended already
	select {
	case <-p.done:
	case <-time.After(10 * time.Second):
		_ = p.cmd.Process.Kill()
		<-p.done
	}
}

// await returns once ready succeeds, or else says why the process is not ready.
func (p *process) await(ctx context.Context, ready func() error) error {
	var last error
	err := poll(ctx, 5*time.Millisecond, 2*time.Minute, func() (bool, error) {
		select {
		case <-p.done:
			return false, errors.New("it ended")
		default:
			last = ready()
			return last == nil, nil
		}
	})
	if err != nil {
		log, _ := os.ReadFile(p.log)
		return fmt.Errorf("start %s: %w: %s", filepath.Base(p.cmd.Path), errors.Join(err, last), tail(log))
	}
	return nil
}

// group is the processes of one system, in the order of their start, and the folder that holds its files.
type group struct {
	dir       string
	processes []*process
}

func (g *group) launch(cmd *exec.Cmd, quit os.Signal) (*process, error) {
	p, err := launch(cmd, g.dir, quit)
	if err == nil {
		g.processes = append(g.processes, p)
	}
	return p, err
}

func (g *group) stop() {
	for len(g.processes) > 0 {
		last := len(g.processes) - 1
		g.processes[last].stop()
		g.processes = g.processes[:last]
	}
}

// data is where the system's store writes.
func (g *group) data() string { return filepath.Join(g.dir, "data") }

// memory is the resident MiB of the processes, without their children.
func (g *group) memory() (float64, error) {
	var total uint64
	for _, p := range g.processes {
		info, err := (&psprocess.Process{Pid: int32(p.cmd.Process.Pid)}).MemoryInfo()
		if err != nil {
			return 0, err
		}
		total += info.RSS
	}
	return float64(total) / mebibyte, nil
}

// watchMemory samples memory until the first call of peak, which gives the most that it saw.
func (g *group) watchMemory() (peak func() float64) {
	ctx, cancel := context.WithCancel(context.Background())
	result := make(chan float64)
	go func() {
		most := 0.0
		for sleep(ctx, 20*time.Millisecond) == nil {
			now, _ := g.memory() // a process that has ended fails the workload in other ways
			most = max(most, now)
		}
		result <- most
	}()
	return sync.OnceValue(func() float64 {
		cancel()
		return <-result
	})
}

// disk is the bytes in the store's files.
func (g *group) disk() float64 {
	var total int64
	// A running store removes files during the walk, and those rightly count for nothing.
	_ = filepath.Walk(g.data(), func(_ string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() {
			total += info.Size()
		}
		return nil
	})
	return float64(total)
}

// output runs a program to its end.
func output(cmd *exec.Cmd) ([]byte, error) {
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w: %s", filepath.Base(cmd.Path), err, tail(out))
	}
	return out, err
}

// tail is the end of a program's output, where the cause of a failure usually stands.
func tail(out []byte) string { return strings.TrimSpace(string(out[max(0, len(out)-400):])) }

func freeAddress() (string, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	defer l.Close()
	return l.Addr().String(), nil
}

var errTimeout = errors.New("timed out")

// poll asks done until it says yes, fails, or limit has passed.
func poll(ctx context.Context, every, limit time.Duration, done func() (bool, error)) error {
	for deadline := time.Now().Add(limit); time.Now().Before(deadline); {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if err := sleep(ctx, every); err != nil {
			return err
		}
	}
	return errTimeout
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
