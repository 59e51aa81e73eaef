package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/belfry/belfry/adapters/internal/node/backup"
	"github.com/belfry/belfry/adapters/internal/node/datadir"
	"github.com/belfry/belfry/adapters/internal/node/vault"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/streams/broker"
	"github.com/belfry/belfry/streams/eventlog"
)

// Restored is the outcome of a restore.
type Restored struct {
	backup.Summary
	DataDir string `json:"data_dir"`
	// HasKey says that the data folder holds the backup's secret key.
	HasKey bool `json:"has_key"`
}

// Restore puts a backup into an empty store. It reads the file twice, and writes
// nothing unless the file is whole and the secret key, if it is given or in the
// folder, is the backup's.
func (s Store) Restore(ctx context.Context, file io.ReadSeeker, secretKey, reason string) (Restored, error) {
	return s.restore(ctx, file, secretKey, reason, time.Now)
}

// Restore is the store's, by the server's own clock.
func (c *Config) Restore(ctx context.Context, file io.ReadSeeker, secretKey, reason string) (Restored, error) {
	if c.Now == nil {
		return c.Store.Restore(ctx, file, secretKey, reason)
	}
	return c.restore(ctx, file, secretKey, reason, c.Now)
}

func (s Store) restore(ctx context.Context, file io.ReadSeeker, secretKey, reason string, now func() time.Time) (done Restored, err error) {
	if done.Summary, err = backup.Check(file); err != nil {
		return done, err
	}
	if s.DataDir, err = datadir.Find(s.DataDir); err != nil {
		return done, err
	}
	source := "--secret-key"
	secretKey = strings.TrimSpace(secretKey)
	if secretKey == "" {
		source = "the data folder's " + datadir.KeyFile
		if secretKey, err = datadir.Read(s.DataDir, datadir.KeyFile); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return done, err
		}
	}
	done.DataDir, done.HasKey = s.DataDir, secretKey != ""
	if done.HasKey {
		if v, err := vault.New(secretKey); err != nil || v.Fingerprint() != done.KeyFingerprint {
			return done, fmt.Errorf("%s is not the key that this backup was made with; give that key, or take this one away", source)
		}
	}
	folder, err := datadir.Open(s.DataDir)
	if err != nil {
		return done, err
	}
	defer folder.Close()
	where := s.broker()
	where.Name, where.Log = "restore", zerolog.Nop()
	b, err := broker.Open(ctx, where)
	if err != nil {
		return done, err
	}
	defer b.Close()
	if _, err = file.Seek(0, io.SeekStart); err == nil {
		err = backup.Restore(ctx, file, eventlog.Log{Broker: b}, ledger.Origin{Actor: "belfry", Via: "restore", Reason: reason}, now())
	}
	if err == nil && done.HasKey {
		err = folder.Write(datadir.KeyFile, secretKey)
	}
	return done, err
}
