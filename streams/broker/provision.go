package broker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/belfry/belfry/domain/ledger"
)

const (
	formatKey = "belfry.format"
	// provisionTime covers a cluster that is starting along with us.
	provisionTime = time.Minute
)

// StreamConfig is how one of Belfry's streams is made. Buckets go by the names
// of their streams, KV_ or OBJ_ and then the bucket's.
func (b *Broker) StreamConfig(name string) jetstream.StreamConfig {
	cfg := jetstream.StreamConfig{
		Name: name, Storage: jetstream.FileStorage, Replicas: b.replicas, AllowDirect: true,
		AllowAtomicPublish: true, Duplicates: time.Second,
	}
	switch name {
	case LogStream:
		cfg.Subjects, cfg.DenyDelete, cfg.AllowAtomicPublish = []string{"belfry.log.>"}, true, false
		cfg.Metadata = map[string]string{formatKey: strconv.Itoa(ledger.Format)}
	case AuditStream:
		cfg.Subjects, cfg.DenyDelete = []string{"belfry.audit.>"}, true
	case OutputStream:
		cfg.Subjects = []string{OutputPrefix + ">"}
	case KeptStream:
		cfg.Subjects, cfg.MaxMsgsPerSubject = []string{KeptPrefix + ">"}, KeptOutcomes
	case TasksStream:
		cfg.Subjects, cfg.MaxMsgsPerSubject = []string{"$KV." + TasksBucket + ".>"}, 1
		cfg.AllowRollup, cfg.DenyDelete, cfg.AllowMsgTTL, cfg.Discard = true, true, true, jetstream.DiscardNew
	case JarsStream, SnapshotStream:
		bucket := name[len("OBJ_"):]
		cfg.Subjects = []string{"$O." + bucket + ".C.>", "$O." + bucket + ".M.>"}
		cfg.AllowRollup, cfg.Discard = true, jetstream.DiscardNew
	}
	return cfg
}

// The streams behind the buckets.
const (
	TasksStream    = "KV_" + TasksBucket
	JarsStream     = "OBJ_" + JarsBucket
	SnapshotStream = "OBJ_" + SnapshotBucket
)

// Streams lists them all.
var Streams = []string{LogStream, AuditStream, OutputStream, KeptStream, TasksStream, JarsStream, SnapshotStream}

func (b *Broker) provision(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, provisionTime)
	defer cancel()
	for _, name := range Streams {
		s, err := b.Ensure(ctx, name)
		if err != nil {
			return err
		}
		if format, _ := strconv.Atoi(s.CachedInfo().Config.Metadata[formatKey]); format > ledger.Format {
			return fmt.Errorf("%s has format %d: %w", name, format, ledger.ErrNewerFormat)
		}
		if name == LogStream {
			b.logID = s.CachedInfo().Config.Metadata[idKey]
		}
	}
	return nil
}

// Ensure returns a stream, making it if it is missing. Nodes may do so together.
func (b *Broker) Ensure(ctx context.Context, name string) (s jetstream.Stream, err error) {
	err = Retry(ctx, func() error {
		ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
		defer cancel()
		if s, err = b.JS.Stream(ctx, name); errors.Is(err, jetstream.ErrStreamNotFound) {
			cfg := b.StreamConfig(name)
			if name == LogStream {
				cfg.Metadata[idKey] = rand.Text()
			}
			s, err = b.JS.CreateStream(ctx, cfg)
		}
		if errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
			return ErrAgain
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("make the stream %s with %d replicas: %w", name, b.replicas, err)
	}
	return s, nil
}
