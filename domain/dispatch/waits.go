package dispatch

import (
	"fmt"
	"slices"
	"time"

	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/task"
)

// worthTelling is how long a run must have waited for its record to say why.
const worthTelling = time.Second

// stopped says in a clause why nothing at all starts, or "".
func (d *Dispatcher) stopped() string {
	switch {
	case d.tx.Restored:
		return "the server was restored from a backup, and starts nothing until an admin releases it"
	case d.stalled:
		return fmt.Sprintf("%s at %s, and nothing has started since", d.tx.Stall.Reason, d.tx.Stall.From)
	}
	return ""
}

// waitsToFire says why a task's due time has no run yet, or "" if nothing holds it back.
func (d *Dispatcher) waitsToFire(t *task.Task) string {
	if why := d.stopped(); why != "" || d.held[t.Owner] == nil {
		return why
	}
	return "its owner has used up max_log_bytes"
}

// waits says in a clause why a run has not started, or "" if it is not waiting.
func (d *Dispatcher) waits(t *task.Task, r *task.Run) string {
	switch {
	case !r.Waiting():
		return ""
	case d.stopped() != "":
		return d.stopped()
	case t.Pause != nil && t.Held(r):
		return ledger.PauseReason(t.Pause)
	case r.ReadyAt() > d.tx.Now && r.Status == task.Retrying:
		return "its next attempt is at " + r.ReadyAt().String()
	case r.At > d.tx.Now && r.ReadyAt() > d.tx.Now:
		return "the clock has been set back to before its time"
	case r.ReadyAt() > d.tx.Now:
		return "jitter delays it until " + r.ReadyAt().String()
	case !slices.Contains(t.InTurn(), r):
		return "an earlier run of the task is still going"
	case d.flights[r.ID] != nil:
		return "it has been offered to an executor"
	}
	l := d.laneOf(t)
	defer d.tidy(l)
	_, why := d.admit(l, t)
	return d.describe(why, l)
}

func (d *Dispatcher) describe(why wait, l *lane) string {
	key, owner := l.share.route.key, l.share.owner
	switch why {
	case queuePaused:
		return fmt.Sprintf("%s paused the queue %s", d.tx.Queue(key.Queue).PausedBy, key.Queue)
	case queueFull:
		return fmt.Sprintf("the queue %s is at its concurrency limit of %d", key.Queue, d.tx.Queue(key.Queue).Concurrency)
	case queueRate:
		return fmt.Sprintf("the queue %s is at its rate limit of %g a second", key.Queue, d.tx.Queue(key.Queue).Rate)
	case queueClosed:
		return fmt.Sprintf("%s is not among the owners of the queue %s", d.tx.OwnerName(owner.id), key.Queue)
	case ownerRate:
		return fmt.Sprintf("its owner is at the call rate limit of %g a second", d.tx.User(owner.id).Limits().CallRate)
	case ownerBudget:
		return "its owner has used up max_log_bytes"
	case unserved:
		return d.describeUnserved(key)
	case noSlot:
		if key.Class == task.Requests {
			return "every executor is at its limit of requests (--max-requests)"
		}
		return "every executor is at its limit of processes (--max-processes)"
	case ownerShare:
		return fmt.Sprintf("its owner has %d calls open, and the free slots of --max-requests are kept for others", d.open(owner.calls, key))
	case hostShare:
		return fmt.Sprintf("%d calls to the same host are open, the limit of its share of --max-requests", d.open(l.host.calls, key))
	}
	return "runs that were due earlier are ahead of it"
}

func (d *Dispatcher) describeUnserved(key task.Route) string {
	for _, e := range d.executors {
		if e.drains() && e.suits(key, d.now) {
			return fmt.Sprintf("the executors of the queue %s are draining before they stop, and take no new runs", key.Queue)
		}
	}
	if key.Class == task.Jars && d.served(task.Route{Queue: key.Queue, Class: task.Commands}) {
		return fmt.Sprintf("no executor of the queue %s has Java: install a JDK, or name one with --java", key.Queue)
	}
	return "no executor serves the queue " + key.Queue
}

// waited says in a clause what last kept a run from being offered, or "" if it is on time.
func (d *Dispatcher) waited(l *lane, t *task.Task, r *task.Run) string {
	since := r.ReadyAt()
	if !r.Fresh() || r.Trigger == task.Backfill || d.tx.Now.Sub(since) < worthTelling {
		return ""
	}
	latest := holdUp{at: since - 1}
	for _, held := range [...]holdUp{l.share.route.held, l.share.held, l.held} {
		if held.at > latest.at {
			latest = held
		}
	}
	queue := l.share.route.key.Queue
	switch {
	case d.tx.Stall.To > latest.at:
		return d.tx.Stall.Reason
	case t.Last.Finished > latest.at && t.Traits().Overlap != task.OverlapAllow:
		return "an earlier run of the task was still going"
	case latest.why == "":
		return ""
	case latest.why == noSlot && l.share.route.key.Class != task.Requests:
		return "it waited for a process slot (--max-processes)"
	case latest.why == noSlot:
		return "it waited for a request slot (--max-requests)"
	}
	return map[wait]string{
		queuePaused: "the queue " + queue + " was paused",
		queueFull:   "the queue " + queue + " was at its concurrency limit",
		queueRate:   "the queue " + queue + " was at its rate limit",
		queueClosed: "its owner was not among those of the queue " + queue,
		unserved:    "no executor served the queue " + queue,
		ownerRate:   "its owner was at the call rate limit",
		ownerBudget: "its owner had used up max_log_bytes",
		ownerShare:  "its owner's calls filled their share of --max-requests",
		hostShare:   "calls to the same host filled their share of --max-requests",
	}[latest.why]
}
