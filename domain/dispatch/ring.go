package dispatch

import "time"

// ring holds values by key, and takes turns over those that have work.
type ring[K comparable, V any] struct {
	byKey   map[K]*seat[V]
	waiting []*seat[V]
	// blocked holds those that could not start anything in this round, and stuck
	// those that have not for a long time. Many stuck ones are tried only now and
	// then, so that ten thousand hosts that hang cost the writer little.
	blocked, stuck []*seat[V]
	round          uint64
	stuckTried     time.Duration
}

type seat[V any] struct {
	value  V
	inLine bool
	// moved is when it came into line, or was last served.
	moved time.Duration
}

const (
	stuckAfter = 100 * time.Millisecond
	// Beyond fewStuck, each stuck seat adds stuckGap to the time between tries, up to maxStuckGap.
	fewStuck    = 16
	stuckGap    = 100 * time.Microsecond
	maxStuckGap = 50 * time.Millisecond
)

// round is one serving of the lanes. Room only shrinks during it.
type round struct {
	number uint64
	now    time.Duration
	wakeIn func(time.Duration)
}

// get returns the value for a key, making it if need be.
func (r *ring[K, V]) get(key K) *V {
	s, ok := r.byKey[key]
	if !ok {
		if r.byKey == nil {
			r.byKey = map[K]*seat[V]{}
		}
		s = new(seat[V])
		r.byKey[key] = s
	}
	return &s.value
}

// line puts a key at the end of the line, unless it is in it.
func (r *ring[K, V]) line(key K, now time.Duration) {
	if s := r.byKey[key]; !s.inLine {
		s.inLine, s.moved = true, now
		r.waiting = append(r.waiting, s)
	}
}

// drop forgets a key that is not in line, and reports whether it did.
func (r *ring[K, V]) drop(key K) bool {
	s := r.byKey[key]
	if s == nil || s.inLine {
		return false
	}
	delete(r.byKey, key)
	return true
}

// turn is what came of giving a value its turn.
type turn uint8

const (
	served  turn = iota // it started something, and goes to the back
	blocked             // it has work that cannot start now
	drained             // it has no work, and leaves the line
)

// next gives turns until one is served. left is told of each value that left the line.
func (r *ring[K, V]) next(now *round, give func(*V) turn, left func(*V)) turn {
	if r.round != now.number {
		r.begin(now)
	}
	for len(r.waiting) > 0 {
		s := r.waiting[0]
		r.waiting[0], r.waiting = nil, r.waiting[1:]
		switch result := give(&s.value); {
		case result == served:
			s.moved, r.waiting = now.now, append(r.waiting, s)
			return served
		case result == drained:
			s.inLine = false
			left(&s.value)
		case now.now-s.moved > stuckAfter:
			r.stuck = append(r.stuck, s)
		default:
			r.blocked = append(r.blocked, s)
		}
	}
	if len(r.blocked)+len(r.stuck) == 0 {
		return drained
	}
	return blocked
}

// begin puts those that were blocked back in line, in front: they have waited longest.
func (r *ring[K, V]) begin(now *round) {
	r.round = now.number
	if len(r.blocked) > 0 {
		r.waiting, r.blocked = append(r.blocked, r.waiting...), nil
	}
	if len(r.stuck) == 0 {
		return
	}
	gap := min(time.Duration(len(r.stuck)-fewStuck)*stuckGap, maxStuckGap)
	switch since := now.now - r.stuckTried; {
	case since >= gap:
		r.waiting, r.stuck, r.stuckTried = append(r.stuck, r.waiting...), nil, now.now
	case since > 0:
		now.wakeIn(gap - since)
	}
}
