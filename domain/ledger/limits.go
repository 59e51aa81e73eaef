package ledger

import (
	"slices"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/task"
)

// objectBytes is what a task, an open run or a secret counts for beyond its own text.
const objectBytes = 512

func taskBytes(d task.Definition, openRuns int) int64 {
	return int64(d.Footprint() + objectBytes*(1+openRuns))
}

func secretBytes(s *task.Secret) int64 {
	if s == nil {
		return 0
	}
	return int64(len(s.Sealed) + objectBytes)
}

// Stored is what an owner's objects count for against max_bytes.
func (s *State) Stored(owner account.ID) int64 {
	return s.Tally(owner).Bytes + s.secretBytes.get(owner)
}

func (s *State) limitsOf(owner account.ID) account.Limits {
	if u := s.User(owner); u != nil {
		return u.Limits()
	}
	return account.Limits{}
}

func (s *State) checkTaskCount(owner account.ID) error {
	limit := s.limitsOf(owner).MaxTasks
	if limit == 0 {
		return nil
	}
	if tally := s.Tally(owner); tally.Count(task.Active)+tally.Count(task.Paused) >= limit {
		return problem.New(problem.LimitReached, "%s has reached the limit of %d unfinished tasks", s.OwnerName(owner), limit).
			Try("delete some, or ask an admin to raise max_tasks")
	}
	return nil
}

func (s *State) hasRoom(owner account.ID, more int64) bool {
	limit := s.limitsOf(owner).MaxBytes
	return limit == 0 || more <= 0 || s.Stored(owner)+more <= limit
}

func (s *State) checkRoom(owner account.ID, more int64) error {
	if s.hasRoom(owner, more) {
		return nil
	}
	return problem.New(problem.LimitReached, "%s stores %d KiB in tasks, waiting runs and secrets, and this would pass the limit of %d KiB",
		s.OwnerName(owner), s.Stored(owner)>>10, s.limitsOf(owner).MaxBytes>>10).
		Try("delete some, finished tasks too, or ask an admin to raise max_bytes")
}

// Admits reports whether a user's tasks may run in the queue, which may be nil.
// One call that hangs holds a slot for as long as its timeout says, so a queue
// with few slots takes only the members that an admin has named.
func (q *Queue) Admits(u *account.User) bool {
	switch {
	case q == nil || u.Role == account.Admin:
		return true
	case len(q.Owners) > 0:
		return slices.Contains(q.Owners, u.ID)
	}
	return q.Concurrency == 0 || u.Role != account.Member
}

func (c *Catalog) checkQueue(owner account.ID, name string) error {
	if c.Queue(name).Admits(c.User(owner)) {
		return nil
	}
	return problem.New(problem.Forbidden, "%s is not among the owners of the queue %s", c.OwnerName(owner), name).
		At("queue").Try("use another queue, or ask an admin")
}
