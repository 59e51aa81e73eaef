package audit

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"strings"

	json "github.com/goccy/go-json"
	"github.com/google/uuid"

	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/projections/tasks"
	"github.com/belfry/belfry/streams/broker"
	"github.com/belfry/belfry/streams/eventlog"
)

// Progress is told how far a stage of long work has got.
type Progress func(stage string, done, total uint64)

const maxProblems = 20

// Check compares what is stored with a live state. Trimming must be paused
// from before the state was taken.
type Check struct {
	Log      eventlog.Log
	State    *ledger.State
	Progress Progress
	// Expect is a hash that the chain must pass through.
	Expect string
	// Expires says that old changes may have been dropped on purpose.
	Expires bool

	Problems []string
	// Changes counts those in the chain, and Since is set if it lacks its start.
	Changes       int
	Since         task.Instant
	ReplayedAfter uint64
	// Keys counts the tasks that match the bucket, and Moving those that could not be compared.
	Keys, Moving int
}

// Found notes a problem.
func (c *Check) Found(format string, args ...any) {
	switch text := fmt.Sprintf(format, args...); {
	case slices.Contains(c.Problems, text):
	case len(c.Problems) < maxProblems:
		c.Problems = append(c.Problems, text)
	case len(c.Problems) == maxProblems:
		c.Problems = append(c.Problems, "and more")
	}
}

// Replay folds the log, from its start or the oldest snapshot, and compares the result with the state.
func (c *Check) Replay(ctx context.Context) error {
	log, err := c.Log.State(ctx, broker.LogStream)
	if err != nil {
		return err
	}
	snapshots, err := c.Log.Snapshots(ctx)
	if err != nil {
		return err
	}
	var s *ledger.State
	if log.FirstSeq <= 1 {
		s = ledger.NewState()
	}
	for _, which := range slices.Backward(snapshots) {
		c.Progress("Reading snapshots", 0, 0)
		if s == nil && which.Seq+1 >= log.FirstSeq {
			s, err = c.Log.ReadSnapshot(ctx, which)
		} else {
			err = c.Log.ReadObject(ctx, broker.SnapshotBucket, which.String(), func(io.Reader) error { return nil })
		}
		if broker.Transient(err) || ctx.Err() != nil {
			return err
		} else if err != nil {
			c.Found("the snapshot at message %d cannot be used: %v", which.Seq, err)
			if s != nil && s.Seq == which.Seq {
				s = nil
			}
		}
	}
	if s == nil {
		return eventlog.Damage("it starts at message %d, and no snapshot covers what came before", log.FirstSeq)
	}
	const step = 1000
	for c.ReplayedAfter = s.Seq; s.Seq < c.State.Seq; {
		c.Progress("Replaying the log", s.Seq-c.ReplayedAfter, c.State.Seq-c.ReplayedAfter)
		if err := c.Log.Replay(ctx, s, min(s.Seq+step, c.State.Seq)); err != nil {
			return err
		}
	}
	c.Progress("Comparing with the live state", 0, 0)
	s.AlignSpans(c.State)
	replayed, live := sha256.New(), sha256.New()
	if err := s.WriteSnapshot(replayed); err != nil {
		return err
	}
	if err := c.State.WriteSnapshot(live); err != nil || bytes.Equal(replayed.Sum(nil), live.Sum(nil)) {
		return err
	}
	c.Found("replaying the log does not give the live state")
	for t := range c.State.Tasks(ledger.Filter{Hidden: true}) {
		if other := s.Task(t.Number); other == nil || stored(other) != stored(t) {
			c.Found("the task %s differs from its replay", t.ID)
		}
	}
	return nil
}

func stored(t *task.Task) string {
	text, _ := ledger.StoredTask{Task: t}.MarshalJSON() // it has just been written as a snapshot
	return string(text)
}

// Bucket compares the KV bucket, whose checkpoint must have reached the state's
// last change. The server goes on meanwhile, so current tells which differences
// are only tasks that have moved on.
func (c *Check) Bucket(ctx context.Context, current func(context.Context) (*ledger.State, error)) error {
	s := c.State
	settled, err := tasks.Checkpoint(ctx, c.Log.Broker)
	if err != nil {
		return err
	}
	bucket, err := c.Log.State(ctx, broker.TasksStream)
	if err != nil {
		return err
	}
	matched, read := map[uint64]bool{}, uint64(0)
	for m, err := range c.Log.Messages(ctx, broker.TasksStream) {
		if err != nil {
			return err
		}
		read++
		c.Progress("Comparing the KV bucket", read, bucket.Msgs)
		key, isTask := strings.CutPrefix(m.Subject, tasks.TaskPrefix)
		if !isTask || len(m.Data) == 0 {
			continue
		}
		id, _ := uuid.Parse(key) // no task has the nil id
		var held struct{ Number uint64 }
		if t := s.TaskByID(id); t.Visible() {
			if bytes.Equal(tasks.Value(s, t), m.Data) {
				matched[t.Number] = true
			}
		} else if json.Unmarshal(m.Data, &held) != nil || held.Number <= s.LastNumber {
			c.Found("the KV bucket holds task.%.40s, which is no task; `belfry audit rebuild` mends that", key)
		}
	}
	now, err := current(ctx)
	if err != nil {
		return err
	}
	for t := range s.Tasks(ledger.Filter{}) {
		switch later := now.Task(t.Number); {
		case matched[t.Number]:
			c.Keys++
		case later == nil || later.Latest().Seq() > min(settled, s.Seq):
			c.Moving++
		default:
			c.Found("the KV bucket's task.%s is missing or wrong; `belfry audit rebuild` mends that", t.ID)
		}
	}
	return nil
}
