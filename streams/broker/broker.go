// Package broker embeds or connects to NATS, and makes Belfry's streams.
package broker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"
	"golang.org/x/sync/semaphore"
)

// Config says where JetStream is.
type Config struct {
	// Dir holds the embedded server's files. It is used when URL is empty.
	Dir string
	// Clients opens the embedded server to NATS clients.
	Clients ClientConfig

	// URL names external servers.
	URL                    string
	Creds                  string
	TLSCA, TLSCert, TLSKey string
	// Replicas is 3 on a cluster and 1 on a single server when zero.
	Replicas int
	// TrustSync vouches for `sync_interval: always` on servers that cannot be asked.
	TrustSync bool
	// Bytes is how much one copy of the streams must be allowed to hold.
	Bytes uint64

	// Used is what an earlier start from the same data folder has left, or nil.
	Used *Used

	Name string
	Log  zerolog.Logger
}

// Broker is a connection to JetStream.
type Broker struct {
	Conn *nats.Conn
	JS   jetstream.JetStream

	reads    *semaphore.Weighted
	replicas int
	logID    string
	embedded *embedded
	log      zerolog.Logger
}

// Open starts or reaches NATS, and makes the streams that are missing. It makes
// none on servers that are unfit, or in the place of a log that has been lost.
func Open(ctx context.Context, cfg Config) (b *Broker, err error) {
	if err := checkStoreIsThere(cfg); err != nil {
		return nil, err
	}
	b = &Broker{reads: semaphore.NewWeighted(maxReads), replicas: cfg.Replicas, log: cfg.Log}
	options := []nats.Option{
		nats.Name("belfry " + cfg.Name), nats.CustomInboxPrefix(inboxPrefix),
		nats.MaxReconnects(-1), nats.ReconnectWait(100 * time.Millisecond), nats.ReconnectJitter(50*time.Millisecond, 50*time.Millisecond),
		// Nothing is held back to be sent after a reconnect, when it could be stale.
		nats.ReconnectBufSize(-1), nats.IgnoreAuthErrorAbort(),
		// Each read makes a queue of this length, which by default takes half a megabyte.
		nats.SyncQueueLen(MaxRead + 1),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { cfg.Log.Warn().Err(err).Msg("NATS") }),
	}
	if cfg.URL != "" {
		b.Conn, err = connect(ctx, cfg, options)
	} else if b.embedded, err = embed(cfg); err != nil {
		return nil, err
	} else if b.Conn, err = nats.Connect("", append(options, b.embedded.clientOptions()...)...); err != nil {
		err = fmt.Errorf("connect to the embedded NATS server: %w", err)
	}
	if err != nil {
		b.Close()
		return nil, err
	}
	if b.replicas == 0 {
		b.replicas = 1
		if b.Conn.ConnectedClusterName() != "" {
			b.replicas = 3
		}
	}
	if b.JS, err = jetstream.New(b.Conn); err == nil && !b.Embedded() {
		err = b.checkFitness(ctx, cfg)
	}
	if err == nil {
		err = b.checkLogIsThere(ctx, cfg)
	}
	if err == nil {
		err = b.provision(ctx)
	}
	if err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

// Embedded reports whether NATS runs inside this process, which is then the only node.
func (b *Broker) Embedded() bool { return b.embedded != nil }

// Close disconnects, and stops the embedded server.
func (b *Broker) Close() {
	if b.Conn != nil {
		b.Conn.Close()
	}
	if b.embedded != nil {
		b.embedded.stop()
	}
}

// State asks a stream's leader where the stream stands. On a cluster it waits out an election.
func (b *Broker) State(ctx context.Context, stream string) (jetstream.StreamState, error) {
	if err := b.checkLogFiles(); err != nil {
		return jetstream.StreamState{}, err
	}
	ask := func(ctx context.Context) (jetstream.StreamState, error) {
		ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
		defer cancel()
		s, err := b.JS.Stream(ctx, stream)
		if err != nil {
			return jetstream.StreamState{}, fmt.Errorf("look at %s: %w", stream, b.retryIfMissing(err))
		}
		info := s.CachedInfo()
		if info.Config.Replicas > 1 && (info.Cluster == nil || info.Cluster.Leader == "") {
			// With no leader any replica answers, however far behind it is.
			return jetstream.StreamState{}, fmt.Errorf("%w: %s has no leader", ErrAgain, stream)
		}
		return info.State, nil
	}
	return RetryEach(ctx, b, askAgain, ask)
}

// retryIfMissing makes a missing stream a passing error on a cluster, where the
// server that answers may not have heard of a new one yet.
func (b *Broker) retryIfMissing(err error) error {
	if !b.Embedded() && (errors.Is(err, jetstream.ErrStreamNotFound) || errors.Is(err, jetstream.ErrBucketNotFound)) {
		return fmt.Errorf("%w: %w", ErrAgain, err)
	}
	return err
}

// RequestTimeout is how long one small request to JetStream may take before it is tried again.
const RequestTimeout = 2 * time.Second

// Retry calls try until it succeeds, fails for good, or ctx ends. It rides out elections.
func Retry(ctx context.Context, try func() error) error {
	for {
		err := try()
		if err == nil || !Transient(err) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// ErrAgain makes Retry try again.
var ErrAgain = errors.New("NATS is not ready")

// Transient reports whether an error is of the kind that an election or a reconnect causes.
func Transient(err error) bool {
	if errors.Is(err, ErrAgain) { // whatever cause it carries
		return true
	}
	if api, ok := errors.AsType[*jetstream.APIError](err); ok {
		const offline, noPeers = 10118, 10005
		return api.Code == 503 || api.ErrorCode == offline || api.ErrorCode == noPeers
	}
	for _, passing := range [...]error{
		context.DeadlineExceeded, nats.ErrTimeout, nats.ErrNoResponders, nats.ErrReconnectBufExceeded,
		nats.ErrDisconnected, nats.ErrConnectionReconnecting, jetstream.ErrNoStreamResponse,
	} {
		if errors.Is(err, passing) {
			return true
		}
	}
	return false
}
