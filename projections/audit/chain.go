package audit

import (
	"context"
	"hash/maphash"

	"github.com/google/uuid"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/streams/broker"
	"github.com/belfry/belfry/streams/eventlog"
)

// link is the end of a hash chain so far.
type link struct {
	seq  uint64
	hash string
}

// add takes the first frame on trust if those before it are gone.
func (l *link) add(f *eventlog.Frame, stream string) error {
	switch {
	case l.seq == 0 && f.Prev != 0:
	case f.Prev != l.seq:
		return eventlog.Damage("%s lacks the changes in message %d", stream, f.Prev)
	case f.Hash != f.Chain(l.hash):
		return eventlog.Damage("in %s, the changes in message %d do not match their hash", stream, f.Seq)
	}
	*l = link{f.Seq, f.Hash}
	return nil
}

// fold is the tasks' definitions as the changes alone give them, with no snapshot's help.
type fold struct {
	seed     maphash.Seed
	tasks    map[uuid.UUID]uint64
	last     uint64
	expected bool
}

func (d *fold) sum(owner account.ID, version uint32, text []byte) uint64 {
	return maphash.Bytes(d.seed, text) + uint64(owner)<<32 + uint64(version)
}

func (c *Check) take(d *fold, f *eventlog.Frame) error {
	if f.Seq <= d.last {
		return nil // it is in both streams
	}
	if d.last == 0 && f.Prev != 0 {
		c.Since = f.Time
	}
	d.last, d.expected = f.Seq, d.expected || f.Hash == c.Expect
	return f.Each("", 0, func(p ledger.Placed) error {
		c.Changes++
		if e := p.Event; e.Saved != nil {
			d.tasks[*e.Task] = d.sum(e.Owner, e.Saved.Version, e.Saved.Spec.Text())
		} else if e.Type == ledger.TaskDeleted || e.Type == ledger.TaskExpired {
			delete(d.tasks, *e.Task)
		}
		return nil
	})
}

// Chain reads every message of the audit stream and the log, checks the hash
// chain through both, and compares the definitions that it holds with the state's.
func (c *Check) Chain(ctx context.Context) error {
	s := c.State
	log, err := c.Log.State(ctx, broker.LogStream)
	if err != nil {
		return err
	}
	d := &fold{seed: maphash.MakeSeed(), tasks: map[uuid.UUID]uint64{}, expected: c.Expect == ""}
	var archived, logged link
	err = c.Log.ScanArchive(ctx, s.ChangeSeq, func(f *eventlog.Frame) error {
		c.Progress("Checking the audit stream", f.Seq, s.ChangeSeq)
		if err := archived.add(f, broker.AuditStream); err != nil {
			return err
		}
		if f.Seq < log.FirstSeq {
			logged = archived
			return c.take(d, f)
		}
		return nil
	})
	if err != nil {
		return err
	}
	first := max(log.FirstSeq, 1)
	err = c.Log.Scan(ctx, first, s.Seq, func(f *eventlog.Frame) error {
		c.Progress("Checking the log", f.Seq-first, s.Seq-first)
		if !f.IsChange() {
			return nil
		}
		if err := logged.add(f, broker.LogStream); err != nil {
			return err
		}
		if f.Seq == archived.seq && logged != archived {
			return eventlog.Damage("the audit stream's changes up to message %d are not those of the log", f.Seq)
		}
		return c.take(d, f)
	})
	switch {
	case err != nil:
		return err
	case logged != link{s.ChangeSeq, s.ChangeHash}:
		return eventlog.Damage("the stored changes end at message %d, and do not lead to the server's head hash at message %d",
			logged.seq, s.ChangeSeq)
	case c.Since != 0 && !c.Expires:
		c.Found("the changes before %s are gone, although --audit-retention is not set", c.Since)
	}
	if !d.expected {
		c.Found("the chain does not pass through the hash %.64s", c.Expect)
	}
	for t := range s.Tasks(ledger.Filter{}) {
		if sum, known := d.tasks[t.ID]; (known || c.Since == 0) && sum != d.sum(t.Owner, t.Version, t.Text()) {
			c.Found("the task %s is not as its changes define it", t.ID)
		}
		delete(d.tasks, t.ID)
	}
	for id := range d.tasks {
		c.Found("the task %s is gone, and no change deleted it", id)
	}
	return nil
}
