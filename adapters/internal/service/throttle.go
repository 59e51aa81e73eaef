package service

import (
	"hash/maphash"
	"maps"
	"net/netip"
	"sync"
	"time"

	"github.com/belfry/belfry/domain/problem"
)

// An allowance lets burst tries through at once, and then one every gap.
type allowance struct {
	burst int
	gap   time.Duration
}

// Failed logins are counted three ways. The tightest is for one account from
// one address, so that a stranger cannot easily lock its owner out.
var (
	perPair    = allowance{5, 15 * time.Second}
	perAccount = allowance{30, 10 * time.Second}
	perAddress = allowance{100, time.Second}
)

const maxThrottled = 100_000

// throttle slows down the guessing of passwords on this node.
type throttle struct {
	seed maphash.Seed

	mu sync.Mutex
	// clear is when each counter will have its whole allowance again.
	clear map[uint64]time.Time
}

func newThrottle() *throttle {
	return &throttle{seed: maphash.MakeSeed(), clear: map[uint64]time.Time{}}
}

// attempt counts a try, or refuses it. forgive takes it back when it succeeds.
func (t *throttle) attempt(email, from string, now time.Time) (forgive func(), err error) {
	if addr, err := netip.ParseAddrPort(from); err == nil {
		from = addr.Addr().Unmap().String()
		if addr.Addr().Unmap().Is6() {
			from = netip.PrefixFrom(addr.Addr().WithZone(""), 64).Masked().String() // one host can have a whole /64
		}
	}
	key := func(a, b string) uint64 { return maphash.Comparable(t.seed, [2]string{a, b}) }
	counters := map[uint64]allowance{key(email, from): perPair, key(email, "\n"): perAccount, key("\n", from): perAddress}

	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.clear) >= maxThrottled {
		maps.DeleteFunc(t.clear, func(_ uint64, at time.Time) bool { return at.Before(now) })
	}
	for k, a := range counters {
		if t.clear[k].Sub(now) > time.Duration(a.burst-1)*a.gap || len(t.clear) >= maxThrottled {
			return nil, problem.New(problem.LimitReached, "there have been too many failed logins").Try("try again in 15 seconds")
		}
	}
	for k, a := range counters {
		if t.clear[k].Before(now) {
			t.clear[k] = now
		}
		t.clear[k] = t.clear[k].Add(a.gap)
	}
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		for k, a := range counters {
			t.clear[k] = t.clear[k].Add(-a.gap)
		}
	}, nil
}
