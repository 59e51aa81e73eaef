package server

import (
	"context"

	"github.com/belfry/belfry/adapters/datadir"
	"github.com/belfry/belfry/adapters/vault"
	"github.com/belfry/belfry/streams/broker"
)

func (s *Server) openFolder(context.Context) (err error) {
	cfg := &s.cfg
	if s.folder, err = datadir.Open(cfg.DataDir); err != nil {
		return err
	}
	s.onStop(s.folder.Close)
	s.disk = datadir.WatchDisk(cfg.DataDir, uint64(cfg.DiskReserve))
	if s.AdminToken, err = s.folder.Secret("--admin-token", cfg.AdminToken, datadir.TokenFile); err != nil {
		return err
	}
	key, err := s.folder.Secret("--secret-key", cfg.SecretKey, datadir.KeyFile)
	if err == nil {
		s.vault, err = vault.New(key)
	}
	return err
}

func (s *Server) openLog(ctx context.Context) (err error) {
	where := s.cfg.broker()
	where.Name, where.Log = s.cfg.NodeName, s.cfg.Logger
	s.admitNATSClients(&where)
	if s.cfg.has(roleScheduler) {
		where.Bytes = uint64(s.cfg.RunRetentionSize)
	}
	logID, used, err := s.folder.LogID()
	if err != nil {
		return err
	}
	if used {
		where.Used = &broker.Used{LogID: logID}
	}
	if s.Log.Broker, err = broker.Open(ctx, where); err != nil {
		return err
	}
	s.onStop(s.Log.Close)
	if err := s.agree(ctx); err != nil {
		return err
	}
	if err := s.Log.CheckKey(ctx, s.vault.Fingerprint(), s.cfg.ReplaceSecretKey); err != nil {
		return err
	}
	if !used {
		if err := s.folder.KeepLogID(s.Log.LogID()); err != nil {
			return err
		}
	}
	// Only now, so that a node which is refused changes nothing.
	if err := s.Log.UpdateStreams(ctx); err != nil {
		return err
	}
	s.background(s.Log.Watch)
	return nil
}

// space and room judge the local disk only when the log is on it.
func (s *Server) space() error {
	if !s.Log.Embedded() {
		return nil
	}
	return s.disk.Space()
}

func (s *Server) room() bool { return !s.Log.Embedded() || s.disk.Room() }
