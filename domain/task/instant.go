package task

import "time"

// Instant is a time in microseconds since 1970. Zero means none.
type Instant int64

// At converts a time, dropping what is finer than a microsecond.
func At(t time.Time) Instant {
	if t.IsZero() {
		return 0
	}
	return Instant(t.UnixMicro())
}

// Found converts the result of a schedule's search: zero if there was none.
func Found(t time.Time, ok bool) Instant {
	if !ok {
		return 0
	}
	if at := At(t); at != 0 {
		return at
	}
	return 1 // the first instant of 1970 must not read as "none"
}

// Time converts to UTC. None becomes the zero time.
func (i Instant) Time() time.Time {
	if i == 0 {
		return time.Time{}
	}
	return time.UnixMicro(int64(i)).UTC()
}

// Add returns the instant d later.
func (i Instant) Add(d time.Duration) Instant { return i + Instant(d.Microseconds()) }

// Sub returns the time from earlier to i.
func (i Instant) Sub(earlier Instant) time.Duration { return i.Time().Sub(earlier.Time()) }

// String is RFC 3339 to the second, for sentences.
func (i Instant) String() string { return i.Time().Format(time.RFC3339) }

// Pos is an event's place in the log: its frame's sequence times FrameLines,
// plus its line. So 420003 is line 3, from zero, of message 42. Zero means none.
type Pos uint64

// FrameLines bounds the events in a frame.
const FrameLines = 10_000

// PosOf returns the place of a line of a frame.
func PosOf(seq uint64, line int) Pos { return Pos(seq*FrameLines + uint64(line)) }

// Seq is the sequence of the event's frame.
func (p Pos) Seq() uint64 { return uint64(p) / FrameLines }

// Line is the event's line in its frame.
func (p Pos) Line() int { return int(p % FrameLines) }
