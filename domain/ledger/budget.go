package ledger

import (
	"time"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/task"
)

// budget is what an owner may still write to the log: a token bucket that holds,
// and gains, max_log_bytes an hour. Each writer starts with full ones. Results
// are always recorded, so it can go below zero.
type budget struct {
	limit int64
	left  float64
	at    task.Instant
	// heldAt is when it last kept one of the owner's due times back.
	heldAt task.Instant
}

// The shares of a budget that must be left for the scheduler to go on. So runs
// that exist come before new ones, and the owner can always mend the cause.
const (
	fireReserve  = 1.0 / 16
	startReserve = 1.0 / 32
	// overdraft is for the receipts of pauses and cancellations, which are allowed when nothing else is.
	overdraft = -1.0
)

// budgetOf returns nil for an owner with no limit.
func (tx *Tx) budgetOf(owner account.ID) *budget {
	if owner <= 0 {
		return nil
	}
	limit := tx.limitsOf(owner).MaxLogBytes
	if limit == 0 {
		return nil
	}
	b := tx.budgets[owner]
	if b == nil {
		if tx.budgets == nil {
			tx.budgets = map[account.ID]*budget{}
		}
		b = &budget{at: tx.Now}
		tx.budgets[owner] = b
	}
	gained := float64(limit)*max(tx.Now.Sub(b.at), 0).Hours() + float64(max(limit-b.limit, 0))
	b.limit, b.left, b.at = limit, min(b.left+gained, float64(limit)), tx.Now
	return b
}

func (b *budget) below(reserve float64) bool { return b != nil && b.left < reserve*float64(b.limit) }

func (tx *Tx) spend(owner account.ID, bytes int) {
	if b := tx.budgetOf(owner); b != nil {
		b.left -= float64(bytes)
	}
}

// MayFire reports whether the owner's budget allows new runs and notices.
func (tx *Tx) MayFire(owner account.ID) bool {
	b := tx.budgetOf(owner)
	if b.below(fireReserve) {
		b.heldAt = tx.Now
		return false
	}
	return true
}

// MayStart reports whether the owner's budget allows another attempt.
func (tx *Tx) MayStart(owner account.ID) bool { return !tx.budgetOf(owner).below(startReserve) }

func (tx *Tx) checkBudget(user account.ID) error {
	b := tx.budgetOf(user)
	if !b.below(0) {
		return nil
	}
	wait := time.Duration(-b.left / float64(b.limit) * float64(time.Hour))
	return problem.New(problem.LimitReached, "%s has reached the limit of %d KiB of events an hour", tx.OwnerName(user), b.limit>>10).
		Try("try again in %s, pause or delete busy tasks, or ask an admin to raise max_log_bytes", wait.Truncate(time.Second)+time.Second)
}
