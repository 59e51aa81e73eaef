package audit

import (
	"context"
	"errors"
	"slices"

	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/streams/eventlog"
)

// What one call of Latest may read, however little it finds.
const (
	latestFrames = 1000
	latestBytes  = 8 << 20
)

// Latest returns up to limit changes that a filter picks, newest first, from a
// place down; zero is the end. next is where to go on, or zero at the start of
// the log. A page may be short, even empty, and still have a next.
func Latest(
	ctx context.Context, log eventlog.Log, s *ledger.State, f Filter, from task.Pos, limit int,
) (page []ledger.Placed, next task.Pos, err error) {
	end := lastOf(s.ChangeSeq)
	live := s.TaskByID(f.Task)
	if live != nil {
		end = live.Change
	}
	next = from
	if from == 0 || from > end {
		next = end
	}
	skip := skipper(s, &f)
	for frames, size := 0, 0; frames < latestFrames && size < latestBytes; frames++ {
		next = skip(next)
		if next == 0 {
			break
		}
		frame, err := log.Change(ctx, next.Seq())
		if errors.Is(err, eventlog.ErrTrimmed) || err == nil && frame.Time < f.Since {
			return page, 0, nil
		} else if err != nil {
			return nil, 0, err
		}
		events, err := frame.Events(f.prefilter())
		if err != nil {
			return nil, 0, err
		}
		upTo := next
		next, size = lastOf(frame.Prev), size+len(frame.Data)
		for _, p := range slices.Backward(events) {
			if p.Pos > upTo || !p.Event.Type.IsChange() {
				continue
			}
			if f.picks(p) {
				if len(page) == limit {
					return page, p.Pos, nil
				}
				page = append(page, p)
			}
			if live != nil && p.Event.Task != nil && *p.Event.Task == f.Task {
				next = p.Event.Prev // other tasks' frames cost nothing
			}
		}
	}
	return page, next, nil
}

// skipper returns a function that moves a place back to the nearest stretch that may hold a picked change.
func skipper(s *ledger.State, f *Filter) func(task.Pos) task.Pos {
	type stretch struct{ first, last uint64 }
	var left []stretch
	for first, last := range s.Stretches(f.query(), 1) {
		left = append(left, stretch{first, last})
	}
	return func(pos task.Pos) task.Pos {
		for ; len(left) > 0; left = left[:len(left)-1] {
			if latest := left[len(left)-1]; latest.first <= pos.Seq() {
				return min(pos, lastOf(latest.last))
			}
		}
		return 0
	}
}

func lastOf(seq uint64) task.Pos {
	if seq == 0 {
		return 0
	}
	return task.PosOf(seq, task.FrameLines-1)
}
