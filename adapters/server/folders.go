package server

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"

	"github.com/belfry/belfry/adapters/internal/action/sandbox"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/streams/broker"
)

const (
	// deletedSubject carries the ids of tasks that are being deleted. It is only a
	// hint: an executor asks the writer before it removes a folder.
	deletedSubject = broker.InternalPrefix + "deleted"
	idsPerMessage  = 10_000
	deletionGap    = 250 * time.Millisecond
	// sweepGap spaces the looks at every folder, which find expired tasks and make up for lost hints.
	sweepGap = 10 * time.Minute
)

// idSet gathers task ids on one goroutine for another.
type idSet struct {
	mu  sync.Mutex
	ids map[uuid.UUID]bool
}

func (s *idSet) add(id uuid.UUID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ids == nil {
		s.ids = map[uuid.UUID]bool{}
	}
	s.ids[id] = true
}

func (s *idSet) take() map[uuid.UUID]bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	ids := s.ids
	s.ids = nil
	return ids
}

// decided sees each event that this node decides as the writer.
func (s *Server) decided(e *ledger.Event) {
	s.metrics.Decided(e)
	if e.Type == ledger.TaskDeleted {
		s.deleted.add(*e.Task)
	}
}

// announceDeletions tells every executor, since any may have run a task, and one that only runs jobs does not read the log.
func (s *Server) announceDeletions(ctx context.Context) error {
	for tick := time.Tick(deletionGap); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		}
		for ids := range slices.Chunk(slices.Collect(maps.Keys(s.deleted.take())), idsPerMessage) {
			var data []byte
			for _, id := range ids {
				data = append(data, id[:]...)
			}
			_ = s.Log.Conn.Publish(deletedSubject, data) // the next sweep makes up for it
		}
	}
}

// sweepFolders starts to remove the working folders of tasks that are gone.
func (s *Server) sweepFolders(box *sandbox.Sandbox) error {
	var hinted idSet
	_, err := s.Log.Conn.Subscribe(deletedSubject, func(m *nats.Msg) {
		for bytes := range slices.Chunk(m.Data, len(uuid.UUID{})) {
			if id, err := uuid.FromBytes(bytes); err == nil {
				hinted.add(id)
			}
		}
	})
	if err != nil {
		return err
	}
	s.background(func(ctx context.Context) error {
		var swept time.Time
		// A deleted task stays until its runs have ended, so a hint is followed up for a while.
		pending := map[uuid.UUID]time.Time{}
		for tick := time.Tick(deletionGap); ; {
			select {
			case <-ctx.Done():
				return nil
			case <-tick:
			}
			for id := range hinted.take() {
				pending[id] = time.Now()
			}
			all := time.Since(swept) > sweepGap
			if !all && len(pending) == 0 || !s.Node.Ready() {
				continue
			}
			kept := s.sweep(ctx, box, func(id uuid.UUID) bool { return all || !pending[id].IsZero() })
			maps.DeleteFunc(pending, func(id uuid.UUID, since time.Time) bool { return !kept[id] || time.Since(since) > sweepGap })
			if all {
				swept = time.Now()
			}
		}
	})
	return nil
}

// sweep looks at the folders of the tasks that are suspect, and returns those that still exist.
func (s *Server) sweep(ctx context.Context, box *sandbox.Sandbox, suspect func(uuid.UUID) bool) (kept map[uuid.UUID]bool) {
	kept = map[uuid.UUID]bool{}
	folders, err := box.Folders()
	if err != nil {
		s.cfg.Logger.Warn().Err(err).Msg("cannot list the tasks' folders")
	}
	for _, folder := range folders {
		// The number follows where a client chose the id, which a new task may then have too.
		name, suffix, _ := strings.Cut(folder, ".")
		id, ok := task.ParseID(name)
		if !ok || !suspect(id) || ctx.Err() != nil {
			continue
		}
		number, err := strconv.ParseUint(suffix, 10, 64)
		if err != nil {
			number = task.NumberIn(id)
		}
		if s.mayExist(ctx, id, number) {
			kept[id] = true
		} else if err := box.RemoveFolder(folder); err != nil {
			s.cfg.Logger.Warn().Err(err).Str("task", name).Msg("cannot remove the folder of a deleted task")
		}
	}
	return kept
}

// mayExist is false only on the writer's word: this node's state may be behind, or empty.
func (s *Server) mayExist(ctx context.Context, id uuid.UUID, number uint64) bool {
	if t := s.Node.State().TaskByID(id); t != nil && t.Number == number {
		return true
	}
	result, err := s.Node.Submit(ctx, &ledger.Request{Command: &ledger.Inspect{Task: id}})
	// A writer of the last release gives no number.
	return err != nil || result.Report.Exists && (result.Report.Number == number || result.Report.Number == 0)
}
