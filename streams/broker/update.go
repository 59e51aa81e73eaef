package broker

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"

	"github.com/nats-io/nats.go/jetstream"
)

// unlimited is how NATS reports a limit that was not set.
const unlimited = -1

// UpdateStreams gives the streams the settings that this build relies on. They
// may have been made by an older build, or on an older NATS that dropped what
// it did not know, or have been edited since.
func (b *Broker) UpdateStreams(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, provisionTime)
	defer cancel()
	for _, name := range Streams {
		if err := Retry(ctx, func() error { return b.updateStream(ctx, name) }); err != nil {
			return fmt.Errorf("bring the stream %s up to date: %w", name, err)
		}
	}
	return nil
}

func (b *Broker) updateStream(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
	defer cancel()
	s, err := b.JS.Stream(ctx, name)
	if err != nil {
		return b.retryIfMissing(err)
	}
	have := s.CachedInfo().Config
	if setting := unchangeable(have); setting != "" {
		return fmt.Errorf("it %s, which NATS cannot change; restore a backup into an empty account", setting)
	}
	want := updated(have, b.StreamConfig(name))
	// On a full disk it is left to the next start. A single node's streams have lacked nothing in any release.
	if reflect.DeepEqual(have, want) || !b.Writable() {
		return nil
	}
	if _, err := b.JS.UpdateStream(ctx, want); err != nil {
		return err
	}
	b.log.Info().Str("stream", name).Msg("brought a stream's settings up to date")
	return nil
}

func unchangeable(cfg jetstream.StreamConfig) string {
	switch {
	case cfg.Storage != jetstream.FileStorage:
		return "is kept in memory"
	case cfg.PersistMode == jetstream.AsyncPersistMode:
		return "acknowledges writes before they are on disk"
	case cfg.Retention != jetstream.LimitsPolicy:
		return "drops messages that have been read"
	case cfg.Sealed:
		return "is sealed"
	case cfg.DenyPurge:
		return "forbids purging"
	}
	return ""
}

// updated leaves what is the operator's to choose, such as replicas, placement and compression.
func updated(cfg, own jetstream.StreamConfig) jetstream.StreamConfig {
	cfg.Subjects, cfg.SubjectTransform, cfg.NoAck = own.Subjects, nil, false
	cfg.AllowDirect, cfg.AllowAtomicPublish, cfg.AllowRollup = own.AllowDirect, own.AllowAtomicPublish, own.AllowRollup
	cfg.Discard, cfg.DiscardNewPerSubject, cfg.Duplicates = own.Discard, false, own.Duplicates
	// NATS lets neither be turned off again.
	cfg.DenyDelete, cfg.AllowMsgTTL = cfg.DenyDelete || own.DenyDelete, cfg.AllowMsgTTL || own.AllowMsgTTL
	// Belfry trims by itself, and only what a snapshot covers.
	cfg.MaxAge, cfg.MaxMsgs, cfg.MaxBytes, cfg.MaxMsgSize = 0, unlimited, unlimited, unlimited
	cfg.MaxMsgsPerSubject = cmp.Or(own.MaxMsgsPerSubject, unlimited)
	if len(own.Metadata) > 0 {
		metadata := map[string]string{}
		maps.Copy(metadata, cfg.Metadata)
		maps.Copy(metadata, own.Metadata)
		cfg.Metadata = metadata
	}
	return cfg
}
