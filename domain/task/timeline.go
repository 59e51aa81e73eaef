package task

import "slices"

// Span is the instants from one to another, both included.
type Span struct {
	From Instant `json:"from"`
	To   Instant `json:"to"`
}

// Holds reports whether an instant lies in the span.
func (s Span) Holds(at Instant) bool { return s.From <= at && at <= s.To }

// Meets reports whether two spans share an instant.
func (s Span) Meets(other Span) bool { return s.From <= other.To && other.From <= s.To }

// Timeline is what a task needs to recover from a clock that was ahead. Most
// tasks have none. It is never changed in place.
type Timeline struct {
	// Gaps holds the times that were passed over when the clock leapt, oldest
	// first. They are due again if it is set back into them.
	Gaps []Gap `json:"gaps,omitempty"`
	// Done holds the times that were dealt with while the clock was ahead, oldest
	// first. The task steps over them when they really come.
	Done []Span `json:"done,omitempty"`
	// Rewinds holds the latest corrections, oldest first.
	Rewinds []Rewind `json:"rewinds,omitempty"`
}

// Gap is a span in which no due time of a task ran.
type Gap struct {
	Span
	// Waived marks times that a pause or an edit gave up, which are never caught up.
	Waived bool `json:"waived,omitempty"`
}

// Rewind is one move of a task's cursor back to a corrected clock.
type Rewind struct {
	// Head is the task's last record before it. Times rise only between two rewinds.
	Head Pos `json:"head,omitempty"`
	// Cursor is where it went. Earlier records of gaps are withdrawn for the times after it.
	Cursor Instant `json:"cursor"`
}

// Copy returns a timeline, which may be nil, in a form that can be changed.
func (l *Timeline) Copy() *Timeline {
	if l == nil {
		return new(Timeline)
	}
	return &Timeline{slices.Clone(l.Gaps), slices.Clone(l.Done), slices.Clone(l.Rewinds)}
}

// DoneAt returns the span of Done that holds an instant.
func (l *Timeline) DoneAt(at Instant) (Span, bool) {
	if l != nil {
		for _, done := range l.Done {
			if done.Holds(at) {
				return done, true
			}
		}
	}
	return Span{}, false
}

// Reach is how far towards limit a range that starts at from may go without meeting a span of Done.
func (l *Timeline) Reach(from, limit Instant) Instant {
	if l != nil {
		for _, done := range l.Done {
			if done.From > from {
				limit = min(limit, done.From-1)
			}
		}
	}
	return limit
}
