package service

import (
	"context"
	"io"
	"strings"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/node/backup"
	"github.com/belfry/belfry/projections/audit"
)

// Job is long work that has been allowed, and is yet to be done.
type Job[T any] func(audit.Progress) (T, error)

// Verify checks the history. expect is an earlier head hash, or "".
func (s *Service) Verify(ctx context.Context, c *Caller, expect string) (Job[api.Verification], error) {
	return func(progress audit.Progress) (api.Verification, error) {
		return s.cfg.Keeper.Verify(ctx, strings.ToLower(strings.TrimSpace(expect)), progress)
	}, c.MustAdmin("verifying the history")
}

// Rebuild writes the projections anew.
func (s *Service) Rebuild(ctx context.Context, c *Caller) (Job[api.Rebuilt], error) {
	err := c.MustAdmin("rebuilding the projections")
	if err == nil {
		err = s.cfg.Space()
	}
	return func(progress audit.Progress) (api.Rebuilt, error) {
		n, err := s.cfg.Keeper.Rebuild(ctx, progress)
		return api.Rebuilt{Tasks: n}, err
	}, err
}

// Backup returns the function that writes a backup of all that has been acknowledged.
func (s *Service) Backup(ctx context.Context, c *Caller) (send func(io.Writer) error, err error) {
	return func(w io.Writer) error {
		release, err := s.cfg.Keeper.Hold(ctx)
		if err != nil {
			return err
		}
		defer release()
		state, err := s.cfg.Node.Current(ctx)
		if err != nil {
			return err
		}
		return backup.Write(ctx, w, s.cfg.Log, state, s.cfg.Vault.Fingerprint())
	}, c.MustAdmin("making a backup")
}
