package writer

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/belfry/belfry/streams/eventlog"
)

// StuckAfter is how long the writer or a projection may make no headway before
// the node says so. It outlasts a NATS election.
const StuckAfter = 15 * time.Second

// health tells a writer that works from one that hangs, or fails and starts over.
type health struct {
	mu sync.Mutex
	// since is the start of the oldest pass, or attempt to lead, that no completed pass has followed.
	since time.Time
}

func (h *health) begin() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.since.IsZero() {
		h.since = time.Now()
	}
}

func (h *health) end() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.since = time.Time{}
}

// stepped takes the end of one round of following or leading.
func (h *health) stepped(err error) {
	if err == nil || errors.Is(err, eventlog.ErrFenced) {
		h.end()
	} else {
		h.begin()
	}
}

// Stuck returns an error if this node has long been unable to write or follow the log.
func (n *Node) Stuck() error {
	n.health.mu.Lock()
	defer n.health.mu.Unlock()
	if since := n.health.since; !since.IsZero() && time.Since(since) > StuckAfter {
		return fmt.Errorf("the log has not moved on this node for %s", time.Since(since).Round(time.Second))
	}
	return nil
}
