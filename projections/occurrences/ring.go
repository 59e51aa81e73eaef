package occurrences

// ring holds values by key, and takes turns over those that have work.
type ring[K comparable, V any] struct {
	byKey   map[K]*seat[V]
	waiting []*seat[V]
}

type seat[V any] struct {
	value  V
	inLine bool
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
func (r *ring[K, V]) line(key K) {
	if s := r.byKey[key]; !s.inLine {
		s.inLine = true
		r.waiting = append(r.waiting, s)
	}
}

// drop forgets a key that is not in line, and reports whether the ring is then empty.
func (r *ring[K, V]) drop(key K) bool {
	if s := r.byKey[key]; s != nil && !s.inLine {
		delete(r.byKey, key)
	}
	return len(r.byKey) == 0
}

// turn is what came of giving a value its turn.
type turn uint8

const (
	served  turn = iota // it started something, and goes to the back
	blocked             // it has work that cannot start now
	drained             // it has no work, and leaves the line
)

// next gives turns until one is served. left is told of each value that left the line.
func (r *ring[K, V]) next(give func(*V) turn, left func(*V)) turn {
	for range len(r.waiting) {
		s := r.waiting[0]
		r.waiting[0], r.waiting = nil, r.waiting[1:]
		result := give(&s.value)
		if result == drained {
			s.inLine = false
			left(&s.value)
			continue
		}
		if r.waiting = append(r.waiting, s); result == served {
			return served
		}
	}
	if len(r.waiting) == 0 {
		return drained
	}
	return blocked
}
