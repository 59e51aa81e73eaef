package dispatch

import (
	"cmp"
	"slices"
	"time"

	"github.com/belfry/belfry/domain/reason"
	"github.com/belfry/belfry/domain/task"
)

// worthTelling is how long a run must have waited for its record to say why.
const worthTelling = time.Second

// stopped says why nothing at all starts, or nil.
func (d *Dispatcher) stopped() *task.Reason {
	switch {
	case d.tx.Restored:
		return task.Because(reason.Restored)
	case d.stalled:
		return &task.Reason{Code: d.tx.Stall.Code, At: d.tx.Stall.From}
	}
	return nil
}

// waitsToFire says why a task's due time has no run yet, or nil if nothing holds it back.
func (d *Dispatcher) waitsToFire(t *task.Task) *task.Reason {
	if why := d.stopped(); why != nil || d.held[t.Owner] == nil {
		return why
	}
	return task.Because(reason.OwnerLogBytes)
}

// waits says why a run has not started, or nil if it is not waiting.
func (d *Dispatcher) waits(t *task.Task, r *task.Run) *task.Reason {
	switch {
	case !r.Waiting():
		return nil
	case d.stopped() != nil:
		return d.stopped()
	case t.Pause != nil && t.Held(r):
		return t.Pause.Why()
	case r.ReadyAt() > d.tx.Now && r.Status == task.Retrying:
		return &task.Reason{Code: reason.Backoff, At: r.ReadyAt()}
	case r.At > d.tx.Now && r.ReadyAt() > d.tx.Now:
		return task.Because(reason.TooEarly)
	case r.ReadyAt() > d.tx.Now:
		return &task.Reason{Code: reason.Jitter, At: r.ReadyAt()}
	case !slices.Contains(t.InTurn(), r):
		return task.Because(reason.EarlierRun)
	case d.flights[r.ID] != nil:
		return task.Because(reason.Offered)
	}
	l := d.laneOf(t)
	defer d.tidy(l)
	_, code := d.admit(l, t)
	return d.withArguments(cmp.Or(code, reason.Backlog), l)
}

// withArguments adds the names and figures of the limit that holds a lane back.
func (d *Dispatcher) withArguments(code reason.Code, l *lane) *task.Reason {
	key, owner := l.share.route.key, l.share.owner
	why := &task.Reason{Code: code, Queue: key.Queue}
	switch code {
	case reason.QueuePaused:
		why.User = d.tx.Queue(key.Queue).PausedBy
	case reason.QueueConcurrency:
		why.Count = d.tx.Queue(key.Queue).Concurrency
	case reason.QueueRate:
		why.Rate = d.tx.Queue(key.Queue).Rate
	case reason.QueueOwners:
		why.User = d.tx.OwnerName(owner.id)
	case reason.OwnerRate:
		why.Rate = d.tx.User(owner.id).Limits().CallRate
	case reason.OwnerShare:
		why.Count = d.open(owner.calls, key)
	case reason.HostShare:
		why.Count = d.open(l.host.calls, key)
	case reason.NoExecutor:
		why.Code = d.whyUnserved(key)
	}
	return why
}

func (d *Dispatcher) whyUnserved(key task.Route) reason.Code {
	for _, e := range d.executors {
		if e.drains() && e.suits(key, d.now) {
			return reason.Draining
		}
	}
	if key.Class == task.Jars && d.served(task.Route{Queue: key.Queue, Class: task.Commands}) {
		return reason.NoJava
	}
	return reason.NoExecutor
}

// waited says what last kept a run from being offered, or nil if it is on time.
func (d *Dispatcher) waited(l *lane, t *task.Task, r *task.Run) *task.Reason {
	since := r.ReadyAt()
	if !r.Fresh() || r.Trigger == task.Backfill || d.tx.Now.Sub(since) < worthTelling {
		return nil
	}
	latest := lastWait{at: since - 1}
	for _, held := range [...]lastWait{l.share.route.held, l.share.held, l.held} {
		if held.at > latest.at {
			latest = held
		}
	}
	switch {
	case d.tx.Stall.To > latest.at && d.tx.Stall.Code != "":
		return task.Because(d.tx.Stall.Code)
	case t.Last.Finished > latest.at && t.Traits().Overlap != task.OverlapAllow:
		return task.Because(reason.EarlierRun)
	}
	switch latest.why {
	case "":
		return nil
	case reason.QueuePaused, reason.QueueConcurrency, reason.QueueRate, reason.QueueOwners, reason.NoExecutor:
		return &task.Reason{Code: latest.why, Queue: l.share.route.key.Queue}
	}
	return task.Because(latest.why)
}
