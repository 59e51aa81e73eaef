package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
)

// Work that ends before its first beat shows no progress.
const (
	terminalBeat = 200 * time.Millisecond
	logBeat      = 5 * time.Second
)

// progress shows long work on standard error: as one line that is redrawn on a
// terminal, and as a line every few seconds elsewhere. As an io.Writer it counts bytes.
type progress struct {
	label       string
	unit        func(int64) string
	done, total atomic.Int64
	quit, ended chan struct{}
}

func inBytes(n int64) string { return humanize.IBytes(uint64(n)) }

func inItems(n int64) string { return humanize.Comma(n) }

// startProgress shows progress until stop. total is zero while it is unknown,
// and unit is inBytes or inItems.
func startProgress(label string, total int64, unit func(int64) string) *progress {
	p := &progress{label: clean(label), unit: unit, quit: make(chan struct{}), ended: make(chan struct{})}
	p.total.Store(total)
	go p.draw(os.Stderr, isTerminal(os.Stderr))
	return p
}

func (p *progress) set(done, total int64) {
	p.done.Store(done)
	p.total.Store(total)
}

func (p *progress) add(n int) { p.done.Add(int64(n)) }

func (p *progress) Write(data []byte) (int, error) {
	p.add(len(data))
	return len(data), nil
}

// stop takes the line away. Call it once, before printing anything else.
func (p *progress) stop() {
	close(p.quit)
	<-p.ended
}

func (p *progress) String() string {
	done, total := p.done.Load(), p.total.Load()
	switch {
	case total > 0:
		return fmt.Sprintf("%s: %d%% (%s of %s)", p.label, min(100*done/total, 100), p.unit(done), p.unit(total))
	case done > 0:
		return p.label + ": " + p.unit(done)
	}
	return p.label + "..."
}

func (p *progress) draw(w io.Writer, terminal bool) {
	defer close(p.ended)
	beat := logBeat
	if terminal {
		beat = terminalBeat
	}
	for width, beats := 0, time.Tick(beat); ; {
		select {
		case <-p.quit:
			if width > 0 {
				fmt.Fprint(w, "\r", strings.Repeat(" ", width), "\r")
			}
			return
		case <-beats:
			line := p.String()
			if terminal {
				width = max(width, len(line))
				fmt.Fprintf(w, "\r%-*s", width, line)
			} else {
				fmt.Fprintln(w, line)
			}
		}
	}
}

// tracked is a body whose reading shows as progress, also when it is sent again.
type tracked struct {
	io.ReadSeeker
	progress *progress
}

func (t tracked) Read(data []byte) (int, error) {
	n, err := t.ReadSeeker.Read(data)
	t.progress.add(n)
	return n, err
}

func (t tracked) Seek(offset int64, whence int) (int64, error) {
	at, err := t.ReadSeeker.Seek(offset, whence)
	t.progress.done.Store(at)
	return at, err
}

// stages shows the progress of one stage after another.
type stages struct{ current *progress }

func (s *stages) report(stage string, done, total uint64) {
	if s.current == nil || s.current.label != clean(stage) {
		s.stop()
		s.current = startProgress(stage, 0, inItems)
	}
	s.current.set(int64(done), int64(total))
}

func (s *stages) stop() {
	if s.current != nil {
		s.current.stop()
	}
}
