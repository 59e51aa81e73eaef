package writer

import (
	"strconv"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"
)

// replies hands the leader's answers to those who wait for them. They share one
// subscription, because every server of a cluster must be told of each new one.
type replies struct {
	// inbox, followed by a request's serial, is the subject of its answer.
	inbox string

	mu      sync.Mutex
	serial  uint64
	waiting map[string]chan *nats.Msg
}

// maxParts is more than the largest reply has.
const maxParts = 64

func (r *replies) expect() (serial string, parts <-chan *nats.Msg) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.serial++
	serial = strconv.FormatUint(r.serial, 10)
	r.waiting[serial] = make(chan *nats.Msg, maxParts)
	return serial, r.waiting[serial]
}

func (r *replies) forget(serial string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.waiting, serial)
}

func (r *replies) deliver(m *nats.Msg) {
	r.mu.Lock()
	defer r.mu.Unlock()
	select {
	case r.waiting[strings.TrimPrefix(m.Subject, r.inbox)] <- m:
	default: // the caller has given up
	}
}
