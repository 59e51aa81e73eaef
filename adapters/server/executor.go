package server

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/belfry/belfry/adapters/internal/action"
	"github.com/belfry/belfry/adapters/internal/action/command"
	"github.com/belfry/belfry/adapters/internal/action/executor"
	"github.com/belfry/belfry/adapters/internal/action/jar"
	"github.com/belfry/belfry/adapters/internal/action/publish"
	"github.com/belfry/belfry/adapters/internal/action/sandbox"
	"github.com/belfry/belfry/adapters/internal/action/webhook"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/protocol"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/streams/blobs"
)

func (s *Server) startExecutor(ctx context.Context) error {
	cfg := &s.cfg
	if !cfg.has(roleExecutor) {
		return nil
	}
	hide := slices.DeleteFunc([]string{cfg.TLSKey, cfg.NATSCreds, cfg.NATSTLSKey}, func(path string) bool { return path == "" })
	box, err := sandbox.New(sandbox.Config{
		Off: cfg.Sandbox == "off", DataDir: cfg.DataDir, WorkDir: s.folder.Work(), Paths: cfg.JobPath, Hide: hide,
		DiskReserve: uint64(cfg.DiskReserve),
	})
	if err != nil {
		return err
	}
	cfg.Logger.Info().Msg(box.Describe())
	for _, fault := range box.Skipped() {
		cfg.Logger.Warn().Err(fault).Msg("jobs do not get an optional path; mend it and restart")
	}
	store := blobs.Store{Broker: s.Log.Broker}
	runners, err := s.runners(box, store)
	if err != nil {
		return err
	}
	queues := cfg.Queues
	if len(queues) > 0 {
		queues = append(slices.Clip(queues), ledger.NoticeQueue)
	}
	x, err := executor.New(ctx, executor.Config{
		Executor: protocol.Executor{
			ID: cfg.NodeName + "/" + s.Node.ID, Node: cfg.NodeName, Queues: queues,
			Processes: cfg.MaxProcesses, Requests: cfg.MaxRequests, Local: s.Log.Embedded(),
		},
		Submit: s.Node.Submit, Blobs: store, Vault: s.vault, Runners: runners, Renew: box.Renew,
		Room: func() bool { return s.space() == nil }, Grace: cfg.StopGrace, Logger: cfg.Logger,
	})
	if err != nil {
		return err
	}
	if err := s.sweepFolders(box); err != nil {
		return err
	}
	s.background(x.Run)
	return nil
}

func (s *Server) runners(box *sandbox.Sandbox, store blobs.Store) (map[task.Kind]action.Runner, error) {
	calls := webhook.New(webhook.NewGuard(prefixes(s.cfg.AllowTarget)))
	s.onStop(calls.Close)
	runners := map[task.Kind]action.Runner{
		task.KindHTTP: calls, task.KindCommand: command.New(box), task.KindNATS: publish.Runner{Conn: s.Log.Conn},
	}
	switch java, err := jar.FindJava(s.cfg.Java); {
	case errors.Is(err, jar.ErrNoJava):
		s.cfg.Logger.Warn().Msg("no Java was found, so jar runs will wait: install a JDK, or name one with --java")
	case err != nil:
		return nil, err
	default:
		jars, err := jar.New(jar.Config{
			Java: java, Sandbox: box, CacheDir: s.folder.JarCache(), Fetch: store.FetchJar, Space: s.disk.Space,
		})
		if err != nil {
			return nil, err
		}
		s.onStop(jars.Close)
		runners[task.KindJar] = jars
	}
	maps.Copy(runners, s.cfg.Runners)
	return runners, nil
}
