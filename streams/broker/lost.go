package broker

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/belfry/belfry/domain/problem"
)

// idKey holds a random name that a new log is given. A restored log has none,
// because it carries on an earlier one, and nor has one made in format 1 or 2.
const idKey = "belfry.id"

// Used says that a node has run from a data folder before.
type Used struct {
	// LogID is that of the log which it ran on.
	LogID string
}

// LogID returns the log's id, which may be empty.
func (b *Broker) LogID() string { return b.logID }

// find returns nil for a stream that does not exist.
func (b *Broker) find(ctx context.Context, name string) (info *jetstream.StreamInfo, err error) {
	err = Retry(ctx, func() error {
		ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
		defer cancel()
		s, err := b.JS.Stream(ctx, name)
		if err == nil {
			info = s.CachedInfo()
		}
		return err
	})
	if err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, fmt.Errorf("look at %s: %w", name, err)
	}
	return info, nil
}

// checkLogIsThere refuses to start empty where there has been a log.
func (b *Broker) checkLogIsThere(ctx context.Context, cfg Config) error {
	ctx, cancel := context.WithTimeout(ctx, provisionTime)
	defer cancel()
	for began := time.Now(); ; time.Sleep(askAgain) {
		// One look can be slow, and another node can make the log during it. So only a look that began late is final.
		final := time.Since(began) > RequestTimeout
		evidence, err := b.evidenceOfLoss(ctx, cfg)
		switch {
		case err != nil || evidence == "":
			return err
		case b.Embedded():
			return lostFrom(cfg.Dir, evidence)
		case final: // the server that answers may not have heard of a new stream yet
			return lost(evidence).Try("check --nats-url, its account and the servers' store_dir, " +
				"or delete Belfry's streams and run `belfry restore`; " +
				"to start with no tasks, delete them and give each node a new --data-dir")
		}
	}
}

// checkStoreIsThere comes before the embedded server starts. That would make the
// folder anew, and a `mv` of the real one to its place would then land inside it.
func checkStoreIsThere(cfg Config) error {
	if cfg.URL != "" || cfg.Used == nil {
		return nil
	}
	if _, err := os.Stat(filepath.Join(cfg.Dir, server.JetStreamStoreDir)); errors.Is(err, fs.ErrNotExist) {
		return lostFrom(cfg.Dir, "a server has run from "+cfg.Dir+", but it has no folder "+server.JetStreamStoreDir)
	}
	return nil
}

func lostFrom(dir, evidence string) error {
	return lost(evidence).Try("put %s back, or restore a backup into an empty folder with `belfry restore FILE --data-dir DIR`; "+
		"a cluster's node needs its --nats-url; to start with no tasks, use a new --data-dir",
		filepath.Join(dir, server.JetStreamStoreDir))
}

func lost(evidence string) *problem.Error {
	return problem.New(problem.Damaged, "the log is gone: %s", evidence)
}

// evidenceOfLoss returns "" for a log that is there, and for a place that has never had one.
func (b *Broker) evidenceOfLoss(ctx context.Context, cfg Config) (string, error) {
	log, err := b.find(ctx, LogStream)
	if err != nil {
		return "", err
	}
	if log == nil && cfg.Used == nil {
		// The log is made first, so a start that was cut short leaves no other stream without it.
		for _, name := range Streams {
			other, err := b.find(ctx, name)
			if err != nil {
				return "", err
			}
			if other != nil && other.State.LastSeq > 0 {
				return fmt.Sprintf("%s has been written to, but there is no stream %s", name, LogStream), nil
			}
		}
	}
	if cfg.Used == nil {
		return "", nil
	}
	used := "a server has run from " + cfg.Dir + ", but "
	if log == nil {
		return used + "there is no stream " + LogStream, nil
	}
	id := log.Config.Metadata[idKey]
	if id != "" && id != cfg.Used.LogID {
		return used + "on another log: this one was begun empty on " + log.Created.UTC().Format(time.DateTime) + " UTC", nil
	}
	if log.State.LastSeq > 0 || log.Config.Metadata[restoringKey] != "" {
		return "", nil
	}
	// A folder counts as used only once the key's fingerprint is stored.
	kept, err := b.find(ctx, KeptStream)
	if err != nil || kept != nil && kept.State.LastSeq > 0 {
		return "", err
	}
	return used + "the streams are empty", nil
}

// checkLogFiles notices that the embedded server's files have been removed under
// it. It would go on reading and acknowledging through those that it has open.
func (b *Broker) checkLogFiles() error {
	if !b.Embedded() {
		return nil
	}
	dir := filepath.Join(b.embedded.cfg.Dir, server.JetStreamStoreDir, homeAccount, "streams", LogStream)
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return lost(dir + " has been removed").Try("put it back, or restore a backup into an empty folder with `belfry restore`")
	}
	return nil
}

// Watch repeats the checks of the start whose answers can change, until one fails or ctx ends.
func (b *Broker) Watch(ctx context.Context) error {
	gap, check := time.Second, b.checkLogFiles
	if !b.Embedded() {
		gap, check = 10*time.Second, func() error { return b.recheckSync(ctx) }
	}
	for tick := time.Tick(gap); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		}
		if err := check(); err != nil {
			return err
		}
	}
}
