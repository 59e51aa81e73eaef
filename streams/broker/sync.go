package broker

import (
	"context"
	"errors"
	"fmt"
	"time"

	json "github.com/goccy/go-json"
	"github.com/nats-io/nats.go"
)

const (
	// settingsSubject is answered by every server, but only in the system account or
	// in one that imports it from there.
	settingsSubject = "$SYS.REQ.SERVER.PING.JSZ"
	// answerTime is how long a server that is down is waited for.
	answerTime = time.Second
)

// settings is what the JetStream servers have said of themselves.
type settings struct {
	servers []serverSettings
	// size is how many servers there are.
	size int
	// refused is set when Belfry's account has nobody to ask.
	refused bool
}

type serverSettings struct {
	name, version string
	syncs         bool
}

func (b *Broker) askSettings(ctx context.Context) (settings, error) {
	all := settings{size: b.replicas}
	sub, err := b.Conn.SubscribeSync(b.Conn.NewInbox())
	if err != nil {
		return all, err
	}
	defer func() { _ = sub.Unsubscribe() }()
	filter, _ := json.Marshal(map[string]string{"cluster": b.Conn.ConnectedClusterName()})
	if err := b.Conn.PublishRequest(settingsSubject, sub.Subject, filter); err != nil {
		return all, fmt.Errorf("ask NATS for its settings: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	for len(all.servers) < all.size {
		m, err := sub.NextMsgWithContext(ctx)
		if err != nil {
			all.refused = errors.Is(err, nats.ErrNoResponders)
			break
		}
		var answer struct {
			Server struct{ Name, Ver string }
			Data   *struct {
				Disabled bool
				Config   struct {
					SyncAlways bool `json:"sync_always"`
				}
				Meta struct {
					Size int `json:"cluster_size"`
				} `json:"meta_cluster"`
			}
		}
		if json.Unmarshal(m.Data, &answer) != nil || answer.Data == nil || answer.Data.Disabled {
			continue
		}
		all.servers = append(all.servers, serverSettings{answer.Server.Name, answer.Server.Ver, answer.Data.Config.SyncAlways})
		all.size = max(all.size, answer.Data.Meta.Size)
	}
	return all, nil
}

// awaitSettings asks again while a start would be refused for servers that may only be slow.
func (b *Broker) awaitSettings(ctx context.Context, trusted bool) (all settings, err error) {
	ctx, cancel := context.WithTimeout(ctx, connectTime)
	defer cancel()
	_ = Retry(ctx, func() error { // all and err keep the last answer
		// The deadline must not cut the last round short.
		all, err = b.askSettings(context.WithoutCancel(ctx))
		if err == nil && !trusted && !all.refused && !tolerable(all.silent(), b.replicas) {
			return ErrAgain
		}
		return err
	})
	return all, err
}

func (s settings) silent() int { return s.size - len(s.servers) }

func (s settings) lax() (names []string) {
	for _, server := range s.servers {
		if !server.syncs {
			names = append(names, server.name)
		}
	}
	return names
}

// tolerable reports whether so many servers that may not sync are too few to
// acknowledge a write among themselves, which takes a majority of the replicas.
func tolerable(servers, replicas int) bool { return servers <= replicas/2 }

// check refuses servers that acknowledge a write before it is on disk. trusted
// vouches for those that do not answer, never for one that says otherwise.
func (s settings) check(replicas int, trusted bool) error {
	const (
		unchecked = "cannot check that NATS has `sync_interval: always`, without which a power cut loses acknowledged writes: "
		vouch     = ", or make sure of it yourself and give --nats-trust-sync"
	)
	switch lax := s.lax(); {
	case len(lax) > 0:
		return fault("NATS would acknowledge writes that are not on disk: "+
			"set `sync_interval: always` in the jetstream block of %s, and restart it", lax)
	case trusted || tolerable(s.silent(), replicas):
		return nil
	case len(s.servers) == 0:
		return errors.New(unchecked + "let Belfry's account import the service " + settingsSubject + " from the system account" + vouch)
	default:
		return fmt.Errorf(unchecked+"only %d of %d servers answered; start the others"+vouch, len(s.servers), s.size)
	}
}

// recheckSync finds a server that was down at the start, or has been restarted
// with another config. It fails once such servers could lose a write.
func (b *Broker) recheckSync(ctx context.Context) error {
	all, _ := b.askSettings(ctx) // if nobody is heard, there is another round
	err := all.check(b.replicas, true)
	if err != nil && tolerable(len(all.lax()), b.replicas) {
		b.log.Error().Err(err).Msg("one more such server may stop this node")
		return nil
	}
	return err
}
