package natsapi

import (
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/belfry/belfry/domain/problem"
)

const (
	// maxWorkers bounds the commands in hand. They all share the writer's next commit.
	maxWorkers = 1024
	// maxWait is how long the first in a line waits for a worker before it is refused.
	maxWait = 5 * time.Second
	// lineBytes bounds a line, in which a command counts for its body, its headers and jobBytes.
	lineBytes = 64 << 20
	jobBytes  = 256
)

// line holds one subscription's commands that wait for a worker. Left in the
// subscription, those past its limit would be dropped with no answer.
type line struct {
	mu   sync.Mutex
	jobs []job
	size int
}

// take hands a command to a worker: micro calls an endpoint's handler for one
// message at a time, and commands must wait together to be committed together.
// Workers stay, because growing a new stack costs as much as a command does.
func (a *API) take(l *line, j job) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.jobs) == 0 && a.handOver(j) {
		return
	}
	if l.size+j.size() > lineBytes {
		a.refuse(j, errOverloaded())
		return
	}
	l.jobs, l.size = append(l.jobs, j), l.size+j.size()
	if len(l.jobs) == 1 {
		go a.feed(l, j)
	}
}

func (j job) size() int {
	return (&nats.Msg{Header: nats.Header(j.Headers()), Data: j.Data()}).Size() + jobBytes
}

func (a *API) handOver(j job) bool {
	select {
	case a.jobs <- j:
		return true
	default:
	}
	select {
	case a.vacancy <- struct{}{}:
		go a.work(j)
		return true
	default:
		return false
	}
}

// feed works a line off. Lines take turns, as they all wait on one channel.
func (a *API) feed(l *line, first job) {
	for j, more := first, true; more; j, more = l.advance() {
		select {
		case a.jobs <- j:
		case <-a.ctx.Done():
			a.refuse(j, errStopping())
		case <-time.After(maxWait):
			a.refuse(j, errOverloaded())
		}
	}
}

// advance drops the first job, and returns the next.
func (l *line) advance() (job, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.size -= l.jobs[0].size()
	l.jobs[0], l.jobs = (job{}), l.jobs[1:]
	if len(l.jobs) == 0 {
		l.jobs = nil
		return job{}, false
	}
	return l.jobs[0], true
}

func errOverloaded() error {
	return problem.New(problem.Unavailable, "the server has more commands waiting than it can take").Try("try again in a moment")
}
