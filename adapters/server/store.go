package server

import (
	"context"
	"time"

	"github.com/belfry/belfry/adapters/internal/node/datadir"
	"github.com/belfry/belfry/adapters/internal/node/vault"
	"github.com/belfry/belfry/streams/broker"
)

func (s *Server) openFolder(context.Context) (err error) {
	cfg := &s.cfg
	if s.folder, err = datadir.Open(cfg.DataDir); err != nil {
		return err
	}
	s.onStop(s.folder.Close)
	s.disk = datadir.WatchDisk(cfg.DataDir, uint64(cfg.DiskReserve))
	if s.disk.Full() {
		s.dropBallast()
	}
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
	s.background(s.announceDeletions)
	if s.Log.Embedded() {
		s.takeBallast()
		s.background(s.tendBallast)
	}
	return nil
}

// announce lets the command line find the server. A full disk is no reason not to start.
func (s *Server) announce() error {
	err := s.folder.Announce(s.URL)
	if err != nil && s.disk.Full() {
		s.cfg.Logger.Warn().Err(err).Msg("commands need --url until the next start")
		return nil
	}
	return err
}

// tendBallast gives the ballast up when the disk is full, and takes it again when there is room.
func (s *Server) tendBallast(ctx context.Context) error {
	wasFull := false
	for tick := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		}
		// The wait lets whatever filled the disk fail first, or it would take this too.
		full := s.disk.Full()
		if full && wasFull {
			s.dropBallast()
		}
		wasFull = full
		s.takeBallast()
	}
}

func (s *Server) takeBallast() {
	if err := s.folder.TakeBallast(s.disk); err != nil {
		s.cfg.Logger.Debug().Err(err).Msg("cannot make the ballast, and will try again")
	}
}

func (s *Server) dropBallast() {
	if s.folder.DropBallast() {
		s.cfg.Logger.Warn().Msg("the disk is full: gave up the ballast, so that tasks can be paused and deleted")
	}
}

// space and room judge the local disk only when the log is on it.
func (s *Server) space() error {
	if !s.Log.Embedded() {
		return nil
	}
	return s.disk.Space()
}

func (s *Server) room() bool { return !s.Log.Embedded() || s.disk.Room() }
