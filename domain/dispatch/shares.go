package dispatch

import (
	"slices"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/reason"
	"github.com/belfry/belfry/domain/task"
)

// Request slots are shared out by what stays free, so that calls which hang
// always leave room for the rest. Both counts run across all queues.
const (
	// A trusted owner may hold seven slots for each one that stays free, and a member one for every three.
	trustedSlots = 7
	memberCost   = 3
	// Members never get the last sixteenth of the slots.
	memberReserve = 16
	// The last of an owner's room, a 64th of all slots, is for tasks that are known not to hang.
	provenReserve = 64
)

// owner is one user's use of the executors.
type owner struct {
	id    account.ID
	rate  limit
	calls calls
	hosts map[string]*host
}

// host is one owner's calls to one origin.
type host struct {
	calls calls
	lanes int
}

func (d *Dispatcher) owner(id account.ID) *owner {
	if d.owners[id] == nil {
		d.owners[id] = &owner{id: id, hosts: map[string]*host{}}
	}
	return d.owners[id]
}

func (o *owner) join(target string) *host {
	if o.hosts[target] == nil {
		o.hosts[target] = new(host)
	}
	o.hosts[target].lanes++
	return o.hosts[target]
}

func (o *owner) leave(target string) {
	o.hosts[target].lanes--
	if o.hosts[target].lanes == 0 {
		delete(o.hosts, target)
	}
}

// calls counts open requests by executor: those on one that serves other queues take no room from these.
type calls []executorCalls

type executorCalls struct {
	executor *executor
	open     int
}

func (c *calls) add(e *executor, n int) {
	i := slices.IndexFunc(*c, func(on executorCalls) bool { return on.executor == e })
	if i < 0 {
		*c = append(*c, executorCalls{e, n})
		return
	}
	(*c)[i].open += n
	if (*c)[i].open == 0 {
		*c = slices.Delete(*c, i, i+1)
	}
}

func (d *Dispatcher) open(c calls, key task.Route) (n int) {
	for _, on := range c {
		if on.executor.serves(key, d.now) {
			n += on.open
		}
	}
	return n
}

// shareWait lets a host hold only as many slots as its owner could still take
// after it, so some are always left for the owner's other hosts. t may be nil.
func (d *Dispatcher) shareWait(l *lane, t *task.Task, slots capacity) reason.Code {
	key := l.share.route.key
	ofOwner, ofHost := d.open(l.share.owner.calls, key), d.open(l.host.calls, key)
	room := slots.free - ofOwner/trustedSlots
	if d.tx.User(l.share.owner.id).Role == account.Member {
		room = slots.free - ofOwner*memberCost - slots.all/memberReserve
	}
	switch {
	case ofHost > 0 && ofHost >= room:
		return reason.HostShare
	case room <= 0, room <= slots.all/provenReserve && ofOwner > 0 && !proven(t) && !l.provenWaits():
		return reason.OwnerShare
	}
	return ""
}

// proven reports whether a task's last run came to an end by itself.
func proven(t *task.Task) bool {
	return t != nil && (t.Last.Status == task.Succeeded || t.Last.Status == task.Failed)
}

// provenWaits lets a task vouch for those ahead of it in its lane, which would otherwise hold it up.
func (l *lane) provenWaits() bool { return l.proven && l.ready.Len() > 0 }
