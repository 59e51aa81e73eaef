package task

import (
	"encoding/binary"

	"github.com/google/uuid"
)

// Ids are UUIDs of version 8 that carry the task's number, so finding a task
// or a run by id needs no index.
const (
	numberMask = 1<<38 - 1
	serialMask = 1<<36 - 1
)

// NewID makes a task's id from its number and random bits.
func NewID(number, random1, random2 uint64) uuid.UUID {
	return packID(random1, random2&^numberMask|number)
}

// NumberIn returns the task number that a task id or a run id carries. An id
// made elsewhere gives any number, so callers compare the id that they find.
func NumberIn(id uuid.UUID) uint64 { return binary.BigEndian.Uint64(id[8:]) & numberMask }

// RunID is the id of the task's run with that serial. It starts with the
// millisecond at, which is never after the run's first event. The task's own
// random bits keep two installations from sending the same id to one receiver.
func (t *Task) RunID(serial uint64, at Instant) uuid.UUID {
	mixed := (serial ^ t.salt()) & serialMask
	return packID(uint64(max(at, 0)/1000)<<16|mixed>>24, (mixed&(1<<24-1))<<38|t.Number)
}

// SerialIn returns the serial that one of the task's run ids carries.
func (t *Task) SerialIn(run uuid.UUID) uint64 {
	high, low := binary.BigEndian.Uint64(run[:8]), binary.BigEndian.Uint64(run[8:])
	return ((high&0xfff)<<24 | low>>38&(1<<24-1)) ^ t.salt()
}

// TimeIn returns the time that a run id carries.
func TimeIn(run uuid.UUID) Instant { return Instant(binary.BigEndian.Uint64(run[:8])>>16) * 1000 }

func (t *Task) salt() uint64 { return binary.BigEndian.Uint64(t.ID[:8]) >> 28 }

func packID(high, low uint64) (id uuid.UUID) {
	binary.BigEndian.PutUint64(id[:8], high&^0xf000|0x8000)
	binary.BigEndian.PutUint64(id[8:], low&(1<<62-1)|1<<63)
	return id
}
