// Package server puts the parts of one node together, starts them, and stops
// them in the right order.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/belfry/belfry/adapters/internal/action"
	"github.com/belfry/belfry/adapters/internal/node/datadir"
	"github.com/belfry/belfry/adapters/internal/node/metrics"
	"github.com/belfry/belfry/adapters/internal/node/upkeep"
	"github.com/belfry/belfry/adapters/internal/node/vault"
	"github.com/belfry/belfry/adapters/internal/service"
	"github.com/belfry/belfry/domain/clock"
	"github.com/belfry/belfry/domain/dispatch"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/projections/occurrences"
	"github.com/belfry/belfry/projections/tasks"
	"github.com/belfry/belfry/streams/eventlog"
	"github.com/belfry/belfry/streams/writer"
)

// Config is the flags, and what a program or a test puts in beside them.
type Config struct {
	Flags
	Version string
	Logger  zerolog.Logger
	// Now is time.Now, and Uptime the machine's monotonic clock, unless a test injects others.
	Now    func() time.Time
	Uptime func() time.Duration
	// HashCost is bcrypt's default unless a test lowers it.
	HashCost int
	// Runners replace the real ones for their kinds of action.
	Runners map[task.Kind]action.Runner
}

// Server is a running node.
type Server struct {
	// URL is where it listens.
	URL        string
	AdminToken string
	Service    *service.Service
	Node       *writer.Node
	Log        eventlog.Log
	Keeper     *upkeep.Keeper

	cfg      Config
	clock    *clock.Clock
	folder   *datadir.Folder
	disk     *datadir.Disk
	vault    *vault.Vault
	metrics  *metrics.Metrics
	listener net.Listener
	tls      *tls.Config // nil without a certificate
	natsURL  string
	deleted  idSet // the tasks that this node has deleted as the writer, and not yet announced
	stopping atomic.Bool
	failed   chan error
	// undo holds the steps of a stop, in the order in which their parts started.
	undo []func()
}

// Start brings a node up. ctx only bounds the start; Stop ends it.
func Start(ctx context.Context, cfg Config) (*Server, error) {
	if cfg.Now == nil {
		cfg.Now = time.Now
	}
	if cfg.Uptime == nil {
		cfg.Uptime = uptime
	}
	if err := cfg.complete(); err != nil {
		return nil, err
	}
	starting.Add(1)
	defer starting.Add(-1)
	s := &Server{cfg: cfg, metrics: metrics.New(), failed: make(chan error, 1)}
	s.clock = clock.New(cfg.Now, cfg.Uptime, func(what string) { cfg.Logger.Warn().Msg(what) })
	for _, step := range []func(context.Context) error{
		s.openFolder, s.listen, s.openLog, s.startNode, s.serve, s.serveNATS, s.startExecutor, s.awaitReady,
	} {
		if err := step(ctx); err != nil {
			s.Stop()
			return nil, err
		}
	}
	return s, nil
}

// Failed gives the error if the node can no longer go on. It must still be stopped.
func (s *Server) Failed() <-chan error { return s.failed }

// Stop lets running jobs finish for the grace period, and then ends the node.
func (s *Server) Stop() {
	s.stopping.Store(true)
	for _, undo := range slices.Backward(s.undo) {
		undo()
	}
	s.undo = nil
}

func (s *Server) onStop(undo func()) { s.undo = append(s.undo, undo) }

func (s *Server) fail(err error) {
	select {
	case s.failed <- err:
	default:
	}
}

// background runs a part until its turn in the stop comes.
func (s *Server) background(run func(context.Context) error) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := run(ctx); err != nil && !errors.Is(err, http.ErrServerClosed) {
			s.fail(err)
		}
	}()
	s.onStop(func() {
		cancel()
		<-done
	})
}

func (s *Server) startNode(ctx context.Context) (err error) {
	cfg := writer.Config{
		Log: s.Log, Logger: s.cfg.Logger, Name: s.cfg.NodeName, Roles: s.cfg.Roles, Clock: s.clock,
		Follows: s.cfg.has(roleAPI) || s.cfg.has(roleScheduler),
		Room:    s.room, Decided: s.decided, Committed: s.metrics.Committed,
	}
	if s.cfg.has(roleScheduler) {
		cfg.TakeOver = func(tx *ledger.Tx, uptime func() time.Duration, solo bool) writer.Dispatcher {
			return dispatch.TakeOver(tx, new(occurrences.Stream), uptime, solo)
		}
	}
	if cfg.Witnessed, err = tasks.Witnessed(ctx, s.Log.Broker); err != nil {
		return err
	}
	if s.Node, err = writer.Open(ctx, cfg); err != nil {
		return err
	}
	s.Keeper = upkeep.New(upkeep.Config{
		Node: s.Node, Log: s.Log, Logger: s.cfg.Logger, Now: s.clock.Now, Behind: s.metrics.Behind,
		RunAge: time.Duration(s.cfg.RunRetention), AuditAge: time.Duration(s.cfg.AuditRetention), RunBytes: uint64(s.cfg.RunRetentionSize),
	})
	s.onStop(s.finishProjections)
	s.background(s.Node.Run)
	s.background(func(ctx context.Context) error {
		s.Keeper.Run(ctx)
		return nil
	})
	s.Service = service.New(service.Config{
		Node: s.Node, Log: s.Log, Vault: s.vault, Keeper: s.Keeper, Now: s.clock.Now, AdminToken: s.AdminToken, JWTSecret: s.cfg.JWTSecret,
		OpenRegistration: s.cfg.OpenRegistration, HashCost: s.cfg.HashCost, Zone: s.cfg.Timezone, TempDir: s.folder.Temp(), Space: s.space,
		Problems: s.problems,
	})
	return nil
}

// finishProjections leaves a checkpoint at the log's very end, so that the next
// start can tell if the end has been lost. On a cluster the next leader goes on.
func (s *Server) finishProjections() {
	if !s.Log.Embedded() || len(s.failed) > 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	if err := s.Keeper.Project(ctx, s.Node.State()); err != nil {
		s.cfg.Logger.Info().Err(err).Msg("the projections will catch up at the next start")
	}
}

// awaitReady waits for the first takeover of a single node. A cluster's node is
// up as soon as it listens, whoever leads.
func (s *Server) awaitReady(ctx context.Context) error {
	for s.Log.Embedded() && !s.Node.Ready() && s.room() {
		select {
		case err := <-s.failed:
			s.fail(err)
			return err
		case <-ctx.Done():
			return fmt.Errorf("start: %w", ctx.Err())
		case <-time.After(2 * time.Millisecond):
		}
	}
	s.cfg.Logger.Info().Str("url", s.URL).Str("data", s.cfg.DataDir).Strs("roles", s.cfg.Roles).Msg("Belfry is listening")
	if s.Node.State().Restored {
		s.cfg.Logger.Warn().Msg("restored from a backup: no run starts until an admin runs `belfry release run` or `belfry release skip`")
	}
	return s.announce()
}
