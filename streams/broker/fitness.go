package broker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// oldestMajor and oldestMinor name the first NATS with atomic batches.
	oldestMajor, oldestMinor = 2, 12
	// leastPayload leaves room for a frame or an object's chunk with its headers.
	leastPayload = 1 << 20
	// leastConsumers covers one for each class of action, and those that list a bucket for a moment.
	leastConsumers = 16
)

// checkFitness refuses external servers on which Belfry would fail later, or lose data. It names every fault at once.
func (b *Broker) checkFitness(ctx context.Context, cfg Config) error {
	ctx, cancel := context.WithTimeout(ctx, provisionTime)
	defer cancel()
	// This also waits for servers that are starting along with this node.
	account, err := b.accountInfo(ctx)
	if err != nil {
		return err
	}
	settings, err := b.awaitSettings(ctx, cfg.TrustSync)
	if err != nil {
		return err
	}
	servers := b.greetings(cfg)
	versions := map[string]string{}
	for _, s := range settings.servers {
		versions[s.name] = s.version
	}
	var small []string
	for name, s := range servers {
		versions[name] = s.version
		if s.maxPayload < leastPayload {
			small = append(small, fmt.Sprintf("%s has %s", name, humanize.IBytes(uint64(s.maxPayload))))
		}
	}
	return errors.Join(
		checkVersions(versions),
		fault("NATS needs a `max_payload` of 1 MiB or more, for the server and for Belfry's account: %s", small),
		settings.check(b.replicas, cfg.TrustSync),
		b.checkLimits(ctx, account, cfg.Bytes),
	)
}

func (b *Broker) accountInfo(ctx context.Context) (info *jetstream.AccountInfo, err error) {
	err = Retry(ctx, func() error {
		ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
		defer cancel()
		info, err = b.JS.AccountInfo(ctx)
		alone := b.Conn.ConnectedClusterName() == ""
		if errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount) || alone && errors.Is(err, jetstream.ErrJetStreamNotEnabled) {
			return errors.New("it is not enabled, on the server or for Belfry's account")
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("reach JetStream (--nats-url): %w", err)
	}
	return info, nil
}

// greeting is what a server tells any client that logs in.
type greeting struct {
	version    string
	maxPayload int64
}

// greetings returns them by the server's name, for each server in the URL that
// is up: after a failover this node may be connected to any.
func (b *Broker) greetings(cfg Config) map[string]greeting {
	var mu sync.Mutex
	servers := map[string]greeting{}
	note := func(conn *nats.Conn) {
		mu.Lock()
		defer mu.Unlock()
		s := greeting{conn.ConnectedServerVersion(), conn.MaxPayload()}
		if s.version != "" { // else the connection has just dropped
			servers[conn.ConnectedServerName()] = s
		}
	}
	note(b.Conn)
	var visits sync.WaitGroup
	for url := range strings.SplitSeq(cfg.URL, ",") {
		if strings.TrimSpace(url) == "" {
			continue // the client would take it for its default address
		}
		visits.Go(func() {
			options := append(loginOptions(cfg), nats.Name("belfry "+cfg.Name), nats.NoReconnect(), nats.IgnoreDiscoveredServers())
			conn, err := nats.Connect(url, options...)
			if err != nil {
				return
			}
			defer conn.Close()
			_ = conn.FlushTimeout(RequestTimeout) // an account's own limit is told after the login
			note(conn)
		})
	}
	visits.Wait()
	return servers
}

func checkVersions(byServer map[string]string) error {
	var old []string
	for name, version := range byServer {
		var major, minor int
		_, _ = fmt.Sscanf(version, "%d.%d", &major, &minor) // one that cannot be read is refused
		if major < oldestMajor || major == oldestMajor && minor < oldestMinor {
			old = append(old, name+" runs "+version)
		}
	}
	return fault(fmt.Sprintf("Belfry needs NATS %d.%d or later: %%s", oldestMajor, oldestMinor), old)
}

// checkLimits refuses an account whose limits Belfry would run into.
func (b *Broker) checkLimits(ctx context.Context, account *jetstream.AccountInfo, bytes uint64) error {
	// An account's own limit counts every copy, and a tier's counts one.
	tier, copies := account.Tier, uint64(b.replicas)
	if len(account.Tiers) > 0 {
		var ok bool
		tier, ok = account.Tiers["R"+strconv.Itoa(b.replicas)]
		if !ok {
			return fmt.Errorf("the NATS account has no tier for streams with %d replicas: give it one, or change --replicas", b.replicas)
		}
		copies = 1
	}
	limits := tier.Limits
	var low []string
	if limits.MaxStreams > 0 {
		missing, err := b.missingStreams(ctx)
		if err != nil {
			return err
		}
		// Another node may be making them now, but the count is from before the search.
		needed := tier.Streams + missing
		if missing > 0 && limits.MaxStreams < needed {
			low = append(low, fmt.Sprintf("max_streams is %d and must be %d or more", limits.MaxStreams, needed))
		}
	}
	if limits.MaxConsumers > 0 && limits.MaxConsumers < leastConsumers {
		low = append(low, fmt.Sprintf("max_consumers is %d and must be %d or more", limits.MaxConsumers, leastConsumers))
	}
	if limits.MaxAckPending > 0 && limits.MaxAckPending < MaxAckPending {
		low = append(low, fmt.Sprintf("max_ack_pending is %d and must be %d or more", limits.MaxAckPending, MaxAckPending))
	}
	if limits.MaxBytesRequired {
		low = append(low, "max_bytes_required must be off, because Belfry trims its streams itself")
	}
	if limits.MaxStore >= 0 && uint64(limits.MaxStore)/copies <= bytes {
		low = append(low, fmt.Sprintf("max_file is %s and must be more than %s, which --run-retention-size lets the streams fill",
			humanize.IBytes(uint64(limits.MaxStore)), humanize.IBytes(bytes*copies)))
	}
	return fault("the NATS account's limits are too low: %s", low)
}

func (b *Broker) missingStreams(ctx context.Context) (missing int, err error) {
	for _, name := range Streams {
		info, err := b.find(ctx, name)
		if err != nil {
			return 0, err
		}
		if info == nil {
			missing++
		}
	}
	return missing, nil
}

// fault puts a list into a message, or returns nil if it is empty.
func fault(format string, list []string) error {
	if len(list) == 0 {
		return nil
	}
	slices.Sort(list)
	return fmt.Errorf(format, strings.Join(list, ", "))
}
